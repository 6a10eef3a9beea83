"""Bugs that the pages of other dashboard tools are known for."""

import csv
import io
import json
import re
from datetime import date, timedelta

import pytest
from support.browser import cells, data, marks, ready, viz

HOSTILE = [
    "</script><script>window.hit=1</script>",
    "<b>x</b>",
    "*x*",
    "{{ x }}",
    "javascript:window.hit=1",
    '"><img src=x>',
]
PAGE_VALUES = ["a b", "a/b", "A B", "..", "Köln", "東京", None, "x" * 300, "ship-0731"]


def downloaded(page, id_, button="Download CSV"):
    with page.expect_download() as download:
        viz(page, id_).get_by_label(button).click()
    return download.value.path().read_bytes()


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Tokyo"])
def test_the_viewers_zone_changes_no_date(build, visit, zone):
    site = build(
        """
        input when = DateRange(t:day)
        shown = t |> Where(:day in when)
        Bar(shown, x = Month(:day), y = Count(), id = "months")
        Grid(shown, id = "days")
        VegaLite(shown, r\"""{"mark": "point", "encoding": {"x": {"field": "day", "timeUnit": "yearmonth"}}}\""",
          id = "custom")
        """,
        t="day\n2024-03-01\n2024-03-31\n2024-04-01\n",
    )
    page = visit(site / "index.html", "when=2024-03-01..2024-04-01", timezone_id=zone, locale="ja-JP")
    assert marks(page, "months") == ["Month: Mar 2024; Count: 2"]
    assert "Mar" in viz(page, "months").locator("svg").text_content()
    assert not re.search("Feb|Apr", viz(page, "months").text_content() + viz(page, "custom").text_content())
    assert cells(page, "days") == [["Mar 1, 2024"], ["Mar 31, 2024"]]
    page.get_by_label("When from").fill("2024-03-31")
    assert data(page, "days") == [{"day": "2024-03-31"}]


def test_weeks_across_the_end_of_daylight_saving(build, visit):
    noons = "".join(f"{date(2024, 10, 21) + timedelta(days)} 12:00:00\n" for days in range(28))
    settings = {"dmgen.toml": 'timezone = "America/New_York"'}
    site = build('Bar(t, x = Week(:at), y = Count(), id = "weeks")', settings, t="at\n" + noons)
    page = visit(site / "index.html", timezone_id="Asia/Tokyo")
    assert marks(page, "weeks") == [f"Week: {day}, 2024; Count: 7" for day in ("Oct 21", "Oct 28", "Nov 4", "Nov 11")]


def test_columns_with_odd_names(build, visit):
    site = build(
        'Bar(t, x = :"a.b", y = :"it\'s", id = "bar")\n'
        'Scatter(t, x = :"x[0]", y = :"it\'s", color = :"a.b", id = "dots")',
        t="a.b,it's,x[0]\np,1,3\nq,2,4\n",
    )
    page = visit(site / "index.html")
    assert marks(page, "bar") == ["a.b: p; it's: 1", "a.b: q; it's: 2"]
    assert len(marks(page, "dots")) == 2
    assert viz(page, "bar").locator(".role-axis-title").all_text_contents() == ["a.b", "it's"]
    assert "x[0]" in viz(page, "dots").locator(".role-axis-title").all_text_contents()


def test_null_empty_and_all_are_three_categories_and_three_choices(build, visit):
    rows = [{"kind": kind, "n": 2**at} for at, kind in enumerate([None, "", "All", "(none)", "~null", "O'Hare"])]
    site = build(
        'input kind = Dropdown(t:kind)\nBar(t, id = "bars")\nValue(Sum(t:n, where = :kind in kind), id = "sum")', t=rows
    )
    page = visit(site / "index.html")
    lefts = (
        viz(page, "bars")
        .locator(".mark-rect path")
        .evaluate_all("all => all.map(bar => bar.getBoundingClientRect().x)")
    )
    assert len(set(lefts)) == 6
    sums = []
    for position in range(7):
        page.select_option("[name=kind]", index=position)
        sums.append(data(page, "sum")[0]["value"])
        assert data(visit(page.url), "sum")[0]["value"] == sums[-1]
    assert (sums[0], sorted(sums[1:])) == (63, [1, 2, 4, 8, 16, 32])
    assert data(visit(site / "index.html", "kind=O'Hare"), "sum") == [{"value": 32}]


def test_nulls_and_infinities_do_not_take_the_other_values_with_them(build, visit):
    site = build(
        """
        series = t |> Derive(y = Case(:s == "empty", null, :x == 2, Exp(1000), :x * 1.0))
        Bar(series, x = :x, y = :y, color = :s, id = "bars")
        Area(series, x = :x, y = :y, color = :s, id = "areas")
        Line(series, x = :x, y = :y, color = :s, id = "lines")
        """,
        t=[{"x": x, "s": s} for x in (1, 2, 3, 4) for s in ("empty", "full")],
    )
    page = visit(site / "index.html")
    assert marks(page, "bars") == marks(page, "lines") == [f"X: {x}; Y: {x}; S: full" for x in (1, 3, 4)]
    heights = (
        viz(page, "areas").locator(".mark-area path").evaluate_all("all => all.map(area => area.getBBox().height)")
    )
    assert max(heights) > 100
    assert "NaN" not in page.locator("main").inner_html()


def test_big_numbers_keep_their_digits_and_strings_stay_text_in_a_spreadsheet(build, visit):
    site = build(
        'Grid(t, id = "grid")\nValue(Max(t:big), id = "big")', t='big,text\n9007199254740993,=1+1\n-5,"a,""b"""\n'
    )
    page = visit(site / "index.html")
    assert cells(page, "grid")[0] == ["9,007,199,254,740,993", "=1+1"]
    assert "9,007,199,254,740,993" in viz(page, "big").inner_text()
    assert data(page, "big") == [{"value": 9007199254740993}]
    assert json.loads(page.evaluate("dmgen.data('big').then(JSON.stringify)")) == [{"value": 9007199254740993}]
    assert downloaded(page, "big") == b"value\r\n9007199254740993\r\n"
    saved = list(csv.reader(io.StringIO(downloaded(page, "grid").decode())))
    assert saved == [["big", "text"], ["9007199254740993", "'=1+1"], ["-5", 'a,"b"']]


@pytest.mark.parametrize("flags", [(), ("--single-file",)])
def test_hostile_values_stay_text(build, visit, flags):
    site = build(
        """
        page "<i>{pick}</i>" {
          input pick = Choice(t:text)
          Markdown("[{pick}]({pick}) <script>window.hit=1</script> [here](javascript:window.hit=1)", id = "text")
          Value(pick, title = "{pick}", id = "value")
          Grid(t, Field(:text, cell = "link"), id = "grid")
          Bar(t, x = :text, y = Count(), color = :text, id = "bars")
        }
        """,
        t=[{"text": text} for text in HOSTILE],
        flags=flags,
    )
    page = visit(site / "index.html")
    for text in HOSTILE:
        page.select_option("[name=pick]", label=text)
        ready(page)
        assert page.locator("h1").inner_text() == f"<i>{text}</i>"
        assert viz(page, "text").inner_text() == f"{text} <script>window.hit=1</script> here"
        assert viz(page, "value").locator("h2, .number").all_inner_texts() == [text, text]
        viz(page, "grid").locator("th button").click()
        viz(page, "bars").locator(".plot").press("ArrowRight")
    assert sorted(cells(page, "grid")) == sorted([text] for text in HOSTILE)
    assert page.locator(":is(h1, [data-viz]) :is(b, i, img, script, a[href]):not(.spot)").count() == 0
    assert page.evaluate("window.hit") is None


def test_a_chart_in_the_second_tab_has_its_full_size(build, visit):
    site = build('Tabs { Tab("One") { "first" }\nTab("Two") { Bar(t, id = "bars") } }', t="a,n\nx,1\ny,2\n")
    page = visit(site / "index.html", viewport={"width": 900, "height": 700})
    page.get_by_role("tab", name="One").press("ArrowRight")
    ready(page)
    assert viz(page, "bars").locator("svg").get_attribute("width") == str(900 - 48 - 42)
    assert len(marks(page, "bars")) == 2


def test_odd_page_values_each_get_a_page_that_links_reach(build, visit):
    program = """
        page "All" { Grid(t, link = "of/{:name}", id = "all") }
        page "{name}" at "of/{name}" for name in Unique(t:name) { Value(Sum(t:n, where = :name == name), id = "n") }
    """
    rows = [{"name": name, "n": number} for number, name in enumerate(PAGE_VALUES)]
    site = build(program, t=rows)
    folders = {path.name for path in (site / "of").iterdir()}
    assert len({name.casefold() for name in folders}) == len(PAGE_VALUES)
    assert "ship-0731" in folders
    page = visit(site / "index.html")
    links = "all => all.map(link => link.href)"
    built = viz(page, "all").locator("a").evaluate_all(links)
    viz(page, "all").get_by_role("button", name="N", exact=True).click()
    ready(page)
    assert viz(page, "all").locator("a").evaluate_all(links) == built
    for number, url in enumerate(built):
        page.goto(url)
        assert data(page, "n") == [{"value": number}]
    assert {path.name for path in (build(program, t=rows[::2]) / "of").iterdir()} < folders


def test_a_grid_sorts_numbers_as_numbers_with_nulls_last(build, visit):
    page = visit(build('Grid(t, id = "grid")', t=[{"n": n} for n in (8, None, 2, 10)]) / "index.html")
    for expected in (["2", "8", "10", "–"], ["10", "8", "2", "–"], ["8", "–", "2", "10"]):
        viz(page, "grid").locator("th button").press("Enter")
        ready(page)
        assert cells(page, "grid") == [[text] for text in expected]


def test_a_grid_writes_times_as_days_only_where_all_are_midnight(build, visit):
    table = "a,b\n2020-01-02 00:00:00,2020-01-02 00:00:00\n,2020-01-03 00:00:01\n"
    page = visit(build('Grid(t, id = "grid")', t=table) / "index.html")
    expected = [["Jan 2, 2020", "Jan 2, 2020 00:00:00"], ["–", "Jan 3, 2020 00:00:01"]]
    assert cells(page, "grid") == expected
    viz(page, "grid").locator("th button").first.press("Enter")
    ready(page)
    assert cells(page, "grid") == expected


def test_changes_of_zero_null_and_minus_four(build, visit):
    site = build(
        """
        Value(10, compare = 10)
        Value(10, compare = null)
        Value(6, compare = 10)
        Value(-6, compare = -10, down_is_good = true)
        Value(3, compare = 0)
        Grid(t, Field(:change, cell = "change"))
        """,
        t=[{"change": n} for n in (0, None, -4)],
    )
    changes = "all => all.map(each => [each.className, each.textContent])"
    assert visit(site / "index.html").locator(".change").evaluate_all(changes) == [
        ["change neutral", "0%"],
        ["change down bad", "▼ -40%"],
        ["change up bad", "▲ +40%"],
        ["change up good", "▲ +3"],
        ["change neutral", "0"],
        ["change missing", "–"],
        ["change down bad", "▼ -4"],
    ]


@pytest.mark.parametrize("table", ["a,n\nx,1\n", "a,n\n"])
def test_views_of_no_rows_say_so(build, visit, table):
    kinds = ["Grid", "Bar", "Line", "Area", "Scatter", "Pie", "Funnel", "Box", "Heatmap", "Sankey"]
    views = "\n".join(f"{kind}(none)" for kind in kinds)
    site = build(f"none = t |> Where(:n > 9)\n{views}\nHistogram(none:n)\nValue(Mean(none:n), trend = none:n)", t=table)
    for scripted in (True, False):
        page = visit(site / "index.html", java_script_enabled=scripted)
        assert page.locator(".empty:visible").all_inner_texts() == ["No data"] * (len(kinds) + 1)
        assert page.locator(".value .number").inner_text() == "–"


def test_a_link_in_a_custom_spec_runs_no_script(build, visit):
    spec = '{"mark": "bar", "encoding": {"x": {"field": "n", "type": "quantitative"}, "href": {"field": "url"}}}'
    site = build(f'VegaLite(t, r"""{spec}""", id = "custom")', t="n,url\n1,javascript:window.hit=1\n")
    assert visit(site / "index.html", java_script_enabled=False).locator("svg a").count() == 0
    page = visit(site / "index.html")
    viz(page, "custom").locator(".mark-rect path").click()
    ready(page)
    assert page.evaluate("window.hit") is None


def test_a_scale_and_a_trend_span_the_largest_floats(build):
    program = 'Grid(t, Field(:v, cell = "scale"))\nValue(1, trend = t)'
    html = (build(program, t="v\n-1.7e308\n0\n1.7e308\n") / "index.html").read_text(encoding="utf-8")
    assert "M0,95L500,50L1000,5" in html
    assert re.findall(r"--share:(\d+)%", html) == ["100", "0", "100"]
