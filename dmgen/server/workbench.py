"""What one running server holds."""

from __future__ import annotations

import threading
from collections.abc import Callable
from pathlib import Path

from dmgen.project.project import Project, ProjectOptions
from dmgen.server.collector import Collector
from dmgen.server.edition import Revision
from dmgen.server.live_site import PublicSite
from dmgen.server.recent import BoundedCache
from dmgen.server.shelf import ProgramStore
from dmgen.server.viewer_pages import EditorDraft, ViewerPages

_MAX_DRAFTS = 200


class ServerState:
    def __init__(self, root: Path, options: ProjectOptions, tell: Callable[[str], None]) -> None:
        self.root = root
        self.options = options
        self.log = tell
        self.public_site = PublicSite(root, options, tell)
        self.collector = Collector()
        self.programs = ProgramStore(root)
        self.viewer_pages = ViewerPages(self.project)
        # By user and editor.
        self.drafts: BoundedCache[tuple[str, str], EditorDraft] = BoundedCache(_MAX_DRAFTS)

    def project(self, user: str | None) -> Project:
        """For a run."""
        self.collector.expect_garbage()
        return self.glance(user)

    def glance(self, user: str | None) -> Project:
        return Project(self.root, self.options._replace(user=user, progress=None))

    def project_changed(self) -> None:
        """The server itself changed the project. Every later request sees that, and open pages follow."""
        threading.Thread(target=self.update, args=[self.public_site.new_revision()], daemon=True).start()

    def withdraw_if_revoked(self) -> None:
        """Call it before serving from the anonymous site: a rule that changes on disk holds at once, watched or not."""
        if self.public_site.withdraw_if_revoked():
            self.project_changed()

    def update(self, edition: Revision) -> None:
        self.collector.expect_garbage()
        self.public_site.update(edition, others_wait=bool(self.viewer_pages.open_pages))
