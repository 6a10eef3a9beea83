"""How a request that fails is answered: with a page, or with JSON for the editor's script."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from dmgen.errors import DmError, DmErrors
from dmgen.server.own_pages import template_response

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
