"""The colours and the order of a chart's categories. All rows here are synthetic."""

from random import Random

import pytest
from support.browser import ready, served, viz
from support.seeds import seeds

from dmgen.settings.theme import PALETTES, Theme
from dmgen.views.charts.colours import choose_colours, series_group, theme_palette

TABLE = """\
day,team,region,size,n
2024-01-01,ant,North,Large,1
2024-01-01,ant,South,Small,2
2024-01-02,bee,East,Medium,3
2024-01-02,bee,West,Small,4
2025-06-03,cat,North,Huge,5
2025-06-03,cat,East,Large,6
2025-06-03,cat,East,Medium,7
"""
BARS = 'Bar({}, x = :size, y = Sum(:n), color = :region{}, id = "v")'
# The inputs and the rows of a chart that the build precomputes, and of one that the page computes.
STRATEGIES = {
    "precomputed": 'input when = DateRange(t:day, step = "year", default = @2024)',
    "a query in the page": 'input when = DateRange(t:day, step = "day", default = @2024)',
}


def legend(page, id_="v"):
    """Return the colour of each series, in the legend's order."""
    names = viz(page, id_).locator(".role-legend-label").all_text_contents()
    fills = (
        viz(page, id_).locator(".role-legend-symbol path").evaluate_all("all => all.map(s => getComputedStyle(s).fill)")
    )
    return dict(zip(names, fills, strict=True))


def rgb(colour):
    return "rgb({}, {}, {})".format(*bytes.fromhex(colour[1:]))


def labels(page, id_, role):
    """Return the texts of this role in reading order, apart from numbers."""
    placed = "all => all.map(it => [it.getBoundingClientRect().y, it.getBoundingClientRect().x, it.textContent])"
    found = viz(page, id_).locator(f".{role} text").evaluate_all(placed)
    return [text for _, _, text in sorted(found) if text[:1].isalpha()]


@pytest.fixture(params=STRATEGIES)
def dated(request, project, build):
    """`dated(views)` builds views of `shown`, the rows of an input `when` whose default is 2024."""

    def build_dated(views, files=None):
        site = build(f"{STRATEGIES[request.param]}\nshown = t |> Where(:day in when)\n{views}", files, t=TABLE)
        assert ("a query in the page" in project.run("explain").out) == (request.param != "precomputed")
        return site

    return build_dated


def test_a_chart_a_page_a_program_and_the_theme_name_colours_in_that_order(build, visit):
    program = f"""
        Colors(North = "#000001", South = "#000001", East = "#000001")
        page "One" {{
          Colors(North = "#000002", South = "#000002")
          {BARS.format("t", ', palette = Colors("North" = "#000003")')}
        }}
        page "Two" {{ {BARS.format("t", "")} }}
    """
    site = build(program, {"dmgen.toml": '[theme.series]\nEast = "#000004"\nWest = "#000004"'}, t=TABLE)
    for path, blues in ((".", (3, 2, 1, 4)), ("two", (1, 1, 1, 4))):
        expected = {
            name: f"rgb(0, 0, {blue})" for name, blue in zip(("North", "South", "East", "West"), blues, strict=True)
        }
        for scripted in (False, True):
            assert legend(visit(site / path / "index.html", java_script_enabled=scripted)) == expected


def test_colours_come_from_a_table_and_name_columns_and_numbers(build, visit):
    program = """
        Colors(Table("T.colours"), n = "#000003", "2025" = "#000004")
        Pie(t, x = :region, y = Sum(:n), id = "pie")
        Line(t |> Derive(m = :n * 2), x = :day, y = [:n, :m], id = "columns")
        Bar(t, x = :size, y = Count(), color = Part(:day, "year"), id = "years")
        Bar(t, x = :size, y = [Sum(:n), Count()], id = "sums")
    """
    first = PALETTES["default"][0]
    page = visit(build(program, {"sources/T/colours.csv": f"name,colour\nWest,{first}\n"}, t=TABLE) / "index.html")
    pie = legend(page, "pie")
    assert pie["West"] == rgb(first) and len(set(pie.values())) == 4
    assert (legend(page, "columns")["N"], legend(page, "years")["2025"]) == ("rgb(0, 0, 3)", "rgb(0, 0, 4)")
    assert legend(page, "sums")["N"] == "rgb(0, 0, 3)"


def test_a_series_has_one_colour_on_all_pages_and_differs_from_those_beside_it(build, visit):
    program = "".join(
        f'page "{team}" {{ {BARS.format(f"t |> Where(:team == {team!r})", "")} }}\n'.replace("'", '"')
        for team in ("ant", "bee", "cat")
    )
    program += (
        f'page "Of {{g}}" at "of/{{g}}" for g in Unique(t:size) {{ {BARS.format("t |> Where(:size == g)", "")} }}'
    )
    site = build(program, t=TABLE)
    legends = [legend(visit(file)) for file in site.glob("**/index.html")]
    assert len(legends) == 7 and all(len(set(each.values())) == len(each) for each in legends)
    assert len({pair for each in legends for pair in each.items()}) == 4


def test_the_series_of_two_layers_differ(build, visit):
    bars, dots = "Bar(t, x = :size, y = :n, color = :team)", "Scatter(t, x = :size, y = :n, color = :region)"
    page = visit(build(f'Layer({bars}, {dots}, id = "v")', t=TABLE) / "index.html")
    assert len(set(legend(page).values())) == 7


def test_a_page_that_is_served_alone_has_the_colours_of_the_build(build, visit, servers):
    program = "".join(
        f'page "{team}" {{ {BARS.format(f"t |> Where(:team == {team!r})", "")} }}\n'.replace("'", '"')
        for team in ("ant", "bee", "cat")
    )
    site = build(program, t=TABLE)
    server = servers()
    for path in ("cat/index.html", "bee/index.html"):
        assert legend(visit(server.url + path)) == legend(visit(site / path))


def test_series_outside_the_default_state_have_their_colours_and_order(dated, visit):
    site = dated("""
        Colors(Huge = "#000001")
        Bar(shown, x = :team, y = Sum(:n), color = :size, color_order = ["Huge", "Small"], id = "v")
        Pie(t, x = :size, y = Count(), id = "all")
    """)
    page = visit(site / "index.html", "when=2025")
    assert list(legend(page).items()) == [(name, legend(page, "all")[name]) for name in ("Huge", "Large", "Medium")]
    assert legend(page)["Huge"] == "rgb(0, 0, 1)"
    bottoms = "all => all.map(bar => [-bar.getBoundingClientRect().bottom, bar.ariaLabel])"
    stack = sorted(viz(page, "v").locator(".role-mark path").evaluate_all(bottoms))
    assert [label.rpartition(" ")[2] for _, label in stack] == ["Huge", "Large", "Medium"]


def test_a_series_that_the_page_computes_has_its_named_colour(dated, visit):
    site = dated("""
        sums = shown |> Group(:team, n = Sum(:n))
        Bar(sums, x = :team, y = :n, color = If(:n > 10, "High", "Low"), palette = Colors(High = "#000001"), id = "v")
    """)
    assert legend(visit(site / "index.html", "when=2025")) == {"High": "rgb(0, 0, 1)"}


def test_categories_come_in_the_listed_order_in_every_state(dated, visit):
    site = dated("""
        sizes = ["Small", "Tiny", "Medium", "Large"]
        Bar(shown, x = :size, y = Count(), order = sizes, id = "upright")
        Bar(shown, x = Count(), y = :size, order = sizes, id = "lying")
        Layer(Line(shown, x = :size, y = Sum(:n)), Bar(shown, x = :size, y = Count(), x_order = sizes), id = "layers")
        Heatmap(shown, x = Part(:day, "year"), y = :size, y_order = sizes, id = "cells")
        Funnel(shown, x = :size, y = Count(), order = sizes, id = "funnel")
        Pie(shown, x = :size, y = Count(), order = sizes, id = "pie")
        Bar(shown, x = :team, y = Count(), facet = :size, facet_order = sizes, id = "facets")
    """)
    roles = dict.fromkeys(("upright", "lying", "layers", "cells", "funnel"), "role-axis-label")
    roles |= {"pie": "role-legend-label", "facets": "role-title-text"}

    def orders(page):
        return {id_: " ".join(labels(page, id_, role)) for id_, role in roles.items()}

    in_2024 = dict.fromkeys(roles, "Small Medium Large")
    assert orders(visit(site / "index.html", java_script_enabled=False)) == in_2024
    page = visit(site / "index.html", "when=2025")
    assert orders(page) == dict.fromkeys(roles, "Medium Large Huge")
    page.get_by_role("button", name="Reset").click()
    ready(page)
    assert orders(page) == in_2024


def test_weekdays_come_in_calendar_order(dated, visit):
    site = dated("""
        days = Union(shown |> Derive(day = :day + 4d), shown) |> Derive(weekday = Format(:day, "%a"))
        Heatmap(days, x = :team, y = :weekday, id = "cells")
        Bar(days, x = :team, y = Count(), color = :weekday, id = "v")
    """)
    for query, days in (("", ["Mon", "Tue", "Fri", "Sat"]), ("when=2025", ["Tue", "Sat"])):
        page = visit(site / "index.html", query)
        assert labels(page, "cells", "role-axis-label")[: len(days)] == list(legend(page)) == days


@pytest.mark.parametrize("seed", seeds(20))
def test_series_that_appear_together_differ_while_there_are_colours_enough(seed):
    random, theme = Random(seed), Theme()
    names = [f"s{number}" for number in range(20)]
    fixed = dict(zip(random.sample(names, 3), random.sample(theme.colours, 3), strict=True))
    together = [random.sample(names, random.randint(1, 8)) for _ in range(random.randint(1, 30))]
    chosen = choose_colours((series_group(each, fixed) for each in together), theme_palette(theme), theme)
    drawn = dict(zip(theme_palette(theme), theme.colours, strict=False))
    colours = {name: drawn.get(colour, colour) for name, colour in chosen.items()} | fixed
    assert all(len({colours[name] for name in each}) == len(each) for each in together)


def test_an_order_may_be_a_column_and_need_not_be_text(build, visit):
    program = """
        Bar(t, x = :region, y = Count(), order = (t |> Sort(Desc(:n))):region, id = "column")
        Bar(t, x = :team, y = Count(), color = Year(:day), color_order = [@2025, @2024], id = "v")
    """
    page = visit(build(program, t=TABLE) / "index.html")
    assert labels(page, "column", "role-axis-label") == ["East", "North", "West", "South"]
    assert list(legend(page)) == ["2025", "2024"]


def test_a_page_names_no_category_that_it_does_not_show(build, project):
    rows = "".join(f"2024-01-0{day},{team},SERIES{team},SIZE{team},1\n" for day, team in enumerate("abcd", 1))
    rows += "2026-01-01,a,SERIESa,SIZEa,1\n2026-01-02,a,SERIESlast,SIZElast,1\n"
    chart = BARS.format("{}", ", order = Unique(t:size)")
    program = f"""
        Colors(t |> Select(:region, colour = "teal"), SERIESabsent = "red")
        input when = DateRange(t:day, step = "day")
        page "{{g}}" at "{{g}}" for g in ["a", "b"] {{ {chart.format("t |> Where(:team == g and :day in when - 1d)")} }}
        page "Hidden" {{
          input team = Choice(["c", "d"])
          if team == "c" {{ {chart.format("t |> Where(:team == team)")} }}
        }}
    """
    build(program, t="day,team,region,size,n\n" + rows, flags=["--single-file"])
    names = ("a", "b", "c", "d", "last", "absent")
    for path, shown in (("a/index.html", "a"), ("b/index.html", "b"), ("hidden/index.html", "c")):
        html = project.files()[path].decode()
        assert [name for name in names if f"SERIES{name}" in html or f"SIZE{name}" in html] == [shown]


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ('Colors(North = "#12")', '"#12" is not a colour'),
        ('Colors("red")', "Each colour needs the name of its series"),
        ("Colors(t)", "A table of colours has two columns"),
        ('Colors(a = "red", a = "blue")', "given two colours"),
        ('Row { Colors(North = "red") }', "belongs at the top level"),
        ('Bar(t, x = :size, y = :n, palette = Colors(Small = "red"))', "no series for `Colors` to name"),
        ("Bar(t, x = :size, y = :n, order = [1, 2])", "This order lists int values, but `size` holds text"),
        ('Bar(t, x = :size, y = :n, color_order = ["a"])', "needs the chart to have one column for `color`"),
        ('Bar(t, x = :size, y = :n, order = ["a"], x_order = ["a"])', "given twice"),
        ("Line(t, x = :n, y = :n, order = [2, 1])", "`n` is on a scale of amounts or dates here"),
    ],
)
def test_colours_and_orders_that_cannot_work_are_errors(build_error, program, message):
    said = build_error(program, t=TABLE)
    assert said.startswith("sites/index.dm:1:") and message in said


@pytest.mark.parametrize("program", ["Bar(t, x = :size, y = :n, order = t:team)", "Colors(t |> Select(:size, :team))"])
def test_a_private_column_gives_no_order_and_no_colours(build_error, program):
    said = build_error(program, {"sources/T/service.toml": '[tables.t]\nprivate = ["team"]'}, t=TABLE)
    assert "private" in said and "bee" not in said


def test_a_refresh_brings_new_colours_and_a_new_order(build, visit):
    program = BARS.format("t", ', palette = Colors(North = "#00000{0}"), color_order = ["{1}"]')
    with served(build(program.format(1, "West"), t=TABLE)) as url:
        page = visit(url)
        build(program.format(2, "South"), t=TABLE)
        page.evaluate("dmgen.refresh()")
        ready(page)
        assert (next(iter(legend(page))), legend(page)["North"]) == ("South", "rgb(0, 0, 2)")
