"""The Tables page, which profiles a table's columns, and its actions: like a table, share or remove an upload."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from dmgen.catalog.catalog import Catalog
from dmgen.errors import DmError, Span, collect_errors, suggest
from dmgen.graph.checks_and_prints import run_statements
from dmgen.graph.sketches import histogram
from dmgen.language.syntax import ast
from dmgen.language.syntax.ast import Module
from dmgen.language.syntax.quoting import text_literal
from dmgen.plan.value_format import as_text
from dmgen.project.program_files import ProgramFiles
from dmgen.project.run import ProjectRun
from dmgen.project.user_tables import sort_table_ids
from dmgen.server.live.site_builder import programs_at
from dmgen.server.request_context import form_route, limited_run, open_project, server_state
from dmgen.server.responses import errors_text, template_response
from dmgen.server.site_routes import program_url
from dmgen.state.likes import liked_tables, set_liked
from dmgen.state.uploads import Upload, share_upload, trash_upload, trashed_uploads, uploads_for

_STATISTICS = ("mean", "p01", "p25", "p50", "p75", "p99")
_MAX_BOUND_DECIMALS = 4


class _TableUsage(NamedTuple):
    """A program that uses a table."""

    name: str
    title: str
    owner: str
    url: str
    # Its pages on the public site that show the table.
    pages: Sequence[str]


def catalog_url(table_id: str) -> str:
    return f"/-/catalog?{urlencode({'table': table_id})}"


def catalog_page(request: Request) -> Response:
    """List the tables and profile only the selected one, so that the page opens quickly however many there are."""
    server, selected = server_state(request), request.query_params.get("table")
    ids: list[str] = []
    errors: list[DmError] = []
    table, default_range, used_by = None, None, None
    with collect_errors(errors), limited_run(request) as run:
        ids = sort_table_ids(run.project, _table_ids(run.project.catalog, errors))
        selected = selected or ids[0]
        selected = run.project.catalog.source(selected).id
        site = server.public_site.snapshot.full_site
        used_by = _programs_using(run, selected, site.tables if site else {})
        table = _table_profile(run, selected)
        default_range = _default_range(run, selected)
    return template_response(
        request,
        "catalog.html",
        ids=ids,
        liked=liked_tables(server.root, request.state.user),
        selected=selected,
        literal=text_literal(selected or ""),
        table=table,
        upload=_owned_upload(request, selected),
        removed=trashed_uploads(server.root, request.state.user)[:1] if "removed" in request.query_params else [],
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
    """Set who an upload is shared with. An unknown name is an error, as whoever took it later would get the table."""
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
    """Return the table IDs of every service. A service that fails or is slow only adds to `errors`."""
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
    query = f'Profile(Table({text_literal(table.id)}, range = "all"))'
    [profile] = run.results.run_statements(run.evaluate_query(query))
    columns = []
    for row, (column, type_) in zip(profile.rows, table.plan.fields, strict=True):
        stats = dict(zip((field.name for field in profile.fields), row, strict=True))
        bars = histogram(run.sketches.digest(table.id, column)) if type_.is_number else []
        stats |= {name: _format_statistic(stats[name], stats) for name in _STATISTICS}
        columns.append(stats | {"bars": bars, "ambiguity": type_.ambiguity and type_.ambiguity.message})
    return {"loaded": run.tables.load(table.id), "rows": run.row_security.row_count(table.id), "columns": columns}


def _format_statistic(value: float | None, profile: dict[str, Any]) -> str:
    """Format a mean or a percentile with enough decimals to place it between the column's minimum and maximum."""
    if value is None:
        return ""
    if value and not 1e-9 < abs(value) < 1e18:
        return f"{value:.6g}"
    bounds = [bound for name in ("min", "max") if (bound := Decimal(profile[name])).is_finite()] or [Decimal(0)]
    # Four significant digits, of the value itself and of the column's spread.
    sizes = [size for size in (Decimal(value), bounds[-1] - bounds[0]) if size]
    decimals = [3 - size.adjusted() for size in sizes]
    decimals += [min(-int(bound.as_tuple().exponent), _MAX_BOUND_DECIMALS) for bound in bounds]
    digits = f"{value:,.{min(max(0, *decimals), 15)}f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def _default_range(run: ProjectRun, table_id: str) -> dict[str, Any] | None:
    """Describe the rows that `Table(id)` returns, if the table has a `default_range`."""
    table = run.row_security.table(table_id)
    if table.range_last is None:
        return None
    rows, column = f"Table({text_literal(table_id)})", f":{text_literal(str(table.range_column))}"
    query = f"Group({rows}, rows = Count(), first = Min({column}), last = Max({column}))"
    [found] = run_statements(run.evaluate_query(query), run.results)
    count, *bounds = found.rows[0]
    first, last = (as_text(bound, field.type) for bound, field in zip(bounds, found.fields[1:], strict=True))
    return {"length": table.range_last, "column": table.range_column, "rows": count, "first": first, "last": last}


def _programs_using(run: ProjectRun, table_id: str, public_pages: Mapping[str, Sequence[str]]) -> list[_TableUsage]:
    """Return the programs that use a table, among those that the viewer may see or owns.

    This reads their source, as running them would be slow and could send messages. `public_pages` has each table's
    pages on the public site.
    """
    files, found = run.files, []
    files.skip_outside_links()
    paths = {files.name(path): path for path in files.paths if files.is_program(path)}
    pages: dict[str, list[str]] = {}
    for page in public_pages.get(table_id, ()):
        pages.setdefault(next(iter(programs_at(page, paths)), ""), []).append(page)
    for name, path in paths.items():
        with suppress(DmError):
            owner = files.owner(path)
            if not (run.viewer_may_see(path) or owner == run.project.viewer.id):
                continue
            if name in pages or any(_mentions_table(each, table_id) for each in _with_imports(files, path)):
                found.append(_TableUsage(name, run.title(path), owner, program_url(name), pages.get(name, [])))
    return found


def _with_imports(files: ProgramFiles, path: Path) -> Iterator[Module]:
    """Yield a program's module and every module that it imports, directly or indirectly."""
    pending, seen = [files.read(path)], set()
    while pending:
        if (module := pending.pop()).source.path not in seen:
            seen.add(module.source.path)
            yield module
            for statement in module.statements:
                with suppress(DmError):
                    if isinstance(statement, ast.ImportStmt):
                        pending.append(files.imported(module.source, statement.path.plain or ""))


def _mentions_table(module: Module, table_id: str) -> bool:
    """Return whether any string could be the table's ID, since an ID may reach `Table` through a variable."""
    pending: list[object] = [module.statements]
    while pending:
        if isinstance(node := pending.pop(), ast.TextExpr) and _may_match(node, table_id):
            return True
        if isinstance(node, tuple | list) and not isinstance(node, Span):
            pending += node
    return False


def _may_match(string: ast.TextExpr, table_id: str) -> bool:
    if string.plain is not None:
        return string.plain.strip().casefold() == table_id.casefold()
    # An interpolated value matches anything, but the string must start with a service's name to count as an ID.
    start, end = string.parts[0], string.parts[-1]
    if not isinstance(start, str) or "." not in start:
        return False
    pattern = f"{re.escape(start)}.*{re.escape(end) if isinstance(end, str) else ''}"
    return re.fullmatch(pattern, table_id, re.IGNORECASE) is not None


ROUTES = [
    Route("/-/catalog", catalog_page),
    form_route("/-/like", like),
    form_route("/-/share", share),
    form_route("/-/upload/remove", remove),
]
