"""Checks the Python formatter, the SQL formatter and the CSV writer against format_cases.json.

tests/scripts/ checks the page script against the same file. Each case has these keys:

- `expression`, `format` and `locale`: what the author writes.
- `value` and `column`: how the page receives them.
- `display`: what a viewer sees, and what `Format` gives.
- `plain`: the value in a URL.
- `text`: what `ToText` and the console give.
- `csv`: the cell in a CSV file with more than one column.
"""

import json
from decimal import Decimal
from pathlib import Path

import pytest

from dmgen.cli import printing
from dmgen.plan.number_format import parse_number_format
from dmgen.plan.types import Field, Type
from dmgen.plan.value_format import display_formatter, plain_text
from dmgen.views.columns import describe_column
from dmgen.views.locales import load_locale

TABLE = json.loads(Path(__file__).with_name("format_cases.json").read_text(encoding="utf-8"))
CASES, LOCALES = TABLE["cases"], TABLE["locales"]
# One row, with a column for each case.
ROW = (
    'Table("Vega.cars") |> Take(1) |> Select('
    + ", ".join(f"c{at} = {case['expression']}" for at, case in enumerate(CASES))
    + ")"
)


@pytest.fixture(autouse=True)
def timezone(project):
    project.write("dmgen.toml", f'timezone = "{TABLE["timezone"]}"')


def test_the_locales_and_columns_are_those_that_a_build_publishes():
    assert {name: load_locale(name) for name in LOCALES} == LOCALES
    for case in CASES:
        column, format_ = case["column"], case["format"]
        grain = None if column.get("grain") == "instant" else column.get("grain")
        if format_ and "number" in column:
            format_ = parse_number_format(format_, LOCALES[case["locale"]]["currency"])
        field = Field("a", Type(column["kind"], grain, column.get("scale", 0)))
        assert describe_column(field, format_=format_) == column


def test_display_and_plain_text_in_python():
    for case in CASES:
        value, column = case["value"], case["column"]
        assert display_formatter(column, LOCALES[case["locale"]])(value) == case["display"]
        assert value is None or plain_text(value, column) == case["plain"]


@pytest.mark.parametrize("locale", sorted({case["locale"] for case in CASES if case["format"]}))
def test_format_in_sql(project, locale):
    project.write("dmgen.toml", f'locale = "{locale}"')
    cases = [case for case in CASES if case["locale"] == locale and case["format"]]
    calls = [f"Format({case['expression']}, {json.dumps(case['format'])})" for case in cases]
    assert project.query(f"[{', '.join(calls)}]") == [case["display"] for case in cases]


def test_text_in_sql(project):
    calls = [f'ToText({case["expression"]}) ?? ""' for case in CASES]
    assert project.query(f"[{', '.join(calls)}]") == [case["text"] for case in CASES]


def test_text_in_python(project):
    # The console writes null as "null", and escapes control characters.
    cases = [case for case in CASES if case["value"] is not None and case["text"].isprintable()]
    printed = project.run("query", "--", "\n".join(f"print {case['expression']}" for case in cases))
    assert printed.out.splitlines() == [case["text"] for case in cases]


@pytest.mark.parametrize("program", [ROW, f"if true {{ print {ROW} }}"], ids=["from Arrow", "from Python values"])
def test_csv(project, program):
    _, _, line = project.run("query", "--format", "csv", program).out.partition("\n")
    assert line == ",".join(case["csv"] for case in CASES) + "\n"


@pytest.mark.parametrize("min_cells", [1, 10**9], ids=["in SQL", "in Python"])
def test_json(project, monkeypatch, min_cells):
    monkeypatch.setattr(printing, "_MIN_CELLS_FOR_DUCKDB", min_cells)
    [row] = project.query(ROW, exact=True)
    # A page receives a number that JavaScript would round as a string.
    expected = [
        Decimal(str(case["value"])) if case["value"] and "number" in case["column"] else case["value"] for case in CASES
    ]
    assert list(row.values()) == expected
