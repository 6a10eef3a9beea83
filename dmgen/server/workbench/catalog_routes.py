"""The catalog: each table's columns and their profile, liking it and, for an upload, sharing and removing it."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from dmgen.catalog.catalog import Catalog
from dmgen.errors import DmError, collect_errors, suggest
from dmgen.graph.checks_and_prints import run_statements
from dmgen.graph.sketches import histogram
from dmgen.language.syntax.quoting import text_literal
from dmgen.plan.value_format import as_text
from dmgen.project.query_limits import query_limits
from dmgen.project.run import ProjectRun
from dmgen.project.user_tables import sort_table_ids
from dmgen.server.request_context import form_route, open_project, server_state
from dmgen.server.responses import errors_text, template_response
from dmgen.server.workbench.table_usage import programs_using
from dmgen.state.likes import liked_tables, set_liked
from dmgen.state.uploads import Upload, share_upload, trash_upload, trashed_uploads, uploads_for

_STATISTICS = ("mean", "p01", "p25", "p50", "p75", "p99")
_MAX_BOUND_DECIMALS = 4


def catalog_url(table_id: str) -> str:
    return f"/-/catalog?{urlencode({'table': table_id})}"


def catalog_page(request: Request) -> Response:
    """One table is profiled at a time, so that the page opens quickly however many there are."""
    bench, chosen = server_state(request), request.query_params.get("table")
    ids: list[str] = []
    errors: list[DmError] = []
    table, default_range, used_by = None, None, None
    with collect_errors(errors), ProjectRun(open_project(request)) as run, query_limits(run):
        ids = sort_table_ids(run.project, _table_ids(run.project.catalog, errors))
        chosen = chosen or ids[0]
        chosen = run.project.catalog.source(chosen).id
        site = bench.public_site.snapshot.full_site
        used_by = programs_using(run, chosen, site.tables if site else {})
        table = _table_profile(run, chosen)
        default_range = _default_range(run, chosen)
    return template_response(
        request,
        "catalog.html",
        ids=ids,
        liked=liked_tables(bench.root, request.state.user),
        chosen=chosen,
        literal=text_literal(chosen or ""),
        table=table,
        upload=_owned_upload(request, chosen),
        removed=trashed_uploads(bench.root, request.state.user)[:1] if "removed" in request.query_params else [],
        default_range=default_range,
        used_by=used_by,
        error=errors_text(errors),
    )


def like(request: Request, form: dict[str, str]) -> Response:
    project, table_id, is_liked = open_project(request), form.get("table", ""), form.get("liked") == "true"
    if is_liked:
        table_id = project.catalog.source(table_id).id
    set_liked(project.root, request.state.user, table_id, liked=is_liked)
    return RedirectResponse(catalog_url(table_id), 303)


def share(request: Request, form: dict[str, str]) -> Response:
    """A name that nobody has is refused, as whoever took it later would get the table."""
    upload, project = _require_owned_upload(request, form), open_project(request)
    users, groups = project.users(), project.settings.groups
    names = list(dict.fromkeys(filter(None, re.split(r"\s*,\s*", form.get("readers", "").strip()))))
    for name in set(names) - {*users, *groups}:
        raise DmError(f"There is no user or group `{name[:60]}`.", hint=suggest(name, [*users, *groups]))
    named_groups = [name for name in names if name in groups]
    share_upload(project.root, upload, [name for name in names if name not in groups], named_groups)
    server_state(request).project_changed()
    return RedirectResponse(catalog_url(upload.id), 303)


def remove(request: Request, form: dict[str, str]) -> Response:
    trash_upload(server_state(request).root, _require_owned_upload(request, form))
    server_state(request).project_changed()
    return RedirectResponse("/-/catalog?removed", 303)


def _owned_upload(request: Request, table_id: str | None) -> Upload | None:
    uploads = uploads_for(server_state(request).root, request.state.user)
    return next((each for each in uploads if each.id == table_id and each.owner == request.state.user), None)


def _require_owned_upload(request: Request, form: dict[str, str]) -> Upload:
    if upload := _owned_upload(request, form.get("table")):
        return upload
    raise HTTPException(403, "Only whoever uploaded a table can share or remove it.")


def _table_ids(catalog: Catalog, errors: list[DmError]) -> list[str]:
    """A service that cannot be listed hides no other's tables."""
    ids: list[str] = []
    responsive = catalog.services.responsive_names()
    for name in catalog.services.names():
        with collect_errors(errors):
            if name not in responsive:
                raise DmError(f"The service {name} is slow to list its tables, so they are left out.")
            ids += catalog.ids([name])
    return ids


def _table_profile(run: ProjectRun, name: str) -> dict[str, Any]:
    table = run.row_security.table(name)
    [profile] = run.results.run_statements(
        run.evaluate_query(f'Profile(Table({text_literal(table.id)}, range = "all"))')
    )
    columns = []
    for row, (column, type_) in zip(profile.rows, table.plan.fields, strict=True):
        described = dict(zip((field.name for field in profile.fields), row, strict=True))
        bars = histogram(run.sketches.digest(table.id, column)) if type_.is_number else []
        described |= {name: _format_statistic(described[name], described) for name in _STATISTICS}
        columns.append(described | {"bars": bars, "doubt": type_.ambiguity and type_.ambiguity.message})
    return {"loaded": run.tables.load(table.id), "rows": run.row_security.row_count(table.id), "columns": columns}


def _format_statistic(value: float | None, profile: dict[str, Any]) -> str:
    """Writes a mean or a percentile with as many decimals as it takes to place it between the column's ends."""
    if value is None:
        return ""
    if value and not 1e-9 < abs(value) < 1e18:
        return f"{value:.6g}"
    ends = [end for name in ("min", "max") if (end := Decimal(profile[name])).is_finite()] or [Decimal(0)]
    # Four significant digits, of the value itself and of the column's spread.
    sizes = [size for size in (Decimal(value), ends[-1] - ends[0]) if size]
    decimals = [3 - size.adjusted() for size in sizes]
    decimals += [min(-int(end.as_tuple().exponent), _MAX_BOUND_DECIMALS) for end in ends]
    written = f"{value:,.{min(max(0, *decimals), 15)}f}"
    return written.rstrip("0").rstrip(".") if "." in written else written


def _default_range(run: ProjectRun, table_id: str) -> dict[str, Any] | None:
    """Describes the rows that `Table(id)` gives, if the table's `default_range` makes them fewer than all."""
    table = run.row_security.table(table_id)
    if table.range_last is None:
        return None
    rows, column = f"Table({text_literal(table_id)})", f":{text_literal(str(table.range_column))}"
    query = f"Group({rows}, rows = Count(), first = Min({column}), last = Max({column}))"
    [found] = run_statements(run.evaluate_query(query), run.results)
    count, *ends = found.rows[0]
    first, last = (as_text(end, field.type) for end, field in zip(ends, found.fields[1:], strict=True))
    return {"length": table.range_last, "column": table.range_column, "rows": count, "first": first, "last": last}


ROUTES = [
    Route("/-/catalog", catalog_page),
    form_route("/-/like", like),
    form_route("/-/share", share),
    form_route("/-/upload/remove", remove),
]
