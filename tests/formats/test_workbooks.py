from datetime import date, datetime, time
from decimal import Decimal as D

import openpyxl
import pytest
from support.source_files import columns


def save(sources, corner=(1, 1), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row, values in enumerate(rows, corner[0]):
            for column, value in enumerate(values, corner[1]):
                sheet.cell(row, column, value)
    book.save(sources.path("t.xlsx"))


@pytest.mark.parametrize("corner", [(1, 1), (4, 3)])
def test_cells_keep_their_values(sources, corner):
    rows = [
        ["zip", "n", "money", "day", "at", "clock", "ok", 2020],
        ["02134", 1, 0.1 + 0.2, date(2017, 7, 4), datetime(2017, 7, 4, 10, 30), time(9, 5), True, 1.234],
        ["10001", "2", 19.99, date(1950, 1, 1), datetime(2017, 7, 5), None, False, None],
    ]
    save(sources, corner, data=rows)
    assert columns(sources.load()) == {
        "zip": ["02134", "10001"],
        "n": [1, 2],
        "money": [D("0.3"), D("19.99")],
        "day": [date(2017, 7, 4), date(1950, 1, 1)],
        "at": [datetime(2017, 7, 4, 10, 30), datetime(2017, 7, 5)],
        "clock": ["09:05:00", None],
        "ok": [True, False],
        "2020": [D("1.234"), None],
    }


@pytest.mark.parametrize("corner", [(1, 1), (4, 3)])
def test_titles_totals_notes_and_row_numbers(sources, corner):
    body = [[f"item {n}", n, "?" if n == 150 else n] for n in range(300)]
    save(sources, corner, data=[["Report"], [], ["name", "n", "m"], *body, ["Total", 44850], [], ["Source: the tills"]])
    table = sources.load()
    assert columns(table)["n"] == list(range(300))
    assert f"sheet `data`, row {corner[0] + 153})" in table.ambiguities["m"].message


def test_each_sheet_is_a_table_with_settings_of_its_own(sources):
    save(sources, first=[["a"], [1]], second=[["b"], [2]], blank=[])
    sources.declare('types = { b = "text" }', '"t.second"')
    assert [each for each in sources.catalog().ids() if each[0] == "S"] == [
        "S.t",
        "S.t.blank",
        "S.t.first",
        "S.t.second",
    ]
    assert (columns(sources.load()), columns(sources.load("t.second"))) == ({"a": [1]}, {"b": ["2"]})
    assert "is empty" in sources.error(table="t.blank")


def test_a_damaged_workbook_says_so_for_any_sheet(sources):
    sources.write("t.xlsx", b"PK\x03\x04 cut short")
    assert "cannot be read as a workbook" in sources.error(table="t.any")


def test_error_cells_are_empty_and_are_reported(sources):
    save(sources, (2, 1), data=[["name", "ratio"], ["a", 0.5], ["b", "#DIV/0!"], ["#N/A", 2.5]])
    table = sources.load()
    assert columns(table) == {"name": ["a", "b", None], "ratio": [D("0.5"), None, D("2.5")]}
    assert table.notes == ("t.xlsx: 2 cells with an error such as #DIV/0! read as empty (the first is in row 4)",)
