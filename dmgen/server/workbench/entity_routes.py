"""The Entities page, where a user runs a fetcher, or creates an entity by fetching its key."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from dmgen.errors import DmError, DmErrors
from dmgen.fetchers.result import EntityNotFound, FetchResult
from dmgen.language.syntax.quoting import text_literal
from dmgen.project.commands.fetch import entity_key, list_fetchers, run_fetchers
from dmgen.server.request_context import form_route, limited_run, open_project, server_state
from dmgen.server.responses import template_response
from dmgen.server.workbench.catalog_routes import catalog_url
from dmgen.settings.fetchers import FetcherDefinition
from dmgen.state.accounts import TOKEN_USER

_MAX_KEY_LENGTH = 1000


class _FetchResults(NamedTuple):
    """The outcomes of the fetchers that one request ran."""

    stored: list[FetchResult]
    not_found: list[DmError]
    failed: dict[str, DmErrors]


def entities_page(request: Request, status: int = 200, **result: object) -> Response:
    defaults: dict[str, object] = {"headline": None, "details": [], "error": None, "selected": None, "key": ""}
    values = {"categories": _fetchers_by_table(request), "catalog_url": catalog_url, "max_length": _MAX_KEY_LENGTH}
    return template_response(request, "entities.html", status, **defaults | values | result)


def create(request: Request, form: dict[str, str]) -> Response:
    """Look up one key with every fetcher of an entity table."""
    table, key = form.get("category", ""), entity_key(form.get("key", ""))
    if not (fetchers := _fetchers_by_table(request).get(table)):
        raise HTTPException(404, f"No fetcher gives `{table[:200]}`.")
    if not 0 < len(key) <= _MAX_KEY_LENGTH:
        return entities_page(request, 400, error=f"A key has from 1 to {_MAX_KEY_LENGTH:,} characters.", selected=table)
    results = _run_fetchers(request, fetchers, key)
    keys = list(dict.fromkeys(each for fetched in results.stored for each in fetched.keys))
    if _hides_entities(request, table):
        # Even a failure would confirm a key, since an unknown key fails differently.
        if not (visible := _visible_keys(request, table, keys or [key])):
            error = f"{table} has no `{key}` that you may see. The key may be unknown, or the fetch may have failed."
            return entities_page(request, 404, error=error, selected=table, key=key)
        keys = [each for each in keys if each in visible]
    if not keys and not results.failed:
        return entities_page(request, 404, error=results.not_found[0].message, selected=table, key=key)
    headline = None
    if key in keys:
        headline = f"{key} is now in"
    elif keys:
        headline = f"The source answered {key} with {', '.join(keys)}, which is stored in"
    return _results_page(request, results, headline, table, key)


def fetch(request: Request, form: dict[str, str]) -> Response:
    for table, fetchers in _fetchers_by_table(request).items():
        if selected := [each for each in fetchers if each.id == form.get("fetcher")]:
            results = _run_fetchers(request, selected, None)
            return _results_page(request, results, next(map(_headline, results.stored), None), table)
    raise HTTPException(404, f"There is no fetcher `{form.get('fetcher', '')[:200]}`.")


def _run_fetchers(request: Request, fetchers: list[FetcherDefinition], key: str | None) -> _FetchResults:
    server, results = server_state(request), _FetchResults([], [], {})
    for fetcher in fetchers:
        try:
            (fetched,) = run_fetchers(open_project(request), [fetcher], entity=key)
        except DmErrors as errors:
            server.log(str(errors))
            if all(isinstance(each, EntityNotFound) for each in errors.errors):
                results.not_found.extend(errors.errors)
            else:
                results.failed[fetcher.id] = errors
            continue
        server.log(fetched.summary())
        results.stored.append(fetched)
        if fetched.changed:
            server.project_changed()
    return results


def _headline(fetched: FetchResult) -> str:
    """Return the start of a sentence that ends with the fetcher's table."""
    if not fetched.is_complete:
        return f"{fetched.fetcher} may have missed records for"
    return f"{fetched.fetcher} {'has brought up to date' if fetched.records else 'got no records for'}"


def _results_page(
    request: Request, results: _FetchResults, headline: str | None, table: str, key: str = ""
) -> Response:
    """Show what the fetchers did, without revealing hidden data.

    Counts include hidden rows. Warnings and errors may quote any cell, so only the token's holder sees those.
    """
    sees_all = request.state.user == TOKEN_USER
    counts = [] if _hides_entities(request, table) else results.stored
    details = [line for each in counts for line in (str(each), *(each.warnings if sees_all else ()))]
    errors = [
        f"{name} failed, and stored nothing." + (f"\n{cause}" if sees_all else " The server's log has the cause.")
        for name, cause in results.failed.items()
    ]
    values = {"headline": headline, "details": details, "error": "\n\n".join(errors), "key": key if errors else ""}
    return entities_page(request, 502 if errors else 200, selected=table, **values)


def _hides_entities(request: Request, table: str) -> bool:
    """Return whether the table's rules may hide from the viewer which entities there are."""
    return request.state.user != TOKEN_USER and open_project(request).catalog.source(table).settings.hides_cells


def _visible_keys(request: Request, table: str, keys: Sequence[str]) -> list[str]:
    """Return the keys that a query with the viewer's permissions finds. If that query is denied, there are none."""
    listed = ", ".join(map(text_literal, keys))
    query = f'Table({text_literal(table)}, range = "all") |> Where(:key in [{listed}]) |> Select(:key)'
    try:
        with limited_run(request) as run:
            [found] = run.results.run_statements(run.evaluate_query(query))
    except (DmError, DmErrors):
        return []
    return [str(row[0]) for row in found.rows]


def _fetchers_by_table(request: Request) -> dict[str, list[FetcherDefinition]]:
    """Return the fetchers of each entity table that the viewer may see. A service with invalid settings has none."""
    project, found = open_project(request), defaultdict(list)
    fetchers = list_fetchers(project, skip_errors=True)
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
