"""What one running server holds."""

from __future__ import annotations

import threading
from collections.abc import Callable
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from dmgen.project.project import Project, ProjectOptions
from dmgen.project.run import ProjectRun
from dmgen.server.live.public_site import PublicSite
from dmgen.server.live.revision import Revision
from dmgen.server.live.viewer_pages import BoundedCache, EditorDraft, ViewerPages
from dmgen.server.workbench.program_store import ProgramStore

_MAX_DRAFTS = 200


class ServerState:
    def __init__(self, root: Path, options: ProjectOptions, tell: Callable[[str], None]) -> None:
        self.root = root
        self.options = options
        self.log = tell
        self.public_site = PublicSite(root, options, tell)
        self.programs = ProgramStore(root)
        self.viewer_pages = ViewerPages(self.project)
        # By user and editor.
        self.drafts: BoundedCache[tuple[str, str], EditorDraft] = BoundedCache(_MAX_DRAFTS)
        self.is_stopping = False

    def project(self, user: str | None) -> Project:
        return Project(self.root, self.options._replace(user=user, progress=None))

    def project_changed(self) -> None:
        """The server itself changed the project. Every later request sees that, and open pages follow."""
        threading.Thread(target=self.update, args=[self.public_site.new_revision()], daemon=True).start()

    def withdraw_if_revoked(self) -> None:
        """Call it before serving from the anonymous site: a rule that changes on disk holds at once, watched or not."""
        if self.public_site.withdraw_if_revoked():
            self.project_changed()

    def update(self, edition: Revision) -> None:
        self.public_site.update(edition, viewer_pages_are_open=bool(self.viewer_pages.open_pages))

    def end_event_streams(self) -> None:
        """End the event streams of open pages, which would otherwise keep the server from stopping."""
        self.is_stopping = True
        self.public_site.notify()


# MERGED: What routes share: the project with the viewer's rights, and the reading of forms.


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
