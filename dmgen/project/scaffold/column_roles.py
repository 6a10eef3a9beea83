"""Guesses the role of each column in a starter dashboard: time, category, measure or person."""

from __future__ import annotations

import re
from datetime import timedelta
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dmgen.catalog.table import LoadedTable
from dmgen.formats.arrays import to_ints

# This many rows, from all over the table, are enough for choosing charts.
_SAMPLE_ROWS = 200_000
_FEW_VALUES = 24
_MAX_CATEGORY_VALUES = 60
# Names of numeric columns that are identifiers or coordinates, such as `ReportsTo` and `supply_class`.
_KEY_NAME = re.compile(
    r"(?:^| )(?:id|uid|key|code|zip|fips|no|number|index|column \d+|lat|latitude|lon|lng|longitude"
    r"|to|by|parent|category|class|type|status|phone|fax|ssn)$"
)
# Strings that identify someone or something, by their column's name or by their form: an email or IP address, a long
# number, a token. They are never categories, however often they repeat.
_IDENTIFIER_NAME = re.compile(r"(?:^| )(?:id|uu?id|key|token|password|hash)$")
_IDENTIFIER = re.compile(r"\S@\S|\d+\.\d+\.\d+\.\d|(?:\d\D{0,2}){9}|^(?=.*\d)[\w:+/=-]{16,}$", re.ASCII)
# Names of columns that identify people, such as `patient`, `Customer Name`, `emp_no` and `created_by`.
_PERSON_COLUMN = re.compile(
    r"(?:(?:^| )(?:person|people|who|emp|employee|staff|worker|patient|student|pupil|member|customer|client|buyer|donor"
    r"|tenant|guest|applicant|candidate|participant|respondent|resident|user|login|contact|author|owner|manager"
    r"|supervisor|assignee|assigned(?: to)?|reporter|reviewer|agent|rep|representative|sales(?:person|man|woman)|doctor"
    r"|physician|nurse|teacher|driver|technician|\w+ed by)(?: ?(?:name|id|no|number|code))?"
    r"|^(?:(?:first|last|full|sur) ?)?name|e ?mail)$"
)
_FULL_NAME = re.compile(r"[^\W\d_][\w'.-]*,?(?: [^\W\d_][\w'.-]*){1,3}")
# Columns whose values may look like full names, as San Diego does.
_THING_COLUMN = re.compile(r"\b(?:city|town|state|country|region|location|store|product|model|brand|company|team)\b")
# A column with fewer people probably lists those in charge, such as managers, and not the subjects of the rows.
_MIN_SUBJECTS = 8
# Names of amounts that can be summed, the most informative first. A match of `_RATE_NAME` overrides them.
_SUMMED = ("revenue|sales", "total", "amount|profit|spend", "cost", r"quantity|qty|units|\bcount\b|bytes|visits|views")
_RATE_NAME = re.compile(r"\b(?:unit|per|avg|average|mean|median|rate|ratio|percent|pct|margin)\b")
# The time grain for a span of up to this many days.
_GRAINS = ((3, "Hour"), (120, "Day"), (550, "Week"), (4400, "Month"), (float("inf"), "Year"))


class ColumnRoles(NamedTuple):
    rows: int
    # Date columns with the function that truncates them to periods, and columns of years with "".
    times: list[tuple[str, str]]
    # Columns whose values repeat, starting with those that have few values.
    categories: list[str]
    # Numeric columns with their aggregate, "Sum" or "Mean", and the range that holds nearly all of their values.
    measures: dict[str, str]
    typical_ranges: dict[str, tuple[float, float]]
    # The column of the people that the rows are about, if each may have several rows.
    person: str | None

    @property
    def interest(self) -> tuple[int, int]:
        """A sort key: how many kinds of chart the table allows, and then its size."""
        return sum(map(bool, (self.times, self.categories, self.measures))), self.rows


def name_words(name: str) -> str:
    """Split a name into lower-case words, so that `unitPrice` and `unit_price` both become `unit price`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def title_of(name: str) -> str:
    return name_words(name).capitalize() or name


def infer_roles(table: LoadedTable) -> ColumnRoles:
    rows, sample = _sample(table)
    times, categories, measures, typical = {}, {}, {}, {}
    people, repeating = [], {}
    for name, column in zip(table.schema.names, sample.columns, strict=True):
        type_ = column.type
        if name in table.ambiguities or name in table.private or pa.types.is_nested(type_):
            continue
        values = column.drop_null().combine_chunks()
        if not len(values) or (distinct := len(values.unique())) < 2:
            continue
        if distinct < len(values):
            repeating[name] = distinct
        if _holds_people(name, values):
            people.append(name)
        elif pa.types.is_date(type_) or pa.types.is_timestamp(type_):
            times[name, _grain(values)] = len(values)
        elif pa.types.is_integer(type_) and name_words(name) in ("year", "yr", "season"):
            if distinct < 2000:
                times[name, ""] = 0
        elif pa.types.is_integer(type_) or pa.types.is_floating(type_) or pa.types.is_decimal(type_):
            if not _KEY_NAME.search(name_words(name)):
                measures[name] = "Sum" if _additive_rank(name) < len(_SUMMED) else "Mean"
                low, high = pc.quantile(values.cast(pa.float64(), safe=False), [0.02, 0.98]).to_pylist()
                typical[name] = low or 0, high or 0
        elif _is_category(name, values, distinct):
            categories[name] = distinct > _FEW_VALUES
    measures = dict(sorted(measures.items(), key=lambda measure: _additive_rank(measure[0])))
    main = next(iter(measures), None)
    varied = [name for name in categories if not _determines(sample, name, main)]
    best_times = sorted(times, key=times.__getitem__, reverse=True)[:3]
    charted = {*measures, *(name for name, _ in times)}
    many = [name for name in repeating if repeating[name] >= _MIN_SUBJECTS]
    # A column that determines the main measure identifies its subject, as an employee number does in a payroll.
    keys = (name for name in repeating if name in people or (name in many and name not in charted))
    subjects = [name for name in many if name in people] or [name for name in keys if _determines(sample, name, main)]
    person = max(subjects, key=repeating.__getitem__, default=None)
    return ColumnRoles(rows, best_times, sorted(varied, key=categories.__getitem__), measures, typical, person)


def _holds_people(name: str, values: pa.Array) -> bool:
    """Return whether the column's name suggests people, or its values look like full names and not common words."""
    name_matches = bool(_PERSON_COLUMN.search(name_words(name)))
    if not isinstance(values[0].as_py(), str):
        return name_matches and bool(_KEY_NAME.search(name_words(name)))
    if name_matches:
        return True
    texts = values.unique()[:_MAX_CATEGORY_VALUES].to_pylist()
    name_shaped = filter(_FULL_NAME.fullmatch, texts)
    names = [text for text in name_shaped if text[0].isupper() and text.split()[-1][0].isupper()]
    if len(names) < 0.8 * len(texts) or _THING_COLUMN.search(name_words(name)):
        return False
    from textblob.en import lexicon  # noqa: PLC0415 (slow to load, and few columns get this far)

    return 2 * sum(lexicon.get(name_words(text).split()[0], "NNP") == "NNP" for text in names) >= len(names)


def _determines(sample: pa.Table, category: str, measure: str | None) -> bool:
    """Return whether each group has one value of the measure, like a person's salary, which its mean would reveal."""
    if measure is None:
        return False
    pairs = pa.table([sample[category], sample[measure]], names=["key", "value"]).group_by(["key", "value"])
    return len(pairs.aggregate([])) == len(sample[category].unique())


def _is_category(name: str, values: pa.Array, distinct: int) -> bool:
    """Return whether a column can be a category. Many values with few rows each probably identify people or things."""
    if distinct > _MAX_CATEGORY_VALUES or distinct**2 > 3 * len(values) or _IDENTIFIER_NAME.search(name_words(name)):
        return False
    texts = [str(value) for value in values.unique().to_pylist()]
    return max(map(len, texts)) < 80 and 2 * sum(bool(_IDENTIFIER.search(text)) for text in texts) < len(texts)


def _additive_rank(measure: str) -> int:
    """Return the index of the first pattern in `_SUMMED` that the name matches, or their number if none does."""
    name = name_words(measure)
    matches = (index for index, pattern in enumerate(_SUMMED) if re.search(pattern, name))
    return len(_SUMMED) if _RATE_NAME.search(name) else next(matches, len(_SUMMED))


def _sample(table: LoadedTable) -> tuple[int, pa.Table]:
    """Return the table's number of rows, and a sample of its row groups."""
    files = [(path, pq.read_metadata(path)) for path in table.data]
    groups = [(path, index) for path, metadata in files for index in range(metadata.num_row_groups)]
    rows = sum(metadata.num_rows for _, metadata in files)
    picked = dict.fromkeys([*groups[:: max(1, rows // _SAMPLE_ROWS)], *groups[-1:]])
    parts = (pq.ParquetFile(path).read_row_group(index).slice(0, _SAMPLE_ROWS) for path, index in picked)
    batches = [batch for part in parts for batch in part.to_batches()]
    sample = pa.Table.from_batches(batches, None if batches else table.schema)
    plain = [each.cast(each.type.value_type) if pa.types.is_dictionary(each.type) else each for each in sample]
    return rows, pa.Table.from_arrays(plain, names=sample.column_names)


def _grain(values: pa.Array) -> str:
    """Return a time grain that gives a readable number of points, and is no finer than the dates themselves."""
    timestamps = to_ints(pc.unique(values).cast(pa.timestamp("us"), safe=False))
    days = timedelta(microseconds=int(timestamps.max() - timestamps.min())) / timedelta(days=1)
    gap = days / max(1, len(timestamps) - 1)
    finest = 4 if gap > 300 else 3 if gap > 25 else 2 if gap > 6 else 1 if gap >= 1 else 0
    return next(name for limit, name in _GRAINS[finest:] if days <= limit)
