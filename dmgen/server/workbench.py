"""What one running server holds."""

from __future__ import annotations

import threading
from collections.abc import Callable
from pathlib import Path

from dmgen.project.project import Options, Project
from dmgen.server.collector import Collector
from dmgen.server.edition import Edition
from dmgen.server.live_site import LiveSite
from dmgen.server.recent import Recent
from dmgen.server.shelf import Shelf
from dmgen.server.viewer_pages import Draft, ViewerPages

_MOST_DRAFTS = 200


class Workbench:
    def __init__(self, root: Path, options: Options, tell: Callable[[str], None]) -> None:
        self.root = root
        self.options = options
        self.log = tell
        self.public_site = LiveSite(root, options, tell)
        self.collector = Collector()
        self.programs = Shelf(root)
        self.viewer_pages = ViewerPages(self.project)
        # By user and editor.
        self.drafts: Recent[tuple[str, str], Draft] = Recent(_MOST_DRAFTS)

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

    def update(self, edition: Edition) -> None:
        self.collector.expect_garbage()
        self.public_site.update(edition, others_wait=bool(self.viewer_pages.open_pages))
