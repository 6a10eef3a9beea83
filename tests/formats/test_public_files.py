"""Public test files, checked against the expected results that come with them."""

import json
from datetime import date
from decimal import Decimal

import pytest
from support.source_files import PUBLIC_DATA, arrow, needs_public_data, rows

pytestmark = needs_public_data

SPECTRUM = "comma_in_quotes empty empty_crlf escaped_quotes json newlines newlines_crlf quotes_and_newlines simple utf8"


def expected(folder, name):
    return json.loads((PUBLIC_DATA / folder / "expected.json").read_text(encoding="utf-8"))[name]


def add(sources, folder, name):
    sources.write(f"t.{name.rpartition('.')[2]}", (PUBLIC_DATA / folder / name).read_bytes())


@pytest.mark.parametrize("name", [*SPECTRUM.split(), "simple_crlf"])
def test_csv_spectrum(sources, name):
    add(sources, "csv-spectrum/csvs", f"{name}.csv")
    found = [{key: str(value or "") for key, value in row.items()} for row in arrow(sources.load()).to_pylist()]
    assert found == json.loads((PUBLIC_DATA / "csv-spectrum/json" / f"{name}.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", ["mexico_budget_cp1252.csv", "nhs_utf16.csv", "gistemp_cr.csv", "va_education.csv"])
def test_messy_csv(sources, name):
    add(sources, "csv-messy", name)
    table, right = sources.load(), expected("csv-messy", name)
    found = rows(table)
    assert (table.schema.names, len(found)) == ([each for each in right["header"] if each], right["rows"])
    for spot in right["spots"]:
        value = spot.get("typed", spot["raw"])
        assert found[spot["row"]][spot["col"]] == (Decimal(str(value)) if isinstance(value, float) else value)


@pytest.mark.parametrize("name", ["ne_1033_data.xlsx", "deaths.xlsx"])
def test_workbooks(sources, name):
    add(sources, "xlsx", name)
    right = expected("xlsx", name)
    assert rows(sources.load()) == rows(sources.load(f"t.{right['sheet_names'][0]}"))
    for sheet, facts in right["sheets"].items():
        table = sources.load(f"t.{sheet}")
        found = rows(table)
        assert (table.schema.names, len(found)) == (facts["header"], facts["rows"])
        for cell, value in facts["cells"].items():
            read = found[int(cell[1:]) - facts["header_row"] - 1][ord(cell[0]) - ord("A")]
            assert (f"{read} 00:00:00" if isinstance(read, date) else read) == value


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Chinook_MySql.sql", "Chinook_PostgreSql.sql", "Chinook_Sqlite.sqlite"])
def test_chinook(sources, name):
    add(sources, "sql-dumps", name)
    catalog = sources.catalog()
    tables = {each.removeprefix("S.t."): catalog.load(each) for each in catalog.ids() if each.startswith("S.")}
    assert {key: arrow(table).num_rows for key, table in tables.items()} == expected("sql-dumps", name)
    assert sum(row[-1] for row in rows(tables.get("Invoice") or tables["invoice"])) == Decimal("2328.60")
