import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal as D
from zipfile import ZipFile

import openpyxl
import pytest
from openpyxl.worksheet.cell_range import CellRange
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


def save_merged(sources, rows, *ranges, corner=(1, 1)):
    save(sources, corner, data=rows)
    book = openpyxl.load_workbook(sources.path("t.xlsx"))
    for text in ranges:
        (cells := CellRange(text)).shift(corner[1] - 1, corner[0] - 1)
        book.active.merge_cells(cells.coord)
    book.save(sources.path("t.xlsx"))


@pytest.mark.parametrize("corner", [(1, 1), (4, 3)])
def test_a_merged_label_is_in_each_row_and_a_merged_amount_in_one(sources, corner):
    rows = [["Report"], ["region", "year", "budget", "sales"], ["North", 2020, 100, 1], [None, None, None, 2]]
    rows += [[None, 2021, 50, 3]] + [[None, None, None, 4]] * 200 + [[None, 2022, 5, 5]]
    save_merged(sources, rows, "A1:D1", "A3:A205", "B3:B4", "C3:C4", "B5:B205", "C5:C205", corner=corner)
    found = columns(sources.load())
    assert found["region"] == ["North"] * 203 + [None]
    assert found["year"] == [2020] * 2 + [2021] * 201 + [2022]
    assert sum(filter(None, found["budget"])) == 155


@pytest.mark.parametrize("corner", [(1, 1), (4, 3)])
@pytest.mark.parametrize("figures", [[1, 2, 3, 4], ["a", "b", "c", "d"]])
def test_a_merged_header_keeps_both_rows(sources, corner, figures):
    header = [["Shop", 2023, None, 2024, None, "Note"], [None, "Q1", "Q2", "Q1", "Q2"]]
    save_merged(sources, [*header, *[["x", *figures, "y"]] * 3], "A1:A2", "B1:C1", "D1:E1", "F1:F2", corner=corner)
    found = columns(sources.load())
    assert (list(found), found["Shop"]) == (["Shop", "2023 Q1", "2023 Q2", "2024 Q1", "2024 Q2", "Note"], ["x"] * 3)


@pytest.mark.parametrize(
    ("name", "second"),
    [("Budget", None), ("Cost per month", None), ("Hours/week", None), ("Fiscal year", 2000), ("OrderID", 2000)],
)
def test_the_name_decides_whether_a_merged_number_is_a_label(sources, name, second):
    save_merged(sources, [[name, "who"], [2000, "Ann"], [None, "Bob"], [500, "Cy"]], "A2:A3")
    table = sources.load()
    assert (columns(table)[name], len(table.notes)) == ([2000, second, 500], second is None)


def test_numbers_in_a_merged_header(sources):
    save_merged(sources, [["Shop", "Rating"], [None, 1, 2, 3], ["a", 10, 20, 30], ["b", 5, 6, 7]], "A1:A2", "B1:D1")
    assert columns(sources.load()) == {
        "Shop": ["a", "b"],
        "Rating 1": [10, 5],
        "Rating 2": [20, 6],
        "Rating 3": [30, 7],
    }


@pytest.mark.parametrize("third", ["Rome", date(2020, 1, 1)])
def test_one_merged_name_does_not_make_a_second_header_row(sources, third):
    save_merged(sources, [["Name", None, "Joined"], *([name, "Lee", third] for name in ("Ann", "Bob", "Cy"))], "A1:B1")
    assert columns(sources.load())["Name"] == ["Ann", "Bob", "Cy"]


def test_merged_cells_of_an_opendocument_sheet(sources):
    def cell(text, span=""):
        return f'<table:table-cell office:value-type="string" {span}><text:p>{text}</text:p></table:table-cell>'

    rows = [cell("region") + cell("shop"), cell("North", 'table:number-rows-spanned="2"') + cell("a")]
    rows.append("<table:covered-table-cell/>" + cell("b"))
    spaces = (
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"' for each in ("office", "table", "text")
    )
    with ZipFile(sources.path("t.ods"), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
        sheet = f'<office:spreadsheet><table:table table:name="s">{body}</table:table></office:spreadsheet>'
        archive.writestr(
            "content.xml", f"<office:document-content {' '.join(spaces)}>{sheet}</office:document-content>"
        )
    assert columns(sources.load()) == {"region": ["North", "North"], "shop": ["a", "b"]}


def test_durations_and_their_total(sources):
    worked = [timedelta(hours=32, minutes=15), timedelta(minutes=-90), timedelta(), timedelta(seconds=1.5), None]
    total = sum(filter(None, worked), timedelta())
    save(sources, data=[["job", "worked"], *(["a", each] for each in worked), ["Total", total]])
    assert columns(sources.load())["worked"] == worked


def test_formulas_with_no_saved_value(sources):
    save(sources, (2, 2), data=[["name", "n", "twice"], ["a", 1, "=C3*2"], ["b", 2, "=C4*2"], ["Total", "=SUM(C3:C4)"]])
    table = sources.load()
    assert (columns(table)["n"], list(table.ambiguities)) == ([1, 2], ["twice"])
    message, is_unusable = table.ambiguities["twice"]
    assert is_unusable
    assert "row 3 has no saved value. Open the workbook in a spreadsheet program, recalculate it and save it" in message


@pytest.mark.parametrize(
    ("last", "note"),
    [
        ([["c", 3, None, "=B4*2"]], "1 formula with no saved value beside the table left out (the first is in row 4)"),
        ([["c", 3], [None, "=SUM(B2:B4)"]], "the totals in row 5 left out"),
    ],
)
def test_an_unsaved_formula_outside_the_table_is_left_out(sources, last, note):
    save(sources, data=[["k", "n"], ["a", 1], ["b", 2], *last])
    table = sources.load()
    assert (columns(table)["n"], table.notes) == ([1, 2, 3], (f"t.xlsx: {note}",))


def test_a_last_record_of_unsaved_formulas_is_not_a_total(sources):
    save(sources, data=[["day", "n"], [1, 5], [2, 6], ["=A3+1", "=B3*2"]])
    assert list(sources.load().ambiguities) == ["day", "n"]


@pytest.mark.parametrize(("value", "is_saved"), [(b"<v>2</v>", True), (b"<v>0</v>", False)])
def test_a_zero_that_awaits_calculation_is_no_value(sources, value, is_saved):
    save(sources, data=[["n", "twice"], [1, "=A2*2"]])
    with ZipFile(sources.path("t.xlsx")) as archive:
        parts = {name: re.sub(rb"<v ?/>|<v></v>", value, archive.read(name)) for name in archive.namelist()}
    with ZipFile(sources.path("t.xlsx"), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    assert list(sources.load().ambiguities) == ([] if is_saved else ["twice"])
