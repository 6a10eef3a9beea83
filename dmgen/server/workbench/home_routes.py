"""A signed-in user's home page, and the page where they search for other users' programs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from dmgen.errors import collect_errors
from dmgen.project.program_access import audience_of, private_to
from dmgen.project.run import ProjectRun
from dmgen.server.auth.middleware import LocalRoute
from dmgen.server.request_context import form_route, open_project, server_state
from dmgen.server.responses import template_response
from dmgen.server.site_routes import program_url, site_file
from dmgen.state import programs as records
from dmgen.state.uploads import trashed_uploads


class ProgramCard(NamedTuple):
    """One program in a list, as assets/cards.html shows it."""

    name: str
    title: str
    owner: str
    # None for a file that is only imported.
    url: str | None
    is_private: bool
    # The users and groups that it is `for`.
    audience: tuple[str, ...] | None
    # Whether the user has added it to their home page.
    is_added: bool
    modified: datetime


def home_page(request: Request) -> Response:
    """List the user's programs. An anonymous viewer gets the site's front page instead."""
    if not (user := request.state.user):
        return site_file(request)
    cards = sorted(_cards(request), key=lambda card: card.modified, reverse=True)
    own, others = ([card for card in cards if (card.owner == user) == is_own] for is_own in (True, False))
    # Another user's program that has an audience has a card only if this user is in that audience.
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
    return RedirectResponse(f"/-/edit/{server_state(request).programs.create(request.state.user)}", 303)


def add(request: Request, form: dict[str, str]) -> Response:
    """Add another user's program to the home page, or remove it."""
    name, is_added = form.get("program", ""), form.get("added") == "true"
    with ProjectRun(open_project(request)) as run:
        if is_added and not ((path := run.files.find_exact(name)) and run.viewer_may_see(path)):
            raise HTTPException(404, f"There is no program `{name[:200]}`.")
        records.set_added(run.project.root, request.state.user, name, added=is_added)
    return RedirectResponse("/", 303)


def _cards(request: Request) -> Iterator[ProgramCard]:
    """Yield a card for each of the user's own files, and for each other program that they may see."""
    user = request.state.user
    with ProjectRun(open_project(request)) as run:
        files, root = run.files, run.project.root
        added = records.added_programs(root, user)
        files.skip_outside_links()
        for path in files.paths:
            name, title, is_visible, content, modified = files.name(path), path.stem, False, b"", 0.0
            audience = None
            # An unreadable file still gets a card, so that its owner can open it.
            with collect_errors([]), suppress(FileNotFoundError):
                content, modified = files.content(path), path.stat().st_mtime
                audience = audience_of(files.read(path))
                title, is_visible = run.title(path), files.is_program(path) and run.viewer_may_see(path)
            if (owner := files.owner(path)) == user or is_visible:
                url = program_url(name) if files.is_program(path) else None
                modified_at = datetime.fromtimestamp(modified, ZoneInfo(run.project.settings.timezone))
                is_private = private_to(content) is not None
                yield ProgramCard(name, title, owner, url, is_private, audience, name in added, modified_at)


ROUTES = [
    LocalRoute("/", home_page),
    Route("/-/find", find_page),
    form_route("/-/new", create),
    form_route("/-/add", add),
]
