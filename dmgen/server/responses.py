"""How a request that fails is answered: with a page, or with JSON for the editor's script."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from dmgen.cache.folders import entries_under
from dmgen.errors import DmError, DmErrors
from dmgen.site.templating import BUILT_IN_TEMPLATES
from dmgen.state.accounts import TOKEN_USER

# MERGED: The Content-Security-Policy of pages that hold what users wrote. It is a second line, behind escaping.


_INLINE_SCRIPT = re.compile(rb"<script>(.*?)</script>", re.DOTALL)


def content_security_policy(root: Path | None = None) -> str:
    """Such a page loads nothing from elsewhere, or an image's address could carry its viewer's rows to its author.

    Given a project, the scripts that stand in the site's templates may run. Vega compiles its expressions.
    """
    entries = [BUILT_IN_TEMPLATES / "base.html", *entries_under(root / "templates")] if root else []
    templates = [path for path in entries if path.suffix == ".html"]
    scripts = {script for path in templates for script in _INLINE_SCRIPT.findall(path.read_bytes())}
    hashes = sorted(f" 'sha256-{base64.b64encode(hashlib.sha256(each).digest()).decode()}'" for each in scripts)
    return (
        f"default-src 'self' data: blob:; script-src 'self' 'unsafe-eval'{''.join(hashes)}; "
        "style-src 'self' 'unsafe-inline'; object-src 'none'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'self'"
    )


# MERGED: The server's own pages, from the templates in assets/.


ASSETS = Path(__file__).with_name("assets")


def template_response(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    user = request.state.user
    shared = {"user": user, "holds_token": user == TOKEN_USER, "here": request.scope["path"]}
    html = render_template(template, **shared | values)
    return HTMLResponse(html, status, {"content-security-policy": content_security_policy()})


def render_template(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader([ASSETS, BUILT_IN_TEMPLATES])
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)


_ERROR_HEADINGS = {403: "Not allowed", 404: "Not found", 409: "Not done", 413: "Too large"}


def error_response(request: Request, fault: Exception) -> Response:
    status, errors = 500, [DmError("dmgen failed. The server's log says how.")]
    if isinstance(fault, HTTPException):
        status, errors = fault.status_code, [DmError(fault.detail)]
    elif isinstance(fault, DmError | DmErrors):
        status, errors = 422, [fault] if isinstance(fault, DmError) else fault.errors
    elif isinstance(fault, OSError):
        errors = [DmError(f"The server cannot do this: {fault.strerror}.")]
    if wants_json(request):
        return JSONResponse({"errors": errors_json(errors)}, status)
    heading = _ERROR_HEADINGS.get(status, "That did not work")
    return template_response(
        request, "fault.html", status, heading=heading, text=errors_text(errors), edit=None, live=None
    )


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
