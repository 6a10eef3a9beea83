"""What a route handler gets from its request: the server's shared state, the viewer's project, and form fields."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from dmgen.project.project import Project, ProjectOptions
from dmgen.project.query_limits import query_limits
from dmgen.project.run import ProjectRun
from dmgen.server.live.public_site import PublicSite, Revision
from dmgen.server.live.viewer_pages import BoundedCache, EditorDraft, ViewerPages
from dmgen.server.workbench.program_store import ProgramStore

_MAX_DRAFTS = 200
_MAX_FORM_FIELDS = 2000

FormHandler = Callable[[Request, dict[str, str]], Response]


class ServerState:
    """The objects that all requests to one `dmgen serve` share."""

    def __init__(self, root: Path, options: ProjectOptions, log: Callable[[str], None]) -> None:
        self.root = root
        self.options = options
        self.log = log
        self.public_site = PublicSite(root, options, log)
        self.viewer_pages = ViewerPages(self.project)
        self.programs = ProgramStore(root, self.public_site.has_pages_in)
        # By user and draft ID. Each open editor has its own ID.
        self.drafts: BoundedCache[tuple[str, str], EditorDraft] = BoundedCache(_MAX_DRAFTS)
        self.is_stopping = False

    def project(self, user: str | None) -> Project:
        """Open the project in its current state, with this user's permissions."""
        return Project(self.root, self.options._replace(user=user, progress=None))

    def project_changed(self) -> None:
        """Record a change that the server made. Later requests see it, and open pages update in the background."""
        threading.Thread(target=self.update, args=[self.public_site.new_revision()], daemon=True).start()

    def update(self, revision: Revision) -> None:
        self.public_site.update(revision, viewer_pages_are_open=bool(self.viewer_pages.open_pages))

    def withdraw_if_revoked(self) -> None:
        """Call this before serving the public site, so that an edited rule applies at once, even without --watch."""
        if self.public_site.withdraw_if_revoked():
            self.project_changed()

    def end_event_streams(self) -> None:
        """End the event streams of open pages, which would otherwise keep the server from stopping."""
        self.is_stopping = True
        self.public_site.notify()


def server_state(request: Request) -> ServerState:
    server: ServerState = request.app.state.server
    return server


def open_project(request: Request) -> Project:
    """Open the project with the permissions of the request's viewer."""
    return server_state(request).project(request.state.user)


@contextmanager
def limited_run(request: Request) -> Iterator[ProjectRun]:
    """Start a run with the viewer's permissions, under the server's time and memory limits."""
    with ProjectRun(open_project(request)) as run, query_limits(run):
        yield run


def form_route(path: str, handler: FormHandler, route_class: type[Route] = Route) -> Route:
    """Return a POST route that parses a form and calls the handler on a worker thread."""

    async def endpoint(request: Request) -> Response:
        try:
            fields = parse_qsl((await request.body()).decode(), True, errors="strict", max_num_fields=_MAX_FORM_FIELDS)
        except ValueError:
            raise HTTPException(400, "The request body is not a form in UTF-8.") from None
        return await run_in_threadpool(handler, request, dict(fields))

    return route_class(path, endpoint, methods=["POST"])
