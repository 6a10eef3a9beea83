"""The page that creates an entity, by fetching it, and that runs a fetcher."""

from __future__ import annotations

from collections import defaultdict

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from dmgen.data.accounts import TOKEN_USER
from dmgen.errors import DmErrors
from dmgen.fetchers.outcome import NotFound
from dmgen.project.fetching import list_fetchers, run_fetchers
from dmgen.server.catalog_routes import catalog_address
from dmgen.server.own_pages import own_page
from dmgen.server.visit import bench_of, form_route, open_project
from dmgen.settings.fetching import Declared

_LONGEST_KEY = 1000
_NO_CAUSE = "The fetch failed, and changed nothing. The server's log has the cause."


def entities_page(request: Request, status: int = 200, **result: object) -> Response:
    blank: dict[str, object] = {"done": None, "details": [], "fault": None, "chosen": None, "key": ""}
    values = {"categories": _categories(request), "catalog_address": catalog_address, "longest": _LONGEST_KEY}
    return own_page(request, "entities.html", status, **blank | values | result)


def create(request: Request, form: dict[str, str]) -> Response:
    table, key = form.get("category", ""), form.get("key", "").strip()
    if not (fetchers := _categories(request).get(table)):
        raise HTTPException(404, f"No fetcher gives `{table[:200]}`.")
    if not 0 < len(key) <= _LONGEST_KEY:
        return entities_page(request, 400, fault=f"A key has from 1 to {_LONGEST_KEY:,} characters.", chosen=table)
    return _fetch(request, fetchers, key, f"{key} is now in", table)


def fetch(request: Request, form: dict[str, str]) -> Response:
    for table, fetchers in _categories(request).items():
        if chosen := [each for each in fetchers if each.id == form.get("fetcher")]:
            return _fetch(request, chosen, None, f"{chosen[0].id} has brought up to date", table)
    raise HTTPException(404, f"There is no fetcher `{form.get('fetcher', '')[:200]}`.")


def _fetch(request: Request, fetchers: list[Declared], key: str | None, done: str, table: str) -> Response:
    """Counts, notes and faults may tell of rows that the viewer's rights hide, so only the token's holder sees them."""
    bench, sees_all, details = bench_of(request), request.state.user == TOKEN_USER, []
    try:
        for fetched in run_fetchers(open_project(request), fetchers, entity=key):
            bench.tell(str(fetched))
            details += [str(fetched), *fetched.notes] if sees_all else []
            if fetched.changed:
                bench.changed()
    except DmErrors as faults:
        bench.tell(str(faults))
        if all(isinstance(each, NotFound) for each in faults.errors):
            return entities_page(request, 404, fault=faults.errors[0].message, chosen=table, key=key)
        return entities_page(request, 502, fault=str(faults) if sees_all else _NO_CAUSE, chosen=table, key=key or "")
    return entities_page(request, done=done, details=details, chosen=table)


def _categories(request: Request) -> dict[str, list[Declared]]:
    """The fetchers of each entity table that the viewer may see. A service with faulty settings lists no table."""
    project, found = open_project(request), defaultdict(list)
    fetchers = list_fetchers(project, past_faults=True)
    visible = project.catalog.ids(sorted({each.service for each in fetchers})) if fetchers else []
    for fetcher in fetchers:
        if (table := f"{fetcher.service}.{fetcher.settings.category}") in visible:
            found[table].append(fetcher)
    return found


ROUTES = [
    Route("/-/entities", entities_page),
    form_route("/-/entities/create", create),
    form_route("/-/entities/fetch", fetch),
]
