"""Controls, the URL, and choosing in charts."""

from datetime import date, timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from support.browser import cells, data, marks, ready, viz

SALES = [
    {"day": str(date(2016, 1, 1) + timedelta(n)), "region": "NSE"[n % 3], "shop": f"{'NSE'[n % 3]}{n % 10}", "n": n}
    for n in range(366)
]
TOTAL = 'Value(Sum(shown:n), id = "total")'


def total(page):
    return data(page, "total")[0]["value"]


def expected(keep):
    return sum(row["n"] for row in SALES if keep(row))


def query_of(page):
    return urlsplit(page.url).query


def test_a_dropdown_drives_the_url_and_history_drives_it(build, visit):
    site = build(f"input region = Dropdown(t:region)\nshown = t |> Where(:region in region)\n{TOTAL}", t=SALES)
    page = visit(site / "index.html")
    page.get_by_label("Region").select_option("N")
    assert (total(page), query_of(page)) == (expected(lambda row: row["region"] == "N"), "region=N")
    assert f"{total(page):,}" in viz(page, "total").inner_text()
    page.get_by_role("button", name="Reset").click()
    assert (total(page), query_of(page)) == (expected(bool), "")
    page.go_back()
    assert total(page) == expected(lambda row: row["region"] == "N")
    assert page.get_by_label("Region").input_value() == "N"
    assert page.get_by_role("status").count() == 0
    stale = visit(site / "index.html", "region=<b>nowhere")
    assert total(stale) == expected(bool)
    assert stale.get_by_role("status").inner_text() == "Region has no choice “<b>nowhere”, so its default is shown."
    stale.get_by_role("button", name="Reset").click()
    assert (total(stale), stale.get_by_role("status").count()) == (expected(bool), 0)


def test_all_is_the_empty_value_where_the_default_is_another(build, visit):
    site = build(
        f'input region = Dropdown(t:region, default = "S")\nshown = t |> Where(:region in region)\n{TOTAL}', t=SALES
    )
    page = visit(site / "index.html")
    assert total(page) == expected(lambda row: row["region"] == "S")
    page.get_by_label("Region").select_option(label="All")
    assert (total(page), query_of(page)) == (expected(bool), "region=")


@pytest.mark.parametrize("flags", [(), ("--single-file",)])
def test_a_long_multiselect_is_searched_by_keyboard_and_evaluated_by_the_page(build, visit, tmp_path, flags):
    program = f"""
        input shops = MultiSelect(t:shop)
        shown = t |> Where(:shop in shops)
        {TOTAL}
        Markdown("Mean **{{Mean(shown:n)}}**", id = "text")
        Bar(shown, x = :region, y = Count(), color = :region, id = "bars")
    """
    file = build(program, t=SALES, flags=flags) / "index.html"
    page = visit(file.rename(tmp_path / "alone.html") if flags else file)
    page.locator(".picker summary").press("Enter")
    for text in ("n3", "s4"):
        page.get_by_label("Find an option").fill(text)
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Space")
    page.keyboard.press("Escape")
    chosen = [row["n"] for row in SALES if row["shop"] in ("N3", "S4")]
    assert (total(page), query_of(page)) == (sum(chosen), "shops=N3&shops=S4")
    assert viz(page, "text").inner_text() == f"Mean {sum(chosen) / len(chosen):.1f}"
    assert marks(page, "bars") == ["Region: N; Count: 13", "Region: S; Count: 13"]
    assert page.locator(".picker summary span").inner_text() == "N3, S4"


def test_spans_in_the_url_and_in_their_controls(build, visit):
    program = f"""
        input when = DateRange(t:day, step = "month")
        input size = Range(t:n, step = 100)
        shown = t |> Where(:day in when and :n in size)
        {TOTAL}
    """
    site = build(program, t=SALES)
    for query, keep in {
        "when=2016-01..2016-07": lambda row: row["day"] < "2016-07",
        "when=2016-03-15..2016-04-02": lambda row: "2016-03" <= row["day"] < "2016-05",
        "when=2016-11..": lambda row: row["day"] >= "2016-11",
        "when=2016-02": lambda row: row["day"].startswith("2016-02"),
        "size=100..300&when=": lambda row: 100 <= row["n"] < 300,
        "size=nonsense&when=a..b": bool,
    }.items():
        assert total(visit(site / "index.html", query)) == expected(keep), query
    page = visit(site / "index.html")
    page.get_by_label("When to").select_option(label="Jun 2016")
    page.get_by_label("Size from").select_option(label="100")
    assert total(page) == expected(lambda row: row["day"] < "2016-07" and row["n"] >= 100)
    assert query_of(page) == "when=2016-01..2016-07&size=100..400"


@pytest.mark.parametrize(("end", "is_kept"), [("from", "2016-11-20".__le__), ("to", "2016-11-20".__ge__)])
def test_a_date_can_be_typed_key_by_key(build, visit, end, is_kept):
    program = f'input when = DateRange(t:day, step = "day")\nshown = t |> Where(:day in when)\n{TOTAL}'
    days = [{"day": str(date(2015, 1, 1) + timedelta(n)), "n": n} for n in range(1000)]
    page = visit(build(program, t=days) / "index.html", locale="en-US")
    field = page.get_by_label(f"When {end}")
    field.focus()
    page.keyboard.type("11202016", delay=60)
    field.blur()
    assert total(page) == sum(row["n"] for row in days if is_kept(row["day"]))
    assert field.input_value() == "2016-11-20"


@pytest.fixture
def spans_page(build, visit):
    """A page with a daily range from 15 March to 1 April, and a range of numbers from 50 to 119."""
    program = f"""
        input when = DateRange(t:day, step = "day")
        input size = Range(t:n, step = 10)
        shown = t |> Where(:day in when and :n in size)
        {TOTAL}
    """
    return visit(build(program, t=SALES) / "index.html", "when=2016-03-15..2016-04-02&size=50..120", locale="en-US")


def type_into(page, label, keys):
    page.get_by_label(label).focus()
    for key in keys:
        page.keyboard.press(key)
        ready(page)


def span_of(page, name):
    """The span in the URL, and the values of its two fields."""
    ready(page)
    ends = [field.input_value() for field in page.locator(f"[name={name}]").all()]
    return parse_qs(query_of(page))[name][0], *ends


@pytest.mark.parametrize(
    ("label", "keys", "span"),
    [
        ("When to", "12252016", ("2016-03-15..2016-12-26", "2016-03-15", "2016-12-25")),
        ("When from", ["ArrowUp"] * 2 + list("02102016"), ("2016-02-10..2016-04-02", "2016-02-10", "2016-04-01")),
        ("Size to", "199", ("50..200", "50", "190")),
        ("Size from", ["End", "Home", "ArrowDown"], ("10..120", "10", "110")),
    ],
)
def test_typing_one_end_leaves_the_other_and_one_back_undoes_it(spans_page, label, keys, span):
    page, name = spans_page, label.split()[0].lower()
    before, total_before = span_of(page, name), total(page)
    type_into(page, label, keys)
    assert span_of(page, name) == span
    page.get_by_label(label).blur()
    assert span_of(page, name) == span
    page.go_back()
    assert (span_of(page, name), total(page)) == (before, total_before)


@pytest.mark.parametrize("finish", ["Enter", "blur"])
def test_typed_ends_that_cross_move_the_other_only_when_finished(spans_page, finish):
    page, field = spans_page, spans_page.get_by_label("When to")
    type_into(page, "When to", "03012016")
    assert span_of(page, "when") == ("2016-03-15..2016-04-02", "2016-03-15", "2016-03-01")
    field.blur() if finish == "blur" else page.keyboard.press(finish)
    assert span_of(page, "when") == ("2016-03-01..2016-03-02", "2016-03-01", "2016-03-01")
    assert total(page) == 60


def test_a_pick_moves_the_other_end_at_once_and_paging_back_restores_it(spans_page):
    page = spans_page
    page.get_by_label("Size to").select_option(label="29")
    assert span_of(page, "size") == ("20..30", "20", "20")
    # Like a picker, `fill` changes the value without a key.
    page.get_by_label("When from").fill("2016-05-15")
    assert span_of(page, "when") == ("2016-05-15..2016-05-16", "2016-05-15", "2016-05-15")
    page.get_by_label("When from").fill("2016-02-15")
    assert span_of(page, "when") == ("2016-02-15..2016-04-02", "2016-02-15", "2016-04-01")


@pytest.mark.parametrize("keys", ["04202016", "04202", ["0", "5", "Backspace"]])
def test_back_resets_a_date_that_has_the_focus(spans_page, keys):
    page = spans_page
    before = span_of(page, "when")
    type_into(page, "When to", keys)
    page.go_back()
    assert span_of(page, "when") == before
    page.get_by_label("When to").blur()
    assert span_of(page, "when") == before


@pytest.mark.parametrize("step", ["month", "day"])
def test_a_span_over_every_option_is_not_all(build, visit, step):
    program = f"""
        input when = DateRange(Where(t, :day < @2016-05):day, step = "{step}")
        shown = t |> Where(:day in when)
        {TOTAL}
    """
    page = visit(build(program, t=SALES) / "index.html")
    everything, end = page.get_by_role("button", name="All"), page.get_by_label("When to")
    ready(page)
    assert everything.get_attribute("aria-pressed") == "true"
    for month, last in (("Mar 2016", "2016-03-31"), ("Apr 2016", "2016-04-30")):
        end.fill(last) if step == "day" else end.select_option(label=month)
        assert total(page) == expected(lambda row, last=last: row["day"] <= last)
    assert everything.get_attribute("aria-pressed") == "false"
    page.reload()
    assert total(page) == expected(lambda row: row["day"] < "2016-05")
    everything.click()
    assert (total(page), query_of(page)) == (expected(bool), "")


def test_a_range_shows_the_values_that_it_includes(build, visit):
    program = """
        input stars = Range(t:stars, step = 1)
        input price = Range(t:price, step = 1)
        Grid(t |> Where(:stars in stars and :price in price) |> Select(:stars), id = "rows")
        Markdown("{stars}; {price}", id = "words")
    """
    page = visit(build(program, t=[{"stars": n, "price": n + 0.5} for n in range(1, 6)]) / "index.html")
    page.get_by_label("Stars from").select_option(label="2")
    page.get_by_label("Stars to").select_option(label="4")
    assert [row["stars"] for row in data(page, "rows")] == [2, 3, 4]
    page.get_by_label("Price to").select_option(label="4")
    assert [row["stars"] for row in data(page, "rows")] == [2, 3]
    assert viz(page, "words").inner_text() == "2 to 4; 1 to under 4"
    assert ["to under" in text for text in page.locator(".control").all_inner_texts()] == [False, True]


def test_each_page_has_steps_that_suit_its_own_values(build, visit):
    program = """
        page "{team}" at "{team}" for team in Unique(t:team) {
          own = t |> Where(:team == team)
          input n = Range(own:n)
          Value(Count(Where(own, :n in n)), id = "total")
        }
    """
    rows = [{"team": team, "n": n * size} for team, size in (("a", 1), ("b", 1000)) for n in range(20)]
    site = build(program, t=rows)
    assert total(visit(site / "a/index.html", "n=3..7")) == 4
    assert total(visit(site / "b/index.html", "n=3000..8000")) == 5


def test_a_pivot_shows_the_columns_of_the_state(build, visit):
    program = """
        input region = Dropdown(t:region, default = "N")
        rows = t |> Where(:region in region and :n < 6)
        Grid(Pivot(rows, :day, columns = :shop, values = Sum(:n)), totals = true, id = "grid")
    """
    file = build(program, t=SALES) / "index.html"
    assert visit(file, java_script_enabled=False).locator("th").all_inner_texts() == ["Day", "N0", "N3"]
    page = visit(file)
    page.get_by_label("Region").select_option("S")
    ready(page)
    assert page.locator("th").all_inner_texts() == ["Day", "S1", "S4"]
    assert page.locator("tfoot td").all_inner_texts() == ["Total", "1", "4"]
    for _ in range(2):
        page.get_by_role("button", name="S4").click()
        ready(page)
    assert cells(page, "grid")[0] == ["Jan 5, 2016", "0", "4"]
    with page.expect_download() as download:
        viz(page, "grid").get_by_label("Download CSV").click()
    assert download.value.path().read_text().splitlines()[0] == "day,S1,S4"


def test_presets_start_with_the_first(build, visit):
    site = build(
        f"input when = DateRange(t:day, presets = [7d, 30d])\nshown = t |> Where(:day in when)\n{TOTAL}", t=SALES
    )
    page = visit(site / "index.html")
    assert page.locator("option").all_inner_texts() == ["Last 7 days", "Last 30 days", "All"]
    assert total(page) == sum(range(359, 366))
    assert total(visit(site / "index.html", "when=30d")) == sum(range(336, 366))
    assert total(visit(site / "index.html", "when=")) == expected(bool)


def test_options_follow_another_input(build, visit):
    program = f"""
        input region = Choice(["N", "S"])
        local = t |> Where(:region == region and :n < 9)
        input shop = Dropdown(local:shop)
        shown = local |> Where(:shop in shop)
        {TOTAL}
    """
    page = visit(build(program, t=SALES) / "index.html", "shop=N3")
    assert total(page) == 3
    page.get_by_label("Region").select_option("S")
    assert total(page) == 1 + 4 + 7
    assert page.locator("[name=shop] option").all_inner_texts() == ["All", "S1", "S4", "S7"]


def test_inputs_drive_branches_loops_and_tabs(build, visit):
    program = """
        input count = Choice([1, 3])
        input more = Toggle()
        if more { Value(1, id = "which") } else { Value(2, id = "which") }
        Tabs {
          for row in t |> Where(:n < count) { Tab("{row:shop}") { Value(row:n, id = "n") } }
        }
    """
    page = visit(build(program, t=SALES) / "index.html")
    assert (data(page, "which"), page.get_by_role("tab").all_inner_texts()) == ([{"value": 2}], ["N0"])
    page.get_by_label("More").check()
    page.get_by_label("Count").select_option("3")
    assert (data(page, "which"), page.get_by_role("tab").all_inner_texts()) == ([{"value": 1}], ["N0", "S1", "E2"])
    page.get_by_role("tab", name="E2").click()
    assert page.locator(".tab .number:visible").all_inner_texts() == ["2"]
    page.go_back()
    ready(page)
    assert page.locator(".tab .number:visible").all_inner_texts() == ["0"]


def test_shared_inputs_survive_navigation_and_drive_for_pages(build, visit):
    program = f"""
        input when = DateRange(t:day, step = "quarter")
        chosen = t |> Where(:day in when)
        page "Regions" {{
          input own = Toggle()
          Grid(Distinct(chosen:region), link = "in/{{:region}}")
        }}
        page "{{region}}" at "in/{{region}}" for region in Unique(t:region) {{
          local = chosen |> Where(:region == region)
          input shop = Dropdown((t |> Where(:region == region)):shop)
          shown = local |> Where(:shop in shop)
          {TOTAL}
        }}
    """
    page = visit(build(program, t=SALES) / "index.html", "when=2016-04..2016-07&own=true")
    page.get_by_role("link", name="S", exact=True).click()
    page.wait_for_url("**/in/**")
    assert query_of(page) == "when=2016-04..2016-07"
    page.get_by_label("Shop").select_option("S1")
    assert total(page) == expected(lambda row: row["shop"] == "S1" and "2016-04" <= row["day"] < "2016-07")


CROSS = f"""
    input region = Dropdown(t:region)
    input when = DateRange(t:day, step = "month")
    shown = t |> Where(:region in region and :day in when)
    {TOTAL}
    Bar(shown, x = :region, y = Count(), select = region, id = "regions")
    Line(shown, x = Month(:day), y = Count(), select = when, id = "months")
"""


def test_a_click_on_a_bar_sets_its_input_and_the_chart_keeps_its_other_bars(build, visit):
    page = visit(build(CROSS, t=SALES) / "index.html")
    bars = viz(page, "regions").locator(".mark-rect path")
    bars.nth(1).click()
    assert (total(page), query_of(page)) == (expected(lambda row: row["region"] == "N"), "region=N")
    assert bars.evaluate_all("all => all.map(bar => bar.getAttribute('opacity'))") == ["0.25", "1", "0.25"]
    bars.nth(1).click()
    assert total(page) == expected(bool)
    for key in ("ArrowRight", "Enter"):
        viz(page, "regions").locator(".plot").press(key)
    assert total(page) == expected(lambda row: row["region"] == "E")
    viz(page, "regions").get_by_role("button", name="Clear").click()
    assert total(page) == expected(bool)


def test_a_brush_sets_a_date_range(build, visit):
    page = visit(build(CROSS, t=SALES) / "index.html")
    dots = viz(page, "months").locator(".mark-symbol path")
    first, last = (dots.nth(at).bounding_box() for at in (2, 4))
    page.mouse.move(first["x"] - 9, first["y"] + 30)
    page.mouse.down()
    page.mouse.move(last["x"] + 15, last["y"] + 30, steps=3)
    page.mouse.up()
    assert total(page) == expected(lambda row: "2016-03" <= row["day"] < "2016-06")
    assert query_of(page) == "when=2016-03..2016-06"
    assert len(data(page, "months")) == 12
    assert viz(page, "months").locator(".brush").is_visible()


def test_the_page_rewrites_views_just_as_the_build_wrote_them(build, visit):
    program = """
        input region = Dropdown(t:region)
        shown = t |> Where(:region in region) |> Derive(half = :n / 2 - 5, url = "https://example.org/{:n}")
        Value(Mean(shown:n), compare = 200, trend = shown:half, format = "usd", id = "value")
        Markdown("[{Count(shown)}](https://example.org/?shop={Last(shown:shop)}) since {Min(shown:day)}", id = "text")
        Grid(shown, Field(:n, cell = "scale", total = Mean(:n)), Field(:half, cell = "bar", total = true),
          Field(:n - 3, cell = "change"), Field(:url, cell = "link"), id = "grid")
        Line(shown, x = Month(:day), y = [Sum(:n), Max(:half)], id = "chart")
    """
    file = build(program, t=SALES) / "index.html"
    built, page = visit(file, java_script_enabled=False), visit(file, "region=S")
    assert cells(page, "grid") != cells(built, "grid")
    page.get_by_label("Region").select_option("")
    ready(page)
    for part in (".value .body", ".prose", "tbody", "tfoot", ".pager span"):
        assert page.locator(part).inner_html() == built.locator(part).inner_html()
    assert marks(page, "chart") == marks(built, "chart") != []


def test_a_grid_has_totals_under_inputs_that_the_page_evaluates(build, visit):
    program = """
        input shops = MultiSelect(t:shop)
        Grid(t |> Where(:shop in shops) |> Group(:region, rows = Count(), n = Sum(:n)) |> Sort(:n), totals = true)
    """
    page = visit(build(program, t=SALES) / "index.html", "shops=N0&shops=S1")
    chosen = [row["n"] for row in SALES if row["shop"] in ("N0", "S1")]
    assert page.locator("tfoot td").all_inner_texts() == ["Total", str(len(chosen)), f"{sum(chosen):,}"]


def test_a_page_names_the_shared_inputs_that_it_ignores(build, visit):
    program = """
        input region = Dropdown(t:region)
        input years = Range(Derive(t, year = :n + 1900):year, step = 100)
        page "Both" { Bar(Distinct(t:region), select = region); Count(Where(t, :n in years)) }
        page "One" { for shop in Unique(Where(t, :region in region):shop) { "A shop" } }
    """
    site = build(program, t=SALES)
    assert visit(site / "index.html").locator(".idle").count() == 0
    page = visit(site / "one/index.html")
    assert page.locator(".idle").inner_text() == "Not used on this page: Years"
    assert page.get_by_label("Years from").locator(":checked").inner_text() == "1900"


def test_a_control_fills_its_box_on_a_narrow_screen(build, visit):
    file = build("input region = Dropdown(t:region)\nCount(Where(t, :region in region))", t=SALES) / "index.html"
    page = visit(file, viewport={"width": 500, "height": 800})
    box, control = (page.locator(part).bounding_box() for part in (".control", "select"))
    assert control["x"] + control["width"] == pytest.approx(box["x"] + box["width"], abs=2)
