"""The editor's routes, which save, check, preview, rename, publish and delete a program."""

from __future__ import annotations

import hashlib
import re
import secrets
import threading
from contextlib import suppress
from difflib import unified_diff
from queue import Empty, SimpleQueue
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from dmgen.errors import DmError, DmErrors, collect_errors
from dmgen.language.syntax.quoting import text_literal
from dmgen.project.program_access import audience_of
from dmgen.project.program_files import ProgramFiles, is_program_name
from dmgen.project.query_limits import query_limits
from dmgen.project.run import ProjectRun
from dmgen.server.live.site_builder import SiteBuilder
from dmgen.server.live.viewer_pages import BuiltPage, EditorDraft
from dmgen.server.request_context import FormHandler, form_route, limited_run, open_project, server_state
from dmgen.server.responses import errors_json, errors_text, template_response, wants_json
from dmgen.server.site_routes import asset_response, file_path, page_response, program_url
from dmgen.server.workbench.program_store import EditConflict, ProgramMoved, StoredProgram, normalize_program_name
from dmgen.site.routes import program_routes
from dmgen.state.accounts import TOKEN_USER
from dmgen.state.programs import TrashReason

_CHECK_TIMEOUT_SECONDS = 0.5
_UNTITLED = re.compile(r'^program "Untitled"', re.MULTILINE)
_HIDE_NAVIGATION = "<style>header.bar, .breadcrumbs { display: none } main { margin-inline: auto !important }</style>"


def editor_page(request: Request) -> Response:
    server, stored = server_state(request), _owned_program(request, {})
    revision = server.public_site.revision.number if server.options.watch else None
    last_good = _last_good_id(stored.name) if server.drafts.get((stored.owner, _last_good_id(stored.name))) else None
    values = {"program": _program_json(stored), "is_new": stored.is_new, "revision": revision, "last_good": last_good}
    return template_response(request, "editor.html", 200, draft=secrets.token_hex(8), **values)


def compare(request: Request, form: dict[str, str]) -> Response:
    """Report a conflict if the file has changed since the editor loaded it. Nothing is stored."""
    stored = _owned_program(request, form)
    if stored.version != form.get("version"):
        raise EditConflict(stored)
    return JSONResponse({"program": _program_json(stored)})


def save(request: Request, form: dict[str, str]) -> Response:
    """Save a text and return its syntax errors. With `check`, also wait briefly for errors from evaluating it."""
    server, text, version = server_state(request), _form_text(form), form.get("version", "")
    reason: TrashReason = "overwritten" if "overwrite" in form else "earlier"
    stored = server.programs.save(request.state.user, request.path_params["name"], text, version, reason)
    if not stored.is_private:
        server.project_changed()
    files = ProgramFiles(server.root)
    files.use_draft(stored.path, text)
    errors = files.syntax_errors[files.read(stored.path).source.path]
    if not errors and "check" in form:
        found: SimpleQueue[list[DmError]] = SimpleQueue()
        threading.Thread(target=lambda: found.put(_evaluation_errors(request, stored, text)), daemon=True).start()
        with suppress(Empty):
            errors = found.get(timeout=_CHECK_TIMEOUT_SECONDS)
    return JSONResponse({"version": stored.version, "errors": errors_json(errors)})


def save_copy(request: Request, form: dict[str, str]) -> Response:
    """Save the text of an editor whose program has been deleted."""
    server, user, name = server_state(request), request.state.user, normalize_program_name(request.path_params["name"])
    name = server.programs.add(user, name, _form_text(form).encode())
    return JSONResponse({"address": f"/-/edit/{quote(name)}"})


def discard(request: Request, form: dict[str, str]) -> Response:
    server_state(request).programs.discard(request.state.user, request.path_params["name"], _form_text(form))
    return JSONResponse({})


def check(request: Request, form: dict[str, str]) -> Response:
    """Return a draft's errors. The draft replaces the one in the editor's preview, whose queries are cancelled."""
    stored, drafts = _owned_program(request, form), server_state(request).drafts
    key, draft = (stored.owner, form.get("draft", "")), EditorDraft(stored.name, _form_text(form), set())
    previous = drafts.get(key)
    drafts.put(key, draft)
    for run in list(previous.runs) if previous else ():
        run.queries.close()
    return JSONResponse({"errors": errors_json(_evaluation_errors(request, stored, draft.text))})


def check_public(request: Request, form: dict[str, str]) -> Response:
    """Return the errors that this text of the project's own public program would give in `dmgen build`."""
    errors = _public_build_errors(request, _owned_program(request, form), _form_text(form))
    return JSONResponse({"errors": errors_json(errors)})


def preview(request: Request) -> Response:
    """Serve a page or an asset for the editor's preview frame, built from the editor's draft."""
    server, user, path = server_state(request), request.state.user, file_path(request.path_params["path"])
    if (response := asset_response(request, path)) is not None:
        return response
    draft = server.drafts.get((user, request.path_params["draft"]))
    if draft and not wants_json(request):
        # The frame itself is loading. If a newer draft cancelled this build, the frame would be left on an error.
        draft = draft._replace(runs=set())
    try:
        page = _build_preview(request, path, draft)
    except (DmErrors, HTTPException) as error:
        if wants_json(request):
            raise
        # The usual error page would put the workbench inside its own preview.
        if isinstance(error, DmErrors):
            return template_response(request, "preview_error.html", 422, text=errors_text(error.errors))
        return template_response(request, "preview_error.html", error.status_code, text=error.detail)
    if draft:
        server.drafts.put((user, _last_good_id(draft.program)), draft)
    return page_response(request, page, _HIDE_NAVIGATION)


def rename(request: Request, form: dict[str, str]) -> Response:
    """Rename a program. One that is still titled "Untitled" takes the new name as its title."""
    server, old, new_name = server_state(request), _owned_program(request, form), form.get("name", "").strip()
    name = old.name if new_name == old.name else normalize_program_name(new_name)
    if is_program_name(name) and not (is_program_name(old.name) or old.is_private or "confirmed" in form):
        message = f"Without a leading `_`, `{name}.dm` gets public pages, and the next build publishes them."
        return _confirmation_response("Rename and publish", [DmError(message)])
    if name != old.name:
        server.programs.rename(old, name, _audience(request, old))
    new, title = server.programs.load(old.owner, name), text_literal(new_name.rpartition("/")[2].strip())
    with suppress(EditConflict):
        server.programs.save(new.owner, name, _UNTITLED.sub(lambda _: f"program {title}", new.text, 1), new.version)
    server.project_changed()
    return JSONResponse({"address": f"/-/edit/{quote(name)}"})


def set_privacy(request: Request, form: dict[str, str]) -> Response:
    server, stored, is_private = server_state(request), _owned_program(request, form), form.get("private") != "false"
    # A build skips a user's program that fails, but it stops if one of the project's own fails.
    is_risky = not is_private and stored.owner == TOKEN_USER and "confirmed" not in form
    if is_risky and (errors := _public_build_errors(request, stored, stored.text)):
        return _confirmation_response("Make public anyway", errors)
    server.programs.set_private(stored.owner, stored.name, stored.version, private=is_private)
    server.project_changed()
    return JSONResponse({"private": is_private})


def delete(request: Request, form: dict[str, str]) -> Response:
    server = server_state(request)
    server.programs.delete(request.state.user, request.path_params["name"], form.get("version", ""))
    server.project_changed()
    return JSONResponse({"address": "/?deleted"})


def _audience(request: Request, stored: StoredProgram) -> set[str] | None:
    """Return the users that a program is `for`, with its owner and the project's, or None if it is for everyone."""
    names = audience_of(ProgramFiles(server_state(request).root).read(stored.path))
    if names is None:
        return None
    users = open_project(request).users().items()
    return {stored.owner, TOKEN_USER, *(name for name, user in users if user.is_allowed_by(names))}


def _last_good_id(program: str) -> str:
    """Return the ID of a program's last draft that had a preview, which an editor shows if it opens on an error."""
    return hashlib.sha256(program.encode()).hexdigest()[:16]


def _build_preview(request: Request, path: str, draft: EditorDraft | None) -> BuiltPage:
    page = server_state(request).viewer_pages.build(request.state.user, path, draft)
    if page.errors:
        raise DmErrors(page.errors)
    if page.html is None:
        raise HTTPException(404, "The program has no such page.")
    return page


def _public_build_errors(request: Request, stored: StoredProgram, text: str) -> list[DmError]:
    """Run a text with the anonymous viewer's permissions, as a build does, and explain any errors."""
    errors: list[DmError] = []
    with collect_errors(errors), ProjectRun(server_state(request).project(None)) as run, query_limits(run):
        run.files.use_draft(stored.path, text)
        if is_program_name(stored.name) and run.viewer_may_see(stored.path):
            [program], builder = run.programs([stored.path]), SiteBuilder(run)
            # Of the pages that a `for` generates, only the first is checked.
            for path in (route.path for routes in program_routes(program, run.results) for route in routes[:1]):
                if found := builder.build_page(path).errors.get(stored.name):
                    raise DmErrors(found)
    if not errors:
        return []
    message = "While this program is public, `dmgen build` fails. It sees only what is open without a sign-in."
    hint = f'fix the errors below, keep it private, or name who may see it: `program "Title" for ["{stored.owner}"]`'
    return [DmError(message, hint=hint), *errors]


def _confirmation_response(button: str, errors: list[DmError]) -> Response:
    """Ask for confirmation. The editor shows the errors, with a button that repeats the request with `confirmed`."""
    return JSONResponse({"errors": errors_json(errors), "confirm": button}, 409)


def _program_json(stored: StoredProgram) -> dict[str, object]:
    """Describe a program for the editor's script."""
    url = program_url(stored.name) if is_program_name(stored.name) else None
    fields = {"name": stored.name, "text": stored.text, "version": stored.version}
    return {**fields, "private": stored.is_private, "address": url}


def _reporting_conflicts(handler: FormHandler) -> FormHandler:
    """Wrap a handler so that the editor can recover when its program was changed, renamed or deleted elsewhere."""

    def handle(request: Request, form: dict[str, str]) -> Response:
        name, details = request.path_params["name"][:200], dict[str, object]()
        try:
            return handler(request, form)
        except EditConflict as conflict:
            status, message = 409, "Someone else changed this file meanwhile, so your text is not stored."
            theirs, mine = conflict.current.text, form.get("text", "").replace("\r\n", "\n")
            lines = unified_diff(theirs.split("\n"), mine.split("\n"), "theirs", "mine", n=2, lineterm="")
            details = {"theirs": _program_json(conflict.current), "difference": list(lines)}
        except ProgramMoved as moved:
            if moved.current:
                status, message = 409, f"This program has been renamed to `{moved.current.name}.dm`."
                details = {"renamed": _program_json(moved.current)}
            else:
                status, message = 404, f"There is no program `{name}` any more: it was deleted, or moved on disk."
                details = {"deleted": True}
        return JSONResponse({"errors": errors_json([DmError(message)]), **details}, status)

    return handle


def _evaluation_errors(request: Request, stored: StoredProgram, text: str) -> list[DmError]:
    errors: list[DmError] = []
    with collect_errors(errors), limited_run(request) as run:
        run.files.skip_outside_links()
        run.files.use_draft(stored.path, text)
        run.programs([stored.path])
    return errors


def _owned_program(request: Request, form: dict[str, str]) -> StoredProgram:
    return server_state(request).programs.load(request.state.user, request.path_params["name"], form.get("version", ""))


def _form_text(form: dict[str, str]) -> str:
    if "text" not in form:
        raise HTTPException(400, "The form has no `text`.")
    return form["text"].replace("\r\n", "\n")


_ACTIONS: dict[str, FormHandler] = {
    "check": check,
    "check-public": check_public,
    "compare": compare,
    "delete": delete,
    "discard": discard,
    "privacy": set_privacy,
    "rename": rename,
    "save": save,
    "save-copy": save_copy,
}
ROUTES = [
    Route("/-/edit/{name:path}", editor_page),
    Route("/-/preview/{draft}/{path:path}", preview),
    *(form_route(f"/-/{action}/{{name:path}}", _reporting_conflicts(each)) for action, each in _ACTIONS.items()),
]
