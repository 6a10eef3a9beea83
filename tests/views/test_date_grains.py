"""Charts of dates that stand for longer periods."""

import pytest
from support.browser import cells, marks, viz

BARS = 'Bar(t, x = :d, y = :n, id = "bars")'


def table(*dates):
    return "d,n\n" + "".join(f"{day},{n}\n" for n, day in enumerate(dates, 1))


def bars(page, id_="bars"):
    return viz(page, id_).locator("svg .mark-rect.role-mark > path")


def filled_share(page, id_="bars"):
    """The first bar's width, as a share of the distance to the second."""
    first, second = (bars(page, id_).nth(n).bounding_box() for n in (0, 1))
    return first["width"] / (second["x"] - first["x"])


@pytest.mark.parametrize(
    ("dates", "label"),
    [
        (["2024-01", "2024-02"], "Jan 2024"),
        (["Jan 2024", "Feb 2024", "Jul 2024"], "Jan 2024"),
        (["2024-01-01", "2024-02-01", "2024-03-01", "2024-06-01"], "Jan 2024"),
        (["2024-01-01", "2024-04-01", "2024-07-01"], "Q1 2024"),
        (["2022-01-01", "2023-01-01", "2024-01-01"], ": 2022"),
        (["2024-01-01", "2024-01-08", "2024-01-15"], "Jan 1, 2024"),
    ],
)
def test_bars_are_as_wide_as_the_period_and_name_it(build, visit, dates, label):
    page = visit(build(BARS, t=table(*dates)) / "index.html")
    assert filled_share(page) > 0.6
    assert label in marks(page, "bars")[0]


def test_months_that_a_file_names_are_never_taken_for_years(build, visit):
    page = visit(build(BARS, t=table("2022-01", "2023-01", "2024-01")) / "index.html")
    assert "Jan 2022" in marks(page, "bars")[0]


@pytest.mark.parametrize(
    ("program", "dates"),
    [
        (BARS, ["2024-01-01", "2024-02-01"]),
        (BARS, ["2024-01-01", "2024-02-01", "2024-03-01", "2024-03-02"]),
        (BARS.replace(":d", "Day(:d)"), ["2024-01", "2024-02", "2024-03"]),
        ('Bar(t |> Union(Rows(["d", "n"], [@2024-02-15, 1])), id = "bars")', ["2024-01", "2024-02", "2024-03"]),
    ],
)
def test_other_dates_stay_days(build, visit, program, dates):
    assert "Jan 1, 2024" in marks(visit(build(program, t=table(*dates)) / "index.html"), "bars")[0]


def test_months_still_work_with_inputs_of_days(build, visit):
    program = """
    input when = DateRange(t:d, step = "day")
    input month = Dropdown(t:d)
    Bar(t |> Where(:d in when), x = :d, y = Sum(:n), select = month, id = "bars")
    Grid(t |> Where(:d in month) |> Select(:n), id = "chosen")
    """
    page = visit(build(program, t=table(*(f"2024-{month:02}" for month in range(1, 13)))) / "index.html")
    page.evaluate('dmgen.set({when: "2024-02-15..2024-06-15"})')
    assert filled_share(page) > 0.6
    bars(page).first.click()
    page.wait_for_url("**month=2024-03-01*")
    page.evaluate("dmgen.ready()")
    assert cells(page, "chosen") == [["3"]]
