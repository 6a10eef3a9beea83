"""The steps that give a table plain columns, real dates and a row for each period, before a page is chosen for it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from dmgen.catalog.table import LoadedTable
from dmgen.language.diagnostics.columns import column_reference
from dmgen.language.syntax.quoting import text_literal
from dmgen.project.scaffold.dashboard import periods, vocabulary
from dmgen.project.scaffold.dashboard.layout import call, list_of
from dmgen.project.scaffold.dashboard.queries import Queries
from dmgen.project.scaffold.dashboard.wording import name_words

_MAX_COLUMNS = 120
_MAX_DEPTH = 3
_MIN_PERIOD_COLUMNS = 2
# Fields that mean little without their parent, as in `customer.name`.
_VAGUE_FIELDS = ("name", "id", "code", "type", "value", "login", "count", "total", "total count")
# The seconds since 1970 that fall in the years 1990 to 2049.
_EPOCH_SECONDS = (631e6, 2524e6)


class Step(NamedTuple):
    source: str
    # If the step only adds columns, their names. It is left out of a page that uses none of them.
    adds: tuple[str, ...] = ()


@dataclass
class TidyTable:
    table: LoadedTable
    steps: list[Step] = field(default_factory=list)
    # The columns that a page may use.
    columns: list[str] = field(default_factory=list)
    # The columns of numbers that the source stores as text.
    number_texts: list[str] = field(default_factory=list)
    # After an `Unpivot`: the column of values, and the one that numbers the rows that they came from.
    value_column: str | None = None
    row_column: str | None = None
    rows: int = 0
    sample: pa.Table = field(default_factory=lambda: pa.table({}))

    def definition(self, used_by: str | None = None) -> str:
        """Return the statement that defines `rows`, with every step, or with those that this source text needs."""
        lines: list[str] = []
        for step in reversed(self.steps):
            later = "\n".join([used_by or "", *lines])
            uses = (re.search(rf"{re.escape(column_reference(name))}(?!\w)", later) for name in step.adds)
            if used_by is None or not step.adds or any(uses):
                lines.insert(0, f"  |> {step.source}".replace("\n", "\n  "))
        return "\n".join([f"rows = Table({text_literal(self.table.id)})", *lines])

    def derive(self, name: str, value: str) -> None:
        self.steps.append(Step(f"Derive({column_reference(name)[1:]} = {value})", (name,)))
        self.columns += [] if name in self.columns else [name]

    def derives(self, name: str) -> bool:
        return any(name in step.adds for step in self.steps)

    def unused_name(self, name: str) -> str:
        taken = {each.strip().lower() for each in (*self.table.schema.names, *self.columns)}
        while name.lower() in taken:
            name += "_"
        return name

    def take_sample(self, queries: Queries) -> None:
        self.rows = queries.count(self.definition())
        self.sample = queries.sample(self.definition(), self.columns[:_MAX_COLUMNS], self.rows)

    def texts(self, column: str) -> list[str]:
        """Return the distinct values of a column of texts or whole numbers in the sample, as text."""
        values = self.sample[column].drop_null().unique()
        return [str(value) for value in values.to_pylist()] if is_text(values.type) or is_whole(values.type) else []


def is_text(type_: pa.DataType) -> bool:
    return bool(pa.types.is_string(type_) or pa.types.is_large_string(type_) or pa.types.is_string_view(type_))


def is_whole(type_: pa.DataType) -> bool:
    return bool(pa.types.is_integer(type_) or (pa.types.is_decimal(type_) and type_.scale == 0))


def is_number(type_: pa.DataType) -> bool:
    return bool(pa.types.is_integer(type_) or pa.types.is_floating(type_) or pa.types.is_decimal(type_))


def is_time(type_: pa.DataType) -> bool:
    return bool(pa.types.is_date(type_) or pa.types.is_timestamp(type_))


def tidy(table: LoadedTable, queries: Queries) -> TidyTable:
    result = TidyTable(table)
    result.number_texts = number_texts = _number_texts(result, queries)
    unusable = {*table.private, *(name for name in table.ambiguities if name not in number_texts)}
    fields = [each for each in table.schema if each.name not in unusable]
    result.columns = [each.name for each in fields if not pa.types.is_nested(each.type)]
    numbers = [each.name for each in fields if is_number(each.type) or pa.types.is_null(each.type)]
    if not _unpivot(result, numbers, number_texts):
        for name in number_texts:
            # The steps for dates expect a year or a month as a whole number.
            is_part = name_words(name).rpartition(" ")[2] in ("year", "month", "day", "date")
            is_part = is_part and not vocabulary.is_known_measure(name) and " per " not in name_words(name)
            result.derive(name, f"Round({_to_number(name)})" if is_part else _to_number(name))
        _flatten(result, fields)
    result.take_sample(queries)
    steps = len(result.steps)
    for name in result.sample.column_names:
        _convert_dates(result, name)
    if len(result.steps) == steps and not any(map(is_time, result.sample.schema.types)):
        _combine_date_parts(result)
    if len(result.steps) > steps:
        result.take_sample(queries)
    return result


def _number_texts(table: TidyTable, queries: Queries) -> list[str]:
    """Return the columns of numbers that are stored as text. Any other value in them has no digit, as `?` has none."""
    found = table.table.ambiguities
    names = [name for name in table.table.schema.names if name in found and not found[name].is_unusable]
    keys = [name for name in names if vocabulary.is_key(name) and name not in vocabulary.YEAR]
    names = [name for name in names if name not in (*table.table.private, *keys)][:_MAX_COLUMNS]
    if not names:
        return []
    lost = (f'{_to_number(name)} == null and Matches({column_reference(name)}, r"\\d")' for name in names)
    counts = ", ".join(f"c{position} = Count(where = {condition})" for position, condition in enumerate(lost))
    [row] = queries.records(f"{table.definition()}\nrows |> Group({counts})")
    return [name for name, count in zip(names, row, strict=True) if not count]


def _to_number(name: str) -> str:
    return f"ToNumber({column_reference(name)}, otherwise = null)"


def _flatten(table: TidyTable, fields: Sequence[pa.Field]) -> None:
    """Give each nested field a column, named after the field alone where that is clear."""
    paths = [path for each in fields for path in _leaves(each, ()) if len(path) > 1][:_MAX_COLUMNS]
    leaves = [path[-1].lower() for path in paths]
    for path in paths:
        if ".".join(path) in table.table.ambiguities:
            continue
        is_clear = leaves.count(path[-1].lower()) == 1 and table.unused_name(path[-1]) == path[-1]
        needs_parent = not is_clear or name_words(path[-1]) in _VAGUE_FIELDS
        name = table.unused_name("_".join(path[-2:])) if needs_parent else path[-1]
        table.derive(name, "".join(map(column_reference, path)))


def _leaves(field_: pa.Field, parents: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    path = (*parents, field_.name)
    if not pa.types.is_nested(field_.type):
        yield path
    elif pa.types.is_struct(field_.type) and len(parents) < _MAX_DEPTH:
        for inner in field_.type:
            yield from _leaves(inner, path)


def _unpivot(table: TidyTable, typed: Sequence[str], number_texts: Sequence[str]) -> bool:
    """Turn a column of numbers for each year, month or day into a row for each. Return whether there are such."""
    numbers = [name for name in table.columns if name in typed or name in number_texts]
    headings = [name for name in numbers if periods.is_period(name)]
    format_ = periods.period_format(headings) if len(headings) >= _MIN_PERIOD_COLUMNS else None
    months = [name for name in numbers if periods.month_code([name]) in ("%b", "%B")]
    years = [name for name in table.columns if name in vocabulary.YEAR]
    if format_:
        period = table.unused_name(format_.unit)
        conversion = format_.conversion(column_reference(period))
    elif len(months) == 12 and years and (code := periods.month_code(months)):
        headings, period = months, table.unused_name("month")
        conversion = _date_from_parts({"%Y": years[0], code: period})
    else:
        return False
    texts = [name for name in headings if name in number_texts]
    # The columns must have one type.
    if 0 < len(texts) < len(headings):
        table.steps.append(
            Step(call("Derive", *(f"{column_reference(name)[1:]} = {_to_number(name)}" for name in texts)))
        )
    table.value_column, table.row_column = value, row = table.unused_name("value"), table.unused_name("row")
    kept = [name for name in table.table.schema.names if name not in headings]
    unpivot = call(
        "Unpivot",
        keep=list_of(map(column_reference, kept)),
        name=text_literal(period),
        value=None if value == "value" else text_literal(value),
    )
    table.steps.append(Step(unpivot))
    # The other numbers would repeat in each period's row.
    table.columns = [name for name in table.columns if name not in (*numbers, *years)] + [value]
    table.steps.append(Step(f"Derive({row} = RowNumber(per = {column_reference(period)}))", (row,)))
    table.derive(period, conversion)
    if texts == headings:
        table.derive(value, _to_number(value))
    table.steps.append(Step(f"Where({column_reference(value)} != null)"))
    return True


def _convert_dates(table: TidyTable, name: str) -> None:
    """Convert a column whose name and values show dates. Whole years stay numbers."""
    names = (vocabulary.TIME, vocabulary.YEAR, vocabulary.MONTH, vocabulary.QUARTER)
    column, type_ = column_reference(name), table.sample[name].type
    is_first_text = name == table.columns[0] and is_text(type_) and not vocabulary.is_key(name)
    if not (is_first_text or any(name in words for words in names)) or not (texts := table.texts(name)):
        return
    if format_ := periods.period_format(texts):
        if format_.unit != "year":
            table.derive(name, format_.conversion(column))
        elif is_text(type_):
            table.derive(name, f'Part({format_.conversion(column)}, "year")')
    elif is_text(type_) and (format_ := periods.finest_format(texts)):
        table.steps.append(Step(f'Where(Matches({column}, r"^(?:{format_.pattern})$"))'))
        table.derive(name, format_.conversion(column))
    elif is_whole(type_):
        low, high = (each.as_py() for each in pc.min_max(table.sample[name]).values())
        for per_second in (1, 1000):
            if _EPOCH_SECONDS[0] * per_second <= low and high < _EPOCH_SECONDS[1] * per_second:
                table.derive(name, f"@1970-01-01T00:00:00Z + Floor({column} / {60 * per_second:_}) * 1min")


def _combine_date_parts(table: TidyTable) -> None:
    """Make one date of the columns for its year, its month or quarter, and its day."""

    def find(words: vocabulary.Words, pattern: str) -> str | None:
        named = (name for name in table.sample.column_names if name in words and table.texts(name))
        return next((name for name in named if all(re.fullmatch(pattern, text) for text in table.texts(name))), None)

    year, month = find(vocabulary.YEAR, r"[12]\d{3}"), find(vocabulary.MONTH, r"\w{1,9}")
    date = table.unused_name("date")
    if year and month and (code := periods.month_code(table.texts(month))):
        day = find(vocabulary.DAY, r"[0-3]?\d")
        parts = {"%Y": year, code: month, **({"%d": day} if day else {})}
        table.derive(date, _date_from_parts(parts))
        used = list(parts.values())
    elif year and (quarter := find(vocabulary.QUARTER, r"Q?[1-4]")):
        number = column_reference(quarter)
        number = number if is_whole(table.sample[quarter].type) else f'ToNumber(Replace({number}, "Q", ""))'
        table.derive(date, f'Quarter(ToDate({column_reference(year)}, "%Y") + ({number} - 1) * 3mo)')
        used = [year, quarter]
    else:
        return
    table.columns = [date, *(name for name in table.columns if name not in (*used, date))]


def _date_from_parts(parts: dict[str, str]) -> str:
    """Return the date whose parts are in these columns, by their `strftime` codes. A missing part gives null."""
    text = "-".join(f"{{{column_reference(name)}}}" for name in parts.values())
    date = f'ToDate("{text}", "{"-".join(parts)}", otherwise = null)'
    return date if "%d" in parts else f"Month({date})"
