"""A large table is printed just as a small one is."""

import csv
import io
import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dmgen.cli import in_bulk, printing

TEXTS = ["", "a", "=", "=1+1", "-2", "\tx", "\r\n", "a\rb", "@\n", 'say "hi"', "a,b", "\\", "\0\x1f\x7f", "東京 \u2028"]
FLOATS = [0.0, -0.0, 1e-4, 9.9999999999995e-5, 0.99999999999951, 1000.0, 9999999999.999, 1e15, 1e16, float("inf")]
DAYS = [date(1, 1, 1), date(999, 2, 3), date(2017, 7, 4), date(9999, 12, 31)]


def table(random, size=3000):
    def moment():
        start = datetime(*random.choice([(1850, 1, 1), (2017, 3, 10), (2017, 11, 3), (2050, 7, 1)]), tzinfo=UTC)
        return start + timedelta(seconds=random.randrange(400_000), microseconds=random.choice([0, 0, 500, 120_000]))

    def number():
        nearly_half = float(f"{random.randrange(10**11, 10**12)}5e{random.randint(-18, -1)}")
        return random.choice([nearly_half, random.uniform(-1, 1) * 10 ** random.randint(-7, 13), random.choice(FLOATS)])

    makers = {
        "=text": lambda: random.choice(TEXTS),
        'a "float", %s': number,
        "int": lambda: random.randrange(-(2**63), 2**63),
        "wide": lambda: Decimal(random.randrange(-(10**30), 10**30)),
        "decimal": lambda: Decimal(random.randrange(-99, 99) * 10 ** random.randint(0, 12)).scaleb(-9),
        "bool": lambda: random.random() < 0.5,
        "day": lambda: random.choice(DAYS),
        "time": moment,
        "took": lambda: timedelta(seconds=random.randrange(10**6)),
        "list": lambda: random.sample(TEXTS, 2),
        "nothing": lambda: None,
    }
    return pa.table(
        {name: [make() if random.random() < 0.9 else None for _ in range(size)] for name, make in makers.items()}
    )


@pytest.mark.parametrize("zone", ["UTC", "America/St_Johns"])
@pytest.mark.parametrize("columns", ["", ':"=text"'])
def test_both_ways_give_the_same_text(project, monkeypatch, zone, columns):
    rows = table(Random(zone))
    pq.write_table(rows, project.write("sources/S/t.parquet", b""))
    project.write("dmgen.toml", f'timezone = "{zone}"')
    monkeypatch.setattr(in_bulk, "_BATCH_BYTES", 20_000)
    for form, read in (("csv", lambda text: list(csv.DictReader(io.StringIO(text, newline="")))), ("json", json.loads)):
        printed = []
        for many in (1, 10**9):
            monkeypatch.setattr(printing, "_MANY_CELLS", many)
            printed.append(project.run("query", "--format", form, f'Table("S.t"){columns}').out)
        assert printed[0].split("\n") == printed[1].split("\n")
        assert len(read(printed[0])) == len(rows)
