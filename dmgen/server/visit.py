"""What routes share: the project with the viewer's rights, and the reading of forms."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from dmgen.project.project import Project
from dmgen.project.run import ProjectRun
from dmgen.server.workbench import ServerState

FormHandler = Callable[[Request, dict[str, str]], Response]
_MAX_FORM_FIELDS = 2000


def server_state(request: Request) -> ServerState:
    bench: ServerState = request.app.state.bench
    return bench


def open_project(request: Request) -> Project:
    """The project as it is now, with the viewer's rights."""
    return server_state(request).project(request.state.user)


def visible_path(run: ProjectRun, name: str) -> Path:
    """The file of a program that the run's viewer may see. To them, any other is not there."""
    path = run.files.find_exact(name)
    if path is None or not run.viewer_may_see(path):
        raise HTTPException(404, f"There is no program `{name[:200]}`.")
    return path


def form_route(path: str, handler: FormHandler, kind: type[Route] = Route) -> Route:
    """A route that takes a posted form. The handler runs on a thread."""

    async def endpoint(request: Request) -> Response:
        try:
            fields = parse_qsl((await request.body()).decode(), True, errors="strict", max_num_fields=_MAX_FORM_FIELDS)
        except ValueError:
            raise HTTPException(400, "This is not a form in UTF-8.") from None
        return await run_in_threadpool(handler, request, dict(fields))

    return kind(path, endpoint, methods=["POST"])
