"""Synthetic tables whose values are hard to get right, and the inputs that filter them."""

import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq

# The kind of each column of `t`. Floats of the kind "float" add up without rounding, so their ties are certain.
COLUMNS = {
    "id": "int",
    "g": "text",
    "h": "text",
    "i": "int",
    "k": "int",
    "big": "big",
    "huge": "big",
    "m": "decimal",
    "f": "float",
    "cancels": "rough",
    "wild": "rough",
    "b": "bool",
    "d": "date",
    "ts": "time",
    "tags": "list",
    "place": "row",
}
INPUTS = """
input one = Dropdown(t:g)
input some = MultiSelect(t:h)
input numbers = MultiSelect(t:i)
input flag = Dropdown(t:b)
input listed = Dropdown(["b", "a", "nowhere"])
input when = DateRange(t:d, step = "day")
input weeks = DateRange(t:d, step = "week")
input days = DateRange(t:ts, step = "day")
input months = DateRange(t:ts, step = "month")
input recent = DateRange(t:d, presets = [7d, 1mo])
input lately = DateRange(t:ts, presets = [36h, 6mo])
input amounts = Range(t:m, step = 25)
input sizes = Range(t:f, step = 2.5)
input least = Choice([0, 2, 5])
input word = Choice(t:h)
input measure = Choice(["i", "k"])
input on = Toggle()
input within = Dropdown(Where(t, :g in one):h)
input inner = Choice(Where(t, :h in some):i)
input seen = MultiSelect(Where(t, :d in when):g)
input levels = Range(Where(t, :d in when):i, step = 2)
"""
# Europe/Berlin's clocks went back and forward at these times.
_CLOCK_CHANGES = [datetime(2023, 10, 29, 1, tzinfo=UTC), datetime(2024, 3, 31, 1, tzinfo=UTC)]
# U+FF5E sorts before U+1F600 by code point, but after it in UTF-16.
_TEXTS = ["a", "b", "B", "", " a,b ", "é", "ß", "\uff5e", "\U0001f600", "a\U0001f600"]
_TYPES = {
    **dict.fromkeys(("id", "i", "k", "big"), pa.int64()),
    **dict.fromkeys(("f", "cancels", "wild"), pa.float64()),
    **dict.fromkeys(("g", "h"), pa.string()),
    "huge": pa.decimal128(38, 0),
    "m": pa.decimal128(12, 2),
    "b": pa.bool_(),
    "d": pa.date32(),
    "ts": pa.timestamp("us", "UTC"),
    "tags": pa.list_(pa.string()),
    "place": pa.struct([("x", pa.int64()), ("name", pa.string())]),
}


def write_tables(project, seed, rows):
    """Write `t` with this many rows, `empty` with none, and `names`, which has one row for some values of `t:g`."""
    random = Random(seed)
    schema = pa.schema([(name, _TYPES[name]) for name in COLUMNS])
    names = {"g": [*_TEXTS[::2], "unused", None], "label": list("xyzxyzx"), "weight": [3, 1, None, 2, 2, 5, 8]}
    tables = {
        "t": pa.Table.from_pylist([_random_row(random, number, rows) for number in range(rows)], schema),
        "empty": schema.empty_table(),
        "names": pa.table(names),
    }
    project.write("dmgen.toml", 'timezone = "Europe/Berlin"')
    for name, table in tables.items():
        pq.write_table(table, project.write(f"sources/Synthetic/{name}.parquet", b""))
    return "".join(f'{name} = Table("Synthetic.{name}")\n' for name in tables) + INPUTS


def _random_row(random, number, rows):
    pick = random.choice
    minutes = pick([30 * random.randint(-6, 6), 30 * random.randint(-100, 100), 1440 * random.randint(-40, 40)])
    row = {
        "g": pick(_TEXTS),
        "h": pick(["a", "b", "c", "12"]),
        "i": random.randint(-3, 6),
        "k": random.randint(0, rows // 4),
        "big": pick([2**53 - 3, 2**62, -(2**62), 0]) + random.randint(0, 6),
        "huge": Decimal(pick([2**63 - 2, -(10**24), 0]) + random.randint(0, 4)),
        "m": Decimal(pick([random.randint(-5_000, 20_000), 50 * random.randint(-3, 3)])).scaleb(-2),
        "f": random.randint(-40, 80) / 8,
        "cancels": pick([1, -1]) * pick([0.1, 1e9 + 0.3, 1234.56]),
        "wild": pick([math.inf, -math.inf]) if random.random() < 0.03 else pick([-0.0, 1e-7, 2.5, 1e21, 1 / 3]),
        "b": random.random() < 0.5,
        "d": date(1969, 11, 20) + timedelta(days=random.randint(0, 105)),
        "ts": pick(_CLOCK_CHANGES) + timedelta(minutes=minutes, microseconds=pick([0, 0, 0, 1500])),
        "tags": [pick(["a", "b", "\U0001f600", None]) for _ in range(random.randint(0, 3))],
        "place": {"x": pick([1, 2, None]), "name": pick(["p", "q"])},
    }
    return {"id": number} | {name: None if random.random() < 0.1 else value for name, value in row.items()}
