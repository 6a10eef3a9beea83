"""Helpers for building responses: media types, pages from the templates in assets/, and errors as HTML or JSON."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import jinja2
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from dmgen.cache.folders import entries_under
from dmgen.errors import DmError, DmErrors
from dmgen.site.templating import BUILT_IN_TEMPLATES
from dmgen.state.accounts import TOKEN_USER

ASSETS = Path(__file__).with_name("assets")
_LOADER = jinja2.FileSystemLoader([ASSETS, BUILT_IN_TEMPLATES])
_TEMPLATES = jinja2.Environment(loader=_LOADER, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
_INLINE_SCRIPT = re.compile(rb"<script>(.*?)</script>", re.DOTALL)
_ERROR_HEADINGS = {403: "Not allowed", 404: "Not found", 409: "Conflict", 413: "Too large"}
# The `mimetypes` module is not used, as its results differ from machine to machine.
_EXTENSIONS = {
    "text/html": "html htm",
    "text/css": "css",
    "text/javascript": "js mjs",
    "text/plain": "txt log",
    "text/csv": "csv",
    "text/tab-separated-values": "tsv",
    "text/markdown": "md",
    "text/calendar": "ics",
    "text/vtt": "vtt",
    "application/json": "json map topojson",
    "application/geo+json": "geojson",
    "application/manifest+json": "webmanifest",
    "application/xml": "xml",
    "application/pdf": "pdf",
    "application/wasm": "wasm",
    "application/zip": "zip",
    "image/svg+xml": "svg",
    "image/png": "png",
    "image/jpeg": "jpg jpeg",
    "image/gif": "gif",
    "image/webp": "webp",
    "image/avif": "avif",
    "image/bmp": "bmp",
    "image/x-icon": "ico",
    "font/woff": "woff",
    "font/woff2": "woff2",
    "font/ttf": "ttf",
    "font/otf": "otf",
    "audio/mpeg": "mp3",
    "audio/ogg": "ogg",
    "audio/wav": "wav",
    "video/mp4": "mp4",
    "video/webm": "webm",
}
_TYPES = {f".{extension}": kind for kind, extensions in _EXTENSIONS.items() for extension in extensions.split()}


def media_type(path: str) -> str:
    return _TYPES.get(PurePosixPath(path).suffix.lower(), "application/octet-stream")


def template_response(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    user = request.state.user
    common = {"user": user, "holds_token": user == TOKEN_USER, "current_path": request.scope["path"]}
    html = render_template(template, **common | values)
    return HTMLResponse(html, status, {"content-security-policy": content_security_policy()})


def render_template(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def content_security_policy(root: Path | None = None) -> str:
    """Return the policy for a page that holds what users wrote. It is a second defence, after escaping.

    The page may load nothing from another site, since an image's URL could carry its viewer's rows to its author.
    Given a project's root, the inline scripts of its templates may run. Vega's expressions need `unsafe-eval`.
    """
    entries = [BUILT_IN_TEMPLATES / "base.html", *entries_under(root / "templates")] if root else []
    templates = [path for path in entries if path.suffix == ".html"]
    scripts = {script for path in templates for script in _INLINE_SCRIPT.findall(path.read_bytes())}
    hashes = sorted(f" 'sha256-{base64.b64encode(hashlib.sha256(each).digest()).decode()}'" for each in scripts)
    return (
        f"default-src 'self' data: blob:; script-src 'self' 'unsafe-eval'{''.join(hashes)}; "
        "worker-src blob:; style-src 'self' 'unsafe-inline'; object-src 'none'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'self'"
    )


def error_response(request: Request, error: Exception) -> Response:
    """Turn an exception from a route into an error page, or into JSON for a script."""
    status, errors = 500, [DmError("dmgen failed. The server's log has the details.")]
    if isinstance(error, HTTPException):
        status, errors = error.status_code, [DmError(error.detail)]
    elif isinstance(error, DmError | DmErrors):
        status, errors = 422, [error] if isinstance(error, DmError) else error.errors
    elif isinstance(error, OSError):
        errors = [DmError(f"The server cannot do this: {error.strerror}.")]
    if wants_json(request):
        return JSONResponse({"errors": errors_json(errors)}, status)
    return error_page(request, status, _ERROR_HEADINGS.get(status, "That did not work"), errors_text(errors))


def error_page(
    request: Request, status: int, heading: str, text: str, *, edit_url: str | None = None, live: object = None
) -> Response:
    """Return an error page. With `live`, the settings for live.js, it reloads when the project changes."""
    return template_response(request, "error.html", status, heading=heading, text=text, edit_url=edit_url, live=live)


def wants_json(request: Request) -> bool:
    return request.headers.get("accept") == "application/json"


def errors_text(errors: Sequence[DmError]) -> str:
    return "\n\n".join(str(error).removeprefix("error: ") for error in errors)


def errors_json(errors: Sequence[DmError]) -> list[dict[str, Any]]:
    return [
        {"message": error.message, "hint": error.hint, "notes": error.context}
        | ({"path": span.source.path, "line": span.line, "column": span.column} if (span := error.span) else {})
        for error in errors
    ]
