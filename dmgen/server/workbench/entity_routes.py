"""The page that creates an entity, by fetching it, and that runs a fetcher."""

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
from dmgen.project.query_limits import query_limits
from dmgen.project.run import ProjectRun
from dmgen.server.request_context import form_route, open_project, server_state
from dmgen.server.responses import template_response
from dmgen.server.workbench.catalog_routes import catalog_url
from dmgen.settings.fetchers import FetcherDefinition
from dmgen.state.accounts import TOKEN_USER

_MAX_KEY_LENGTH = 1000


class _FetchResults(NamedTuple):
    """What became of each fetcher that was run."""

    stored: list[FetchResult]
    not_found: list[DmError]
    failed: dict[str, DmErrors]


def entities_page(request: Request, status: int = 200, **result: object) -> Response:
    blank: dict[str, object] = {"done": None, "details": [], "error": None, "chosen": None, "key": ""}
    values = {"categories": _fetchers_by_table(request), "catalog_address": catalog_url, "longest": _MAX_KEY_LENGTH}
    return template_response(request, "entities.html", status, **blank | values | result)


def create(request: Request, form: dict[str, str]) -> Response:
    table, key = form.get("category", ""), entity_key(form.get("key", ""))
    if not (fetchers := _fetchers_by_table(request).get(table)):
        raise HTTPException(404, f"No fetcher gives `{table[:200]}`.")
    if not 0 < len(key) <= _MAX_KEY_LENGTH:
        return entities_page(request, 400, error=f"A key has from 1 to {_MAX_KEY_LENGTH:,} characters.", chosen=table)
    results = _run_fetchers(request, fetchers, key)
    keys = list(dict.fromkeys(each for fetched in results.stored for each in fetched.keys))
    if _hides_entities(request, table):
        # Even a failure would confirm a key, since an unknown key fails differently.
        if not (visible := _visible_keys(request, table, keys or [key])):
            error = f"{table} has no `{key}` that you may see. The key may be unknown, or the fetch may have failed."
            return entities_page(request, 404, error=error, chosen=table, key=key)
        keys = [each for each in keys if each in visible]
    if not keys and not results.failed:
        return entities_page(request, 404, error=results.not_found[0].message, chosen=table, key=key)
    done = None
    if key in keys:
        done = f"{key} is now in"
    elif keys:
        done = f"The source answered {key} with {', '.join(keys)}, which is stored in"
    return _results_page(request, results, done, table, key)


def fetch(request: Request, form: dict[str, str]) -> Response:
    for table, fetchers in _fetchers_by_table(request).items():
        if chosen := [each for each in fetchers if each.id == form.get("fetcher")]:
            results = _run_fetchers(request, chosen, None)
            return _results_page(request, results, next(map(_headline, results.stored), None), table)
    raise HTTPException(404, f"There is no fetcher `{form.get('fetcher', '')[:200]}`.")


def _run_fetchers(request: Request, fetchers: list[FetcherDefinition], key: str | None) -> _FetchResults:
    bench, results = server_state(request), _FetchResults([], [], {})
    for fetcher in fetchers:
        try:
            (fetched,) = run_fetchers(open_project(request), [fetcher], entity=key)
        except DmErrors as several:
            bench.log(str(several))
            if all(isinstance(each, EntityNotFound) for each in several.errors):
                results.not_found.extend(several.errors)
            else:
                results.failed[fetcher.id] = several
            continue
        bench.log(fetched.summary())
        results.stored.append(fetched)
        if fetched.changed:
            bench.project_changed()
    return results


def _headline(fetched: FetchResult) -> str:
    """Return the start of a sentence that ends with the fetcher's table."""
    if not fetched.is_complete:
        return f"{fetched.fetcher} may have missed records for"
    return f"{fetched.fetcher} {'has brought up to date' if fetched.records else 'got no records for'}"


def _results_page(request: Request, results: _FetchResults, done: str | None, table: str, key: str = "") -> Response:
    """Counts include hidden rows. Notes and errors may quote any cell, so only the token's holder sees those."""
    sees_all = request.state.user == TOKEN_USER
    counts = [] if _hides_entities(request, table) else results.stored
    details = [line for each in counts for line in (str(each), *(each.warnings if sees_all else ()))]
    errors = [
        f"{name} failed, and stored nothing." + (f"\n{cause}" if sees_all else " The server's log has the cause.")
        for name, cause in results.failed.items()
    ]
    values = {"done": done, "details": details, "error": "\n\n".join(errors), "key": key if errors else ""}
    return entities_page(request, 502 if errors else 200, chosen=table, **values)


def _hides_entities(request: Request, table: str) -> bool:
    """Say whether the table's rules may hide from the viewer which entities there are."""
    return request.state.user != TOKEN_USER and open_project(request).catalog.source(table).settings.hides_cells


def _visible_keys(request: Request, table: str, keys: Sequence[str]) -> list[str]:
    """Return those of the keys that the viewer's own query finds, which is none if their rights refuse it."""
    listed = ", ".join(map(text_literal, keys))
    query = f'Table({text_literal(table)}, range = "all") |> Where(:key in [{listed}]) |> Select(:key)'
    try:
        with ProjectRun(open_project(request)) as run, query_limits(run):
            [found] = run.results.run_statements(run.evaluate_query(query))
    except (DmError, DmErrors):
        return []
    return [str(row[0]) for row in found.rows]


def _fetchers_by_table(request: Request) -> dict[str, list[FetcherDefinition]]:
    """The fetchers of each entity table that the viewer may see. A service with faulty settings lists no table."""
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
