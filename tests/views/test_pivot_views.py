"""Views of a `Pivot` whose columns differ from state to state. All rows here are synthetic."""

from support.browser import data, marks, viz

SALES = """\
region,day,product,units
North,2024-01-01,Skis,900
North,2024-03-01,Sleds,800
South,2024-01-01,Sunhats,200
South,2024-03-01,Surfboards,300
"""
PIVOT = "Pivot(own, month = Month(:day), columns = :product, values = Sum(:units))"
CHOICE = 'input region = Choice(["North", "South"])\n'


def test_each_state_shows_its_own_columns(build, visit):
    program = f"""{CHOICE}own = Where(t, :region == region)
        wide = {PIVOT}
        Bar(wide, id = "bars")
        Grid(Complete(wide, :month), id = "completed")
        Grid(Join(Unique(wide, :month), wide, :month), id = "joined")
        Grid(Profile(wide), id = "profile")
    """
    file = build(program, t=SALES) / "index.html"
    for region, columns, first in (("North", ["Skis", "Sleds"], 900), ("South", ["Sunhats", "Surfboards"], 200)):
        page = visit(file, f"region={region}")
        assert [(row["column"], row["value"]) for row in data(page, "bars")] == [(columns[0], first), (columns[0], 0)]
        assert columns[0] in viz(page, "bars").locator(".role-legend").text_content()
        assert list(data(page, "completed")[0]) == list(data(page, "joined")[0]) == ["month", *columns]
        assert [row["column"] for row in data(page, "profile")] == ["month", *columns]


def test_a_first_column_that_every_state_has_keeps_its_name(build, visit):
    program = f'{CHOICE}own = Where(t, :region == region or :product == "Skis")\nBar({PIVOT}, id = "bars")'
    page = visit(build(program, t=SALES) / "index.html", "region=South")
    assert marks(page, "bars") == ["Month: Jan 2024; Skis: 900"]


def test_a_page_with_too_many_states_cannot_pick_each_states_first_column(build_error):
    program = f"{CHOICE}input when = DateRange(t:day)\nown = Where(t, :region == region and :day in when)\nBar({PIVOT})"
    assert "`y` has no default" in build_error(program, t=SALES)
