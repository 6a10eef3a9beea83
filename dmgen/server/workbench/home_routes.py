"""The home page, and the search for others' programs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from dmgen.errors import DmError, collect_errors
from dmgen.project.program_access import audience_of, private_to
from dmgen.project.run import ProjectRun
from dmgen.server.auth.middleware import LocalRoute
from dmgen.server.request_context import form_route, open_project, server_state, visible_path
from dmgen.server.responses import template_response
from dmgen.server.site_routes import program_url, site_file
from dmgen.server.workbench import trash_routes
from dmgen.server.workbench.program_names import is_name_available
from dmgen.state import programs as records
from dmgen.state.uploads import trashed_uploads


class ProgramCard(NamedTuple):
    name: str
    title: str
    owner: str
    # None for a file that is only imported.
    address: str | None
    is_private: bool
    # The users and groups that it is `for`.
    audience: tuple[str, ...] | None
    is_added: bool
    changed: datetime


def home_page(request: Request) -> Response:
    if not (user := request.state.user):
        return site_file(request)
    cards = sorted(_cards(request), key=lambda card: card.changed, reverse=True)
    own, others = ([card for card in cards if (card.owner == user) == is_own] for is_own in (True, False))
    # Another's program that has an audience is among the cards only if this user is in that audience.
    for_user = [card for card in others if card.audience]
    added = [card for card in others if card.is_added and not card.audience]
    root = server_state(request).root
    recent = records.trashed_programs(root, user) if "deleted" in request.query_params else []
    counts = records.trash_counts(root, user)
    has_versions = bool(counts.pop("earlier", 0))
    return template_response(
        request,
        "programs.html",
        own=own,
        for_user=for_user,
        added=added,
        more=len(others) - len(for_user) - len(added),
        deleted=next((entry for entry in recent if entry.reason == "deleted"), None),
        trashed=sum(counts.values()) + len(trashed_uploads(root, user)),
        has_versions=has_versions,
    )


def find_page(request: Request) -> Response:
    query = request.query_params.get("q", "")
    cards = [
        card
        for card in _cards(request)
        if card.owner != request.state.user
        and all(word in f"{card.title} {card.name} {card.owner}".casefold() for word in query.casefold().split())
    ]
    return template_response(request, "find.html", cards=cards, query=query)


def create(request: Request, _: dict[str, str]) -> Response:
    bench, user = server_state(request), request.state.user
    return RedirectResponse(f"/-/edit/{bench.programs.create(user, partial(is_name_available, bench, user))}", 303)


def add(request: Request, form: dict[str, str]) -> Response:
    name, is_added = form.get("program", ""), form.get("added") == "true"
    with ProjectRun(open_project(request)) as run:
        if is_added:
            visible_path(run, name)
        records.set_added(run.project.root, request.state.user, name, added=is_added)
    return RedirectResponse("/", 303)


def _cards(request: Request) -> Iterator[ProgramCard]:
    """The user's own files, and the programs of others that they may see."""
    user = request.state.user
    with ProjectRun(open_project(request)) as run:
        files, root = run.files, run.project.root
        added = records.added_programs(root, user)
        files.skip_outside_links()
        for path in files.paths:
            name, title, is_visible, content, changed = files.name(path), path.stem, False, b"", 0.0
            # Its owner must still reach a file that cannot be read.
            audience = None
            ignored: list[DmError] = []
            with collect_errors(ignored), suppress(FileNotFoundError):
                content, changed = files.content(path), path.stat().st_mtime
                audience = audience_of(files.read(path))
                title, is_visible = run.title(path), files.is_program(path) and run.viewer_may_see(path)
            if (owner := files.owner(path)) == user or is_visible:
                address = program_url(name) if files.is_program(path) else None
                when = datetime.fromtimestamp(changed, ZoneInfo(run.project.settings.timezone))
                yield ProgramCard(
                    name, title, owner, address, private_to(content) is not None, audience, name in added, when
                )


ROUTES = [
    LocalRoute("/", home_page),
    Route("/-/find", find_page),
    form_route("/-/new", create),
    form_route("/-/add", add),
    *trash_routes.ROUTES,
]
