"""What each column of a table is good for on a first dashboard."""

from __future__ import annotations

import re
from datetime import timedelta
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dmgen.catalog.table import LoadedTable
from dmgen.formats.arrays import to_ints

# So many rows, from all over the table, are enough to choose charts by.
_SAMPLE_ROWS = 200_000
_FEW = 24
# Numbers that name something or place it, as in `ReportsTo` and `supply_class`.
_KEY = re.compile(
    r"(?:^| )(?:id|uid|key|code|zip|fips|no|number|index|column \d+|lat|latitude|lon|lng|longitude"
    r"|to|by|parent|category|class|type|status)$"
)
# Amounts that add up, the most telling first, unless they are for each of something.
_ADDS_UP = ("revenue|sales", "total", "amount|profit|spend", "cost", r"quantity|qty|units|\bcount\b|bytes|visits|views")
_RATE = re.compile(r"\b(?:unit|per|avg|average|mean|median|rate|ratio|percent|pct|margin)\b")
_PERSONAL = re.compile(r"mail|phone|fax|address|password|secret|token|\bssn\b|\biban\b|\bip\b|birth")
# The grain for a span of up to so many days.
_GRAINS = ((3, "Hour"), (120, "Day"), (550, "Week"), (4400, "Month"), (float("inf"), "Year"))


class Roles(NamedTuple):
    rows: int
    # A date column and the function that cuts it into periods, or a column of years and "".
    time: tuple[str, str] | None
    # Columns with a few values each, and columns with many that still repeat.
    categories: list[str]
    names: list[str]
    # Columns of text that tell each row from the others.
    labels: list[str]
    # Columns of amounts, each with "Sum" or "Mean".
    measures: dict[str, str]
    # What a grid may show. Columns that look personal are left for the author to add.
    shown: list[str]

    @property
    def interest(self) -> tuple[int, int]:
        """How many kinds of chart the table allows, and then how large it is."""
        return sum(map(bool, (self.time, self.categories or self.names, self.measures))), self.rows


def words(name: str) -> str:
    """`unitPrice` and `unit_price` as `unit price`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def roles_of(table: LoadedTable) -> Roles:
    rows, sample = _sample(table)
    roles = Roles(rows, None, [], [], [], {}, [])
    times = []
    for name, column in zip(table.schema.names, sample.columns, strict=True):
        kind, doubt = column.type, table.doubts.get(name)
        if (doubt and doubt.ambiguous) or pa.types.is_nested(kind) or _PERSONAL.search(words(name)):
            continue
        roles.shown.append(name)
        values = column.drop_null().combine_chunks()
        if not len(values) or doubt:
            continue
        distinct = len(values.unique())
        is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
        if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
            times += [(len(values), (name, _grain(values)))] * (distinct > 1)
        elif pa.types.is_integer(kind) and words(name) in ("year", "yr", "season"):
            times += [(0, (name, ""))] * (1 < distinct < 2000)
        elif is_number:
            if distinct > 1 and not _KEY.search(words(name)):
                roles.measures[name] = "Sum" if _rank(name) < len(_ADDS_UP) else "Mean"
        elif distinct > 1 and len(str(values[0])) < 80:
            if distinct <= len(values) * 0.8:
                (roles.categories if distinct <= _FEW else roles.names).append(name)
            elif distinct == rows and not _KEY.search(words(name)):
                roles.labels.append(name)
    measures = dict(sorted(roles.measures.items(), key=lambda measure: _rank(measure[0])))
    return roles._replace(time=max(times, key=lambda time: time[0])[1] if times else None, measures=measures)


def _rank(measure: str) -> int:
    """Its place in _ADDS_UP, or one past them all."""
    name = words(measure)
    fitting = (at for at, pattern in enumerate(_ADDS_UP) if re.search(pattern, name) and not _RATE.search(name))
    return next(fitting, len(_ADDS_UP))


def _sample(table: LoadedTable) -> tuple[int, pa.Table]:
    sizes = [pq.read_metadata(path) for path in table.data]
    groups = [
        (path, index) for path, size in zip(table.data, sizes, strict=True) for index in range(size.num_row_groups)
    ]
    rows = sum(size.num_rows for size in sizes)
    picked = dict.fromkeys([*groups[:: max(1, rows // _SAMPLE_ROWS)], *groups[-1:]])
    batches = [
        batch
        for path, index in picked
        for batch in pq.ParquetFile(path).read_row_group(index).slice(0, _SAMPLE_ROWS).to_batches()
    ]
    sample = pa.Table.from_batches(batches, None if batches else table.schema)
    plain = [
        column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column for column in sample
    ]
    return rows, pa.Table.from_arrays(plain, names=sample.column_names)


def _grain(values: pa.Array) -> str:
    """One that gives a readable number of points, and is no finer than the dates are."""
    moments = to_ints(pc.unique(values).cast(pa.timestamp("us"), safe=False))
    days = timedelta(microseconds=int(moments.max() - moments.min())) / timedelta(days=1)
    gap = days / max(1, len(moments) - 1)
    finest = 4 if gap > 300 else 3 if gap > 25 else 2 if gap > 6 else 1 if gap >= 1 else 0
    return next(name for limit, name in _GRAINS[finest:] if days <= limit)
