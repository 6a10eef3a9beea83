"""`Grid`: chooses a table's columns, its groups of rows, and which columns have totals."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from dmgen.errors import error_location
from dmgen.language.document import Visual
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.interpolation import split_text
from dmgen.language.evaluation.scope import RowScope
from dmgen.language.evaluation.values import GridField, ListValue, Scalar
from dmgen.library.visuals import grid_fields
from dmgen.library.visuals.drill import with_drill
from dmgen.library.visuals.grid_fields import Style, pivot_headings
from dmgen.library.visuals.grid_lineage import trace_table
from dmgen.library.visuals.grid_summaries import SummaryPlanner, level_scope, subtotal_scope
from dmgen.library.visuals.grid_totals import is_stored_rate, row_total
from dmgen.library.visuals.options import check_arguments, flag, make_visual
from dmgen.plan import steps
from dmgen.plan.exprs import column_names
from dmgen.plan.nodes import Expr, Plan, Ref
from dmgen.plan.types import BOOL, NULL

FUNCTIONS = FunctionGroup("Visualizations")

_OPTIONS = (
    "columns",
    "link",
    "rows",
    "search",
    "totals",
    "row_totals",
    "groups",
    "open",
    "subtotals",
    "freeze",
    "drill",
)
_PAGE_SIZE = 20
# Headings and subtotals take up lines, and a statement should stay on one page.
_GROUPED_PAGE_SIZE = 100
_MAX_PAGE_SIZE = 5000
_MAX_LEVELS = 6
_MAX_SUBTOTALS = 20


@FUNCTIONS.add("Grid", usage=f"table, Field(...), ..., {', '.join(f'{name} =' for name in _OPTIONS)}")
def grid(call: Call, table: Argument, *fields: Argument, **named: Argument) -> Visual:
    """A table that viewers can sort and search, `rows` (20) to a page. It shows every column, or those listed in
    `columns`; a `Field` styles one. `link` makes a link of each row. `freeze = true` keeps the headings in view.
    `drill` lists the columns of the rows that a viewer can open from a cell.

    `totals` is true, or the columns that get a total. Each is computed from the rows behind the table, so that of a
    mean is their mean. `row_totals` adds a column with the total of a pivot's columns, or of those listed. `groups`
    gathers the rows under headings that fold, with `subtotals` "above" or "below" them. `open` is true, false, or the
    number of levels that are open at first.

        Grid(games |> Group(:genome, :ship, games = Count(), score = Mean(:score)), groups = :genome, open = false)
    """
    check_arguments(call, named, _OPTIONS)
    plan = table.table()
    scope = call.row_scope(plan)
    styles, subtotals = _styles(scope, fields, named)
    if not styles:
        raise call.error("A grid needs at least one column.")
    if len(subtotals) > _MAX_SUBTOTALS:
        raise call.error(f"A grid can have {_MAX_SUBTOTALS} `Subtotal` rows, and this has {len(subtotals)}.")
    styles, levels, label = _grouped(styles, scope, named)
    if link := named.get("link"):
        parts = split_text(link.per_row(scope, "text"))
        # The link goes on the column that it is made from, where that is shown.
        shown = list(styles)[label:]
        styles[next((name for name in shown if styles[name]["expr"] in parts), shown[0])]["link"] = parts
    if row_totals := named.get("row_totals"):
        plan = _with_row_total(plan, styles, label, row_totals, scope)
    _choose_totals(styles, label, named.get("totals"), scope, by_default=bool("groups" in named or subtotals))

    planner = SummaryPlanner(plan, styles)
    with error_location(call.span):
        if any(style["total"] is not False or (levels and "trend" in style) for style in styles.values()):
            for count in range(levels + 1):
                planner.add_totals(level_scope(count), list(styles)[:count])
            for index, each in enumerate(subtotals):
                planner.add_totals(subtotal_scope(index), [], each.style["subtotal"])
        planner.add_row_trends()

    columns: dict[str, Expr] = {name: style["expr"] for name, style in styles.items()}
    options: dict[str, Any] = {"fields": [_for_view(style, columns) for style in styles.values()]}
    options |= _display_options(named, has_outline=bool(levels or subtotals))
    options |= {"summaries": planner.summaries}
    if levels or subtotals:
        lines = [(each.name, _position(each.style["subtotal"], columns)) for each in subtotals]
        outline = {"levels": levels, "label": label, "subtotals": lines, "sort": _sort_by_total(plan, styles)}
        options |= {"outline": outline | _folding(named, levels)}
    selected = steps.select(plan, columns)
    visual = make_visual(call, named, {"data": selected, **planner.tables}, options)
    return with_drill(visual, named.get("drill"), grid, selects_columns=selected != plan)


FUNCTIONS.add("Field")(grid_fields.field)
FUNCTIONS.add("Fields")(grid_fields.fields)
FUNCTIONS.add("Sparkline")(grid_fields.sparkline)
FUNCTIONS.add("Subtotal")(grid_fields.subtotal)


def _styles(
    scope: RowScope, fields: Sequence[Argument], named: Mapping[str, Argument]
) -> tuple[dict[str, Style], list[GridField]]:
    """Return the style of each column to show, and the `Subtotal` rows."""
    plan, columns, totals = scope.table, named.get("columns"), named.get("totals")
    styles: dict[str, Style] = {} if columns else {name: {"expr": ref} for name, ref in plan.refs.items()}
    # A column that only hidden rows have gets a heading only if this grid names it.
    unnamed = {name for name in styles if steps.is_placeholder(plan, name)}
    listed = list(_fields([columns.in_scope(scope)], scope)) if columns else []
    subtotals, shared = [], []
    for index, each in enumerate([*listed, *_fields((argument.in_scope(scope) for argument in fields), scope)]):
        name, style = each
        if "subtotal" in style:
            subtotals.append(each)
        elif "trend" in style:
            styles[steps.unused_name(name, {*styles, *plan.refs}, "_")] = dict(style)
        elif style.get("is_implied") and index >= len(listed):
            shared.append(each)
        else:
            styles[name] = styles.get(name, {}) | style
            unnamed.discard(name)
    # `Fields()` adds no column that `columns` leaves out, and a `Field` overrides it.
    for name, style in reversed(shared):
        if name in styles:
            styles[name] = style | styles[name]
    if unnamed and totals:
        unnamed -= set(column_names(*(item.per_row(scope) for item in totals.in_scope(scope).items())))
    return {name: style for name, style in styles.items() if name not in unnamed} or styles, subtotals


def _fields(arguments: Iterable[Argument], scope: RowScope) -> Iterator[GridField]:
    for argument in arguments:
        value = argument.value
        if isinstance(value, GridField):
            yield value
        elif isinstance(value, ListValue):
            yield from _fields(argument.items(), scope)
        else:
            expr = argument.non_constant(scope)
            yield GridField((value.name if isinstance(value, Scalar) else None) or argument.span.text, {"expr": expr})


def _grouped(
    styles: dict[str, Style], scope: RowScope, named: Mapping[str, Argument]
) -> tuple[dict[str, Style], int, int]:
    """Move the columns of `groups` to the front.

    Also return the number of levels of groups, and the position of the column that names the rows. The columns before
    it are shown only in the headings of the groups.
    """
    if not (groups := named.get("groups")):
        if argument := named.get("open") or named.get("subtotals"):
            raise argument.error(f"`{argument.name}` needs groups of rows.", "add `groups = :a`")
        return styles, 0, 0
    keys: dict[str, Style] = {}
    for name, style in _fields([groups.in_scope(scope)], scope):
        if "subtotal" in style or "trend" in style:
            raise groups.error("`groups` takes columns.", "write `groups = [:a, :b]`")
        is_taken = name in styles and styles[name]["expr"] != style["expr"]
        name = steps.unused_name(name, styles, "_") if is_taken else name
        keys[name] = styles.get(name, {}) | style
    if not 1 <= len(keys) <= _MAX_LEVELS:
        raise groups.error(f"`groups` takes 1 to {_MAX_LEVELS} columns.")
    trace = trace_table(scope.table)
    others = {name: style for name, style in styles.items() if name not in keys}
    if trace.is_unique_by(style["expr"] for style in keys.values()):
        # Each innermost group would have one row.
        return keys | others, len(keys) - 1, len(keys) - 1
    first = next((style["expr"] for style in others.values()), None)
    names_rows = first and first.varies_by_row and (not first.type.is_number or trace.is_key(first))
    return keys | others, len(keys), len(keys) - (not names_rows)


def _with_row_total(plan: Plan, styles: dict[str, Style], label: int, argument: Argument, scope: RowScope) -> Plan:
    """Add a column with the total of each row to the table, and to the styles."""
    trace, columns = trace_table(plan), {name: style["expr"] for name, style in styles.items()}
    numbers = [name for name, expr in list(columns.items())[label + 1 :] if expr.type.is_number and expr.varies_by_row]
    names = _named_columns(argument, columns, scope)
    is_asked = names is not None
    if names is None:
        pivoted = pivot_headings(trace, columns)
        names = [name for name in numbers if (name in pivoted if pivoted else not trace.is_key(columns[name]))]
    if not names:
        return plan
    cells = {name: trace.resolve(columns[name]) for name in names}
    is_doubtful = not is_asked and any(is_stored_rate(trace, name, cells[name], styles[name]) for name in names)
    if is_doubtful or not (total := row_total(trace, list(cells.values()), is_asked=is_asked)):
        hint = "list the columns that add up, or all those of a `Pivot` whose `values` has no `If`"
        raise argument.error("The total of these columns cannot be worked out.", hint)
    name = steps.unused_name("total", {*styles, *plan.refs}, "_")
    table = steps.select(trace.table, {**plan.refs, name: total})
    shared = {key: value for key, value in styles[names[-1]].items() if key in ("format", "align")}
    before = list(styles)[: max(map(list(styles).index, names)) + 1]
    after = {each: styles.pop(each) for each in list(styles) if each not in before}
    styles |= {name: {"expr": table.refs[name], "is_row_total": True, **shared}} | after
    return table


def _choose_totals(
    styles: dict[str, Style], label: int, totals: Argument | None, scope: RowScope, *, by_default: bool
) -> None:
    """Set the "total" of each style that has none, as `SummaryPlanner` reads it."""
    columns = {name: style["expr"] for name, style in styles.items()}
    names = _named_columns(totals, columns, scope) if totals else None if by_default else []
    for position, (name, style) in enumerate(styles.items()):
        is_candidate = names is None and position > label and style["expr"].type.is_number
        style.setdefault("total", None if is_candidate else name in (names or ()))
        if position < label:
            style["total"] = False


def _named_columns(argument: Argument, columns: Mapping[str, Expr], scope: RowScope) -> list[str] | None:
    """Return the displayed columns that an argument lists. They are None for `true`, and empty for `false`."""
    wanted = [item.per_row(scope) for item in argument.in_scope(scope).items()]
    if len(wanted) == 1 and wanted[0].type == BOOL and not isinstance(wanted[0], Ref):
        return None if flag(argument) else []
    if any(not (expr.type.is_number or expr.type == NULL) or expr not in columns.values() for expr in wanted):
        raise argument.error(f"`{argument.name}` is true, or columns of numbers that the grid shows.")
    return [name for name, expr in columns.items() if expr in wanted]


def _sort_by_total(plan: Plan, styles: Mapping[str, Style]) -> dict[str, int] | None:
    """Return the table's sort if it is by a column that has totals, since the groups then follow it too."""
    trace = trace_table(plan)
    for position, style in enumerate(styles.values()):
        if trace.order and style["total"] is not False and trace.resolve(style["expr"]) == trace.order[0]:
            return {"column": position, "direction": -1 if trace.order[1] else 1}
    return None


def _for_view(style: Style, columns: dict[str, Expr]) -> Style:
    """Return a style without its expressions. Those of its link become positions among the `columns`."""
    plain = {key: value for key, value in style.items() if key not in ("expr", "total", "trend", "is_implied")}
    if "link" in style:
        plain["link"] = [part if isinstance(part, str) else _position(part, columns) for part in style["link"]]
    return plain | ({"has_trend": True} if "trend" in style else {})


def _display_options(named: Mapping[str, Argument], *, has_outline: bool) -> dict[str, Any]:
    default_size = _GROUPED_PAGE_SIZE if has_outline else _PAGE_SIZE
    size = min(named["rows"].count(1), _MAX_PAGE_SIZE) if "rows" in named else default_size
    return {"rows": size} | {name: flag(named[name]) for name in ("search", "freeze") if name in named}


def _folding(named: Mapping[str, Argument], levels: int) -> dict[str, Any]:
    opened = levels
    if argument := named.get("open"):
        opened = levels * flag(argument) if argument.single("bool", "int").type == BOOL else argument.count()
    is_below = "subtotals" in named and named["subtotals"].choice(("above", "below")) == "below"
    return {"open": min(opened, levels), "isBelow": is_below}


def _position(value: Expr, columns: dict[str, Expr]) -> int:
    """Return the index of a value among the columns, appending it if it is not one of them."""
    if value not in columns.values():
        columns[steps.unused_name(value.name if isinstance(value, Ref) else "link", columns, "_")] = value
    return list(columns.values()).index(value)
