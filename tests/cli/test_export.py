"""`dmgen query` writes CSV and large JSON with DuckDB. These tests compare that with what Python writes."""

import csv
import io
import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dmgen.cli import printing
from dmgen.engines.duckdb import export
from dmgen.plan.types import DATE, DURATION, Field, list_of

TEXTS = ["", "a", "=", "=1+1", "-2", "\tx", "\r\n", "a\rb", "@\n", 'say "hi"', "a,b", "\\", "\0\x1f\x7f", "東京 \u2028"]
FLOATS = [0.0, -0.0, 1e-4, 9.9999999999995e-5, 0.99999999999951, 1000.0, 9999999999.999, 1e15, 1e16, float("inf")]
DAYS = [date(1, 1, 1), date(999, 2, 3), date(2017, 7, 4), date(9999, 12, 31)]
ONE_ROW = 'Table("Vega.cars") |> Take(1)'


def random_table(random, size=3000):
    def timestamp():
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
        "time": timestamp,
        "took": lambda: timedelta(seconds=random.randrange(-(10**6), 10**6)),
        "list": lambda: random.sample(TEXTS, 2),
        "row": lambda: {"a": number(), "A": [timestamp(), None], '"': random.choice(DAYS)},
        "nothing": lambda: None,
    }
    return pa.table(
        {name: [make() if random.random() < 0.9 else None for _ in range(size)] for name, make in makers.items()}
    )


def expected_cell(value):
    """Return the CSV cell for a value of the JSON output, whose numbers are Decimals."""
    if isinstance(value, str):
        is_formula = len(value) > 1 and value[0] in "=+-@\t\r" and not value.startswith("-P")
        return f"'{value}" if is_formula else value
    return "" if value is None else value


@pytest.mark.slow
@pytest.mark.parametrize("zone", ["UTC", "America/St_Johns"])
@pytest.mark.parametrize("columns", ["", ':"=text"'])
def test_duckdb_writes_the_values_that_python_does(project, monkeypatch, zone, columns):
    table = random_table(Random(zone))
    pq.write_table(table, project.write("sources/S/t.parquet", b""))
    project.write("dmgen.toml", f'timezone = "{zone}"')
    monkeypatch.setattr(export, "_BATCH_ROWS", 100)

    def output(format_, min_cells):
        monkeypatch.setattr(printing, "_MIN_CELLS_FOR_DUCKDB", min_cells)
        result = project.run("query", "--format", format_, f'Table("S.t"){columns}')
        assert result.status == 0, result.err
        return result.out

    in_python = output("json", 10**9)
    # DuckDB writes the hexadecimal digits of an escape in upper case.
    assert output("json", 1).replace("\\u001F", "\\u001f").split("\n") == in_python.split("\n")

    # A print inside an `if` reaches the CSV writer as Python values.
    in_branch = project.run("query", "--format", "csv", f'if true {{ print Take(Table("S.t"){columns}, 200) }}')
    assert in_branch.out and output("csv", 1).startswith(in_branch.out)

    rows = json.loads(in_python, parse_float=Decimal)
    header, *lines = csv.reader(io.StringIO(output("csv", 1), newline=""))
    assert (header, len(rows)) == (list(map(expected_cell, rows[0])), len(table))
    for line, row in zip(lines, rows, strict=True):
        for cell, expected in zip(line, map(expected_cell, row.values()), strict=True):
            assert (cell if isinstance(expected, str) else json.loads(cell, parse_float=Decimal)) == expected


@pytest.mark.parametrize("format_", ["csv", "json"])
def test_a_date_past_the_year_9999_is_an_error(project, monkeypatch, format_):
    monkeypatch.setattr(printing, "_MIN_CELLS_FOR_DUCKDB", 1)
    result = project.run("query", "--format", format_, f"{ONE_ROW} |> Select(due = @9999-12-31 + 2d)")
    assert (result.status, result.out) == (1, "")
    assert "`due` holds a date outside the years 1 to 9999." in result.err


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("null", 'value\n""\n'),
        ("-2", "value\n-2\n"),
        (f"{ONE_ROW} |> Select(a = 1, b = 2) |> Take(0)", "a,b\n"),
        (f"if true {{ print {ONE_ROW} |> Select(a = 1, b = 2) |> Take(0) }}", "a,b\n"),
    ],
)
def test_csv_of_a_scalar_and_of_no_rows(project, program, expected):
    assert project.run("query", "--format", "csv", program).out == expected


def test_a_column_of_nulls_may_have_any_arrow_type():
    fields = [Field("took", DURATION), Field("days", list_of(DATE))]
    export.write_csv(pa.table([pa.nulls(2), pa.nulls(2, pa.int32())], ["a", "b"]), fields, "UTC", out := io.StringIO())
    assert out.getvalue() == "took,days\n,\n,\n"


def test_the_list_of_tables_as_csv(project):
    assert '\nVega.cars,406,"Name (text), ' in project.run("tables", "--format", "csv").out
