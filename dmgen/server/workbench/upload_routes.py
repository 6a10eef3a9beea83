"""The routes for uploading a data file. It is received, previewed, and then saved as a table of its owner's."""

from __future__ import annotations

import re
import unicodedata
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from dmgen.catalog.services.builtin import UploadSource
from dmgen.errors import DmError
from dmgen.formats.names import CONTAINER_FORMATS, split_extension
from dmgen.plan.nodes import Slice
from dmgen.plan.value_format import as_text
from dmgen.server.request_context import form_route, limited_run, open_project, server_state
from dmgen.server.responses import errors_json, render_template, template_response
from dmgen.server.workbench.catalog_routes import catalog_url
from dmgen.server.workbench.upload_settings import TEXT_FORMATS, read_options_from, suggested_fixes
from dmgen.server.workbench.upload_staging import UPLOAD_EXTENSIONS, plain_sqlite_tables, stage_upload, staged_path
from dmgen.state import uploads
from dmgen.state.uploads import TrashedUpload, Upload, UploadNameTaken

_SAMPLE_ROWS = 20
_MAX_NAME_LENGTH = 60
_NOT_IN_TRASH = "That table is not in the trash."


def upload_page(request: Request) -> Response:
    extensions = ",".join(f".{each}" for each in [*UPLOAD_EXTENSIONS, "gz"])
    formats = {each: each for each in TEXT_FORMATS}
    return template_response(request, "upload.html", extensions=extensions, formats=formats)


async def receive(request: Request) -> Response:
    """Stage an uploaded file. The request body is the raw file, so that it can be streamed to disk."""
    project = await run_in_threadpool(open_project, request)
    original = _original_name(request.query_params.get("original"))
    size, limit = int(request.headers.get("content-length", 0)), project.settings.server.upload_size
    path = await stage_upload(project.root, request.state.user, original, request.stream(), size, limit)
    upload = Upload(request.state.user, _table_name(split_extension(original)[0]) or "table", path, original, {})
    parts = await run_in_threadpool(_inner_tables, request, upload)
    return JSONResponse({"key": path.name, "name": upload.name, "parts": parts})


def preview(request: Request, form: dict[str, str]) -> Response:
    upload = _upload_from_form(request, form)
    try:
        sample = _sample(request, upload)
    except DmError as error:
        fixes = render_template("fixes.html", fixes=suggested_fixes(error.hint or "", upload.read_options))
        return JSONResponse({"errors": errors_json([error]), "fixes": fixes}, 422)
    existing = uploads.find_upload(server_state(request).root, upload.owner, upload.name)
    return JSONResponse({"html": render_template("sample.html", existing=existing, **sample)})


def save(request: Request, form: dict[str, str]) -> Response:
    """Save a staged file as a table. Replacing one needs `replace=true`, which the page sends after confirmation."""
    upload = _upload_from_form(request, form)
    _sample(request, upload)
    try:
        uploads.save_upload(server_state(request).root, upload, replace=form.get("replace") == "true")
    except UploadNameTaken as taken:
        error = DmError(f"You already have a table {taken.existing.id}, from {taken.existing.original}.")
        return JSONResponse({"errors": errors_json([error]), "taken": True}, 409)
    server_state(request).project_changed()
    return JSONResponse({"address": catalog_url(upload.id)})


def restore(request: Request, form: dict[str, str]) -> Response:
    if not (upload := uploads.restore_upload(server_state(request).root, _trash_entry(request, form))):
        raise HTTPException(404, _NOT_IN_TRASH)
    server_state(request).project_changed()
    return RedirectResponse(catalog_url(upload.id), 303)


def erase(request: Request, form: dict[str, str]) -> Response:
    uploads.erase_upload(server_state(request).root, _trash_entry(request, form))
    return RedirectResponse("/-/trash", 303)


def _trash_entry(request: Request, form: dict[str, str]) -> TrashedUpload:
    for entry in uploads.trashed_uploads(server_state(request).root, request.state.user):
        if str(entry.id) == form.get("id"):
            return entry
    raise HTTPException(404, _NOT_IN_TRASH)


def _upload_from_form(request: Request, form: dict[str, str]) -> Upload:
    path = staged_path(server_state(request).root, request.state.user, form.get("key", ""))
    if not (name := _table_name(form.get("name", ""))):
        raise DmError("A table's name needs a letter or a digit.")
    upload = Upload(request.state.user, name, path, _original_name(form.get("original")), read_options_from(form))
    if parts := _inner_tables(request, upload):
        key = "sheet" if split_extension(upload.original)[1] == "xlsx" else "table"
        upload.read_options[key] = form["part"] if form.get("part") in parts else parts[0]
    return upload


def _inner_tables(request: Request, upload: Upload) -> list[str]:
    """Return the names of the sheets or tables in a file that can hold several."""
    if (kind := split_extension(upload.original)[1]) not in CONTAINER_FORMATS:
        return []
    with limited_run(request) as run:
        names = UploadSource.of(upload, run.project.catalog.context).table_names()
    if kind == "sqlite":
        names = sorted(plain_sqlite_tables(upload.path).intersection(names))
    if not names:
        raise DmError(f"{upload.original} holds no tables.")
    return names


def _sample(request: Request, upload: Upload) -> dict[str, Any]:
    """Load the upload, and return the values for assets/sample.html. Raise if the file cannot be read."""
    with limited_run(request) as run:
        run.project.catalog.add(UploadSource.of(upload, run.project.catalog.context))
        # This bypasses the language, which rejects an ambiguous column. The owner needs to see that column's cells.
        scan = run.tables.scan(upload.id)
        first_rows = run.queries.rows(Slice(scan, 0, _SAMPLE_ROWS), "the first rows")
        loaded, count = run.tables.load(upload.id), run.row_security.row_count(upload.id)
    types = [field.type for field in scan.fields]
    rows = [[as_text(value, type_)[:200] for value, type_ in zip(row, types, strict=True)] for row in first_rows]
    messages = [*loaded.notes, *(ambiguity.message for ambiguity in loaded.ambiguities.values())]
    warnings = [(message, suggested_fixes(message, upload.read_options)) for message in messages]
    return {"id": upload.id, "fields": scan.fields, "rows": rows, "count": count, "warnings": warnings}


def _original_name(given: str | None) -> str:
    """Return the name that the file had on the user's machine, without its folder."""
    name = re.split(r"[/\\]", given or "")[-1]
    if not name or len(name) > 255 or any(unicodedata.category(each) in ("Cc", "Cs") for each in name):
        raise HTTPException(400, "The file has no usable name.")
    return name


def _table_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFC", text)).strip("_")[:_MAX_NAME_LENGTH]


ROUTES = [
    Route("/-/upload", upload_page),
    # The handler enforces the size limit itself, since that setting can change while the server runs.
    Route("/-/upload/file", receive, methods=["POST"], max_body_size=2**62),
    form_route("/-/upload/preview", preview),
    form_route("/-/upload/keep", save),
    form_route("/-/upload/restore", restore),
    form_route("/-/upload/erase", erase),
]
