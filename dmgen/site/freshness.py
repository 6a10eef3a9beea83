"""Works out the newest date of a page's data, for the line under its heading."""

from __future__ import annotations

import enum
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime
from typing import NamedTuple

from dmgen.errors import DmError
from dmgen.graph.queries import scans
from dmgen.graph.result import ParameterState
from dmgen.language.document import Block, Conditional, Input, Repeat, Visual, walk_blocks
from dmgen.library.visuals.date_sources import DateSource, date_sources, option_sources, tested_dates
from dmgen.plan import exprs, nodes, steps
from dmgen.plan.nodes import Apply, Measure
from dmgen.plan.tree import walk
from dmgen.plan.types import INT, Field, Grain, period_type
from dmgen.plan.value_format import as_iso, display_formatter
from dmgen.views.columns import describe_column
from dmgen.views.view import ViewContext

# The dates of a column with such a name say nothing about when its rows were recorded.
_UNRELATED_NAME = re.compile(
    r"born|birth|dob\b|\bdue|expir|deadline|planned|scheduled|expected|promised|forecast|until|valid to|renew|matur"
    r"|founded|geburt|naissance|nacimiento|nascimento|fällig|échéance|vencim"
)
# A date that is only listed counts if its name says that it is the time of its row.
_EVENT_NAME = re.compile(r"^(?:date|day|month|week|time|ts)$|timestamp|datetime|created|updated|modified|order|logged")


class _Use(enum.IntEnum):
    """How a page uses a column of dates. Of a table's columns, the one with the highest use counts."""

    LISTED = 0
    PLOTTED = 1
    FILTERED = 2


class NewestDate(NamedTuple):
    """A date of the line. It names its table if the page's tables differ."""

    text: str
    table: str | None = None


class Freshness:
    """The newest dates of the pages of one statement. They are the same on each, unless the author's differ."""

    def __init__(self, blocks: Sequence[Block], context: ViewContext, is_future: Callable[[date], bool]) -> None:
        self._context = context
        self._stated, self._found = None, []
        if not (statement := _freshness_statement(blocks)):
            self._found = self._newest_dates(blocks, is_future)
        elif statement.tables:
            self._stated = context.dataset(statement.tables["data"], statement.span)

    def dates(self, page: ParameterState) -> list[NewestDate]:
        if not self._stated:
            return self._found
        column = self._stated.columns[0].copy()
        if column["grain"] == "instant":
            column["pattern"] = self._context.locale["patterns"]["hour"]
        write = display_formatter(column, self._context.locale)
        return [NewestDate(write(value)) for (value,) in self._stated.rows(page) if value]

    def _newest_dates(self, blocks: Sequence[Block], is_future: Callable[[date], bool]) -> list[NewestDate]:
        found = ((use, each) for block in _always_shown(blocks) for use, some in _dates_of(block) for each in some)
        uses = {(use, each.table, each.dates): (use, each) for use, each in found if _says_when(each, use)}
        newest: dict[str, tuple[_Use, date, DateSource]] = {}
        for use, source in sorted(uses.values(), key=lambda each: -each[0]):
            table = _table_of(source.origin.table, source.original_dates)
            # A listed date counts only on a page that has no better one.
            is_outranked = any(each[0] > use for name, each in newest.items() if name == table or use == _Use.LISTED)
            if is_outranked or any(each.includes(source) for _, _, each in newest.values()):
                continue
            value = self._aggregate(source, Measure("max", (source.dates,), source.dates.type))
            day = value.date() if isinstance(value, datetime) else value
            # Dates that run into the future are plans, and do not say how far the data has got.
            if isinstance(day, date) and not is_future(day) and (table not in newest or day > newest[table][1]):
                newest[table] = use, day, source
        ordered = sorted(newest.items(), key=lambda each: (each[1][1], each[0]))
        dates = [NewestDate(self._text(day, source), table) for table, (_, day, source) in ordered]
        return [NewestDate(dates[0].text)] if len({each.text for each in dates}) == 1 else dates

    def _text(self, day: date, source: DateSource) -> str:
        """Write the newest day, or its month if the table has a date for each month."""
        grain: Grain = source.dates.type.grain or "day" if source.dates.type.kind == "date" else "day"
        if grain == "day" and day.day == 1:
            latest_day = Measure("max", (Apply("part", (source.dates,), INT, "day"),), INT)
            has_several = exprs.predicate("lt", *exprs.min_and_max(exprs.truncate(source.dates, "day")))
            is_monthly = exprs.all_of([exprs.predicate("eq", latest_day, exprs.integer(1)), has_several])
            grain = "month" if self._aggregate(source, is_monthly) else grain
        return display_formatter(describe_column(Field("day", period_type(grain))), self._context.locale)(as_iso(day))

    def _aggregate(self, source: DateSource, value: nodes.Expr) -> object:
        plan = steps.summarise(source.table, {}, {"value": value})
        return self._context.results.queries.rows(plan, "the newest date")[0][0]


def _freshness_statement(blocks: Sequence[Block]) -> Visual | None:
    """Return the page's last `Freshness`, which overrides that of its program."""
    found = [each for each in walk_blocks(blocks) if isinstance(each, Visual) and each.kind == "Freshness"]
    for each in found:
        if not any(each is block for block in blocks):
            hint = "move it to the top of the page or the program"
            raise DmError("`Freshness` covers whole pages, so it cannot be inside this block.", each.span, hint)
    return found[-1] if found else None


def _always_shown(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the blocks that no `if` can hide, since the line would reveal a date of their rows in every state."""
    for block in blocks:
        yield block
        if isinstance(block, Visual):
            yield from _always_shown(block.children)
        elif isinstance(block, Repeat):
            yield from _always_shown(block.body)
        elif isinstance(block, Conditional) and block.are_variants:
            yield from _always_shown(block.then)


def _dates_of(block: Block) -> Iterator[tuple[_Use, list[DateSource]]]:
    if isinstance(block, Input):
        yield _Use.FILTERED, option_sources(block.parameter)
    if not isinstance(block, Visual):
        return
    texts = [each.values for each in block.texts.values() if each.values]
    for plan in (*(block.tables[role] for role in ("data", "trend") if role in block.tables), *texts):
        for table, dates, _ in tested_dates(plan):
            yield _Use.FILTERED, date_sources(table, dates)
        for step in walk(plan):
            if isinstance(step, nodes.Filter) and step.range:
                yield _Use.PLOTTED, date_sources(step, step.refs[step.range.column])
    shown = block.tables.get("trend") or block.tables.get("data")
    # A VegaLite chart publishes only some of its table's columns.
    if not shown or block.kind == "VegaLite":
        return
    on_axis = block.options.get("channels", {}).get("x", ())
    for name, column in shown.refs.items():
        if column.type.is_temporal:
            is_plotted = name in on_axis or "trend" in block.tables
            yield _Use.PLOTTED if is_plotted else _Use.LISTED, date_sources(shown, column)


def _table_of(plan: nodes.Plan, dates: nodes.Expr) -> str:
    """Return the ID of the table that the dates are stored in, which may be either side of a join."""
    names = set(exprs.column_names(dates))
    source = next((each for each in nodes.child_tables(plan) if names <= each.refs.keys() and scans(each)), None)
    if isinstance(plan, nodes.Projection | nodes.Aggregate):
        return _table_of(plan.input, exprs.substitute(dates, dict(plan.columns)))
    return _table_of(source, dates) if source and not isinstance(plan, nodes.RawSql) else scans(plan)[0].table


def _says_when(source: DateSource, use: _Use) -> bool:
    """Whether the newest of these dates says how far a table has got."""
    table = source.origin.table
    # Any other step that the dates cannot be followed through has picked some rows, as a top-N does.
    is_whole = isinstance(table, nodes.Scan | nodes.Join | nodes.RawSql) and bool(scans(table))
    parts = exprs.subexpressions(source.original_dates)
    is_computed = any(isinstance(each, Apply) and each.op == "shift" for each in parts)
    name = " ".join(exprs.column_names(source.original_dates))
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()
    is_event = use > _Use.LISTED or bool(_EVENT_NAME.search(words))
    return is_whole and is_event and not is_computed and not _UNRELATED_NAME.search(words)
