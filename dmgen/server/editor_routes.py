"""The editor: saving, checking, previewing, renaming, publishing and deleting a program."""

from __future__ import annotations

import re
import secrets
import threading
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from dmgen.errors import DmError, DmErrors, collecting
from dmgen.language.quoting import text_literal
from dmgen.project.limited import limited
from dmgen.project.programs import ProgramFiles
from dmgen.project.run import Run
from dmgen.server.faults import described, wants_json
from dmgen.server.naming import is_free, program_name
from dmgen.server.own_pages import own_page
from dmgen.server.shelf import Conflict, Stored
from dmgen.server.site_routes import file_at, own_file, page_reply, run_address
from dmgen.server.viewer_pages import Draft
from dmgen.server.visit import bench_of, form_route, open_project

_CHECK_SECONDS = 0.5
_UNTITLED = re.compile(r'^program "Untitled"', re.MULTILINE)
_WITHOUT_MENU = "<style>header.bar, .breadcrumbs { display: none }</style>"


def editor(request: Request) -> Response:
    stored = _owned(request)
    is_program = ProgramFiles(bench_of(request).root).is_program(stored.path)
    address = run_address(stored.name) if is_program else None
    return own_page(request, "editor.html", stored=stored, address=address, draft=secrets.token_hex(8))


def save(request: Request, form: dict[str, str]) -> Response:
    """With `check` it waits a moment for the faults that only evaluating shows, which saves a second request."""
    bench, text = bench_of(request), _text(form)
    try:
        stored = bench.shelf.save(request.state.user, request.path_params["name"], text, form.get("version", ""))
    except Conflict as conflict:
        message = "Someone else changed this file meanwhile, so your text was not stored."
        theirs = {"version": conflict.current.version, "text": conflict.current.text}
        return JSONResponse({"errors": described([DmError(message)]), "theirs": theirs}, 409)
    if not stored.is_private:
        bench.changed()
    files = ProgramFiles(bench.root)
    files.stand_in(stored.path, text)
    errors = files.syntax_errors[files.read(stored.path).source.path]
    if not errors and "check" in form:
        found: SimpleQueue[list[DmError]] = SimpleQueue()
        threading.Thread(target=lambda: found.put(_faults(request, stored, text)), daemon=True).start()
        with suppress(Empty):
            errors = found.get(timeout=_CHECK_SECONDS)
    return JSONResponse({"version": stored.version, "errors": described(errors)})


def check(request: Request, form: dict[str, str]) -> Response:
    """The faults of a text, which also becomes what its editor's preview shows."""
    stored, drafts = _owned(request), bench_of(request).drafts
    key, draft = (stored.owner, form.get("draft", "")), Draft(stored.name, _text(form), set())
    earlier = drafts.get(key)
    drafts.put(key, draft)
    for run in list(earlier.runs) if earlier else ():
        run.queries.close()
    return JSONResponse({"errors": described(_faults(request, stored, draft.text))})


def preview(request: Request) -> Response:
    bench, user, path = bench_of(request), request.state.user, file_at(request.path_params["path"])
    if (reply := own_file(request, path)) is not None:
        return reply
    draft = bench.drafts.get((user, request.path_params["draft"]))
    if draft and not wants_json(request):
        # The frame itself is loading, and would be left showing that it was stopped.
        draft = draft._replace(runs=set())
    built = bench.pages.build(user, path, draft)
    if built.faults:
        raise DmErrors(built.faults)
    if built.html is None:
        raise HTTPException(404, "The program has no such page.")
    return page_reply(request, built, _WITHOUT_MENU)


def rename(request: Request, form: dict[str, str]) -> Response:
    bench, old, written = bench_of(request), _owned(request), form.get("name", "").strip()
    if (name := old.name if written == old.name else program_name(written)) != old.name:
        bench.shelf.rename(old.owner, old.name, name, partial(is_free, bench, old.owner))
    title = text_literal(written.rpartition("/")[2].strip())
    with suppress(Conflict):
        bench.shelf.save(old.owner, name, _UNTITLED.sub(lambda _: f"program {title}", old.text, 1), old.version)
    bench.changed()
    return JSONResponse({"address": f"/-/edit/{quote(name)}"})


def set_privacy(request: Request, form: dict[str, str]) -> Response:
    bench, is_private = bench_of(request), form.get("private") != "false"
    try:
        bench.shelf.set_private(request.state.user, request.path_params["name"], private=is_private)
    except Conflict:
        raise HTTPException(409, "The file was changing just then. Try again.") from None
    bench.changed()
    return JSONResponse({"private": is_private})


def delete(request: Request, _: dict[str, str]) -> Response:
    bench = bench_of(request)
    bench.shelf.delete(request.state.user, request.path_params["name"])
    bench.changed()
    return JSONResponse({"address": "/?deleted"})


def _faults(request: Request, stored: Stored, text: str) -> list[DmError]:
    errors: list[DmError] = []
    with collecting(errors), Run(open_project(request)) as run, limited(run):
        run.files.confine()
        run.files.stand_in(stored.path, text)
        run.programs([stored.path])
    return errors


def _owned(request: Request) -> Stored:
    return bench_of(request).shelf.owned(request.state.user, request.path_params["name"])


def _text(form: dict[str, str]) -> str:
    if "text" not in form:
        raise HTTPException(400, "The form has no `text`.")
    return form["text"].replace("\r\n", "\n")


ROUTES = [
    Route("/-/edit/{name:path}", editor),
    Route("/-/preview/{draft}/{path:path}", preview),
    form_route("/-/save/{name:path}", save),
    form_route("/-/check/{name:path}", check),
    form_route("/-/rename/{name:path}", rename),
    form_route("/-/privacy/{name:path}", set_privacy),
    form_route("/-/delete/{name:path}", delete),
]
