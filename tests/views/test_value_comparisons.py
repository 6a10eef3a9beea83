"""A Value's comparisons and its short numbers."""

import random
from datetime import date

import pytest
from axe_playwright_python.sync_playwright import Axe
from support.browser import data, ready, viz
from support.dated_sales import DAY, FIRST, as_csv, days, previous, random_span, sales, written, year_before
from support.seeds import seeds
from support.stored_tables import published_text

ROWS = sales()
SALES = as_csv(ROWS)
FILTERS = """
input region = Dropdown(t:region)
matching = t |> Where(:region in region)
shown = matching |> Where(:day in when)
"""
DAILY = 'input when = DateRange(t:day, step = "day", default = @2025-02)' + FILTERS
MONTHLY = 'input when = DateRange(t:day, step = "month", default = @2025-02)' + FILTERS


def choose(page, **inputs):
    page.evaluate("inputs => dmgen.set(inputs)", inputs)


def comparisons(page, id_="v"):
    return [" ".join(each.split()) for each in viz(page, id_).locator(".comparison").all_text_contents()]


def details(page, id_="v"):
    lines = "all => all.map(each => [...each.children].map(line => line.textContent))"
    return viz(page, id_).locator(".comparison + .detail").evaluate_all(lines)


def total(start, end, region=""):
    return sum(amount for day, name, amount in ROWS if start <= day < end and region in ("", name))


def expected(now, span, label, region=""):
    """Return a comparison by difference and its details."""
    start, end = span
    about = [written(start, end - DAY), *(["The data starts on Jan 1, 2023."] if start < FIRST else [])]
    if end <= FIRST:
        return f"{label}: no data", about
    earlier = total(start, end, region)
    change = f"{'▲' if now > earlier else '▼'} {now - earlier:+,}" if now != earlier else "0"
    return f"{change} {label}{' partial' * (start < FIRST)}", [f"{earlier:,}", *about]


@pytest.mark.parametrize("seed", seeds(1))
def test_random_spans_are_compared_as_in_plain_python(build, visit, seed):
    program = DAILY + 'Value(Sum(shown:amount), compare = [Previous(when), when - 1y], change = "difference", id = "v")'
    page, rng = visit(build(program, t=SALES) / "index.html"), random.Random(seed)
    built = viz(page, "v").locator(".body").inner_html()
    for _ in range(40):
        (start, end), region = random_span(rng), rng.choice(["", "North", "South"])
        choose(page, when=f"{start}..{end}", region=region)
        now = total(start, end, region)
        assert list(zip(comparisons(page), details(page), strict=True)) == [
            expected(now, previous(start, end), "vs previous period", region),
            expected(now, year_before(start, end), "vs last year", region),
        ], (start, end, region)
    choose(page, when="2025-02-01..2025-03-01", region="")
    assert viz(page, "v").locator(".body").inner_html() == built
    choose(page, when="")
    assert comparisons(page) == ["Choose a range to compare"]
    assert viz(page, "v").locator(".change").count() == 0


@pytest.mark.parametrize(
    ("control", "start", "end"),
    [
        ("presets = [30d, 7d]", date(2025, 2, 17), date(2025, 3, 19)),
        (
            'step = "day", presets = [30d, "month to date"], default = "month to date"',
            date(2025, 3, 1),
            date(2025, 3, 19),
        ),
        ('step = "week", default = @2025-01-06..@2025-01-20', date(2025, 1, 6), date(2025, 1, 20)),
    ],
)
def test_presets_and_weeks_are_compared(build, visit, control, start, end):
    value = 'Value(Sum(shown:amount), compare = [Previous(when), when - 1y], change = "difference", id = "v")'
    page = visit(build(f"input when = DateRange(t:day, {control}){FILTERS}{value}", t=SALES) / "index.html")
    for region in ("", "South"):
        choose(page, region=region)
        now = total(start, end, region)
        assert list(zip(comparisons(page), details(page), strict=True)) == [
            expected(now, previous(start, end), "vs previous period", region),
            expected(now, year_before(start, end), "vs last year", region),
        ]


@pytest.mark.parametrize(
    ("span", "text", "reason"),
    [
        ("2024-03..2024-05", "from", None),
        ("2023-02..2023-04", "partial", "The data starts on Jan 1, 2023."),
        ("2023-01..2023-02", "No earlier value", "The data starts on Jan 1, 2023."),
        ("2025-03..2025-04", "partial", "The data ends on Mar 18, 2025."),
    ],
)
def test_an_earlier_value_that_the_author_computes_is_marked_too(build, visit, span, text, reason):
    value = 'Value(Sum(shown:amount), compare = Sum(Where(matching, :day in Previous(when)):amount), id = "v")'
    page = visit(build(MONTHLY + value, t=SALES) / "index.html", f"when={span}")
    [comparison], [lines] = comparisons(page), details(page)
    assert text in comparison
    assert [line for line in lines if line.startswith("The data")] == ([reason] if reason else [])


def test_a_category_that_starts_late_is_not_partial(build, visit):
    rows = [*ROWS, *((day, "New", 1) for day in days(date(2025, 1, 22), date(2025, 3, 1)))]
    program = f"""{MONTHLY}
        Value(Count(shown), compare = Previous(when), id = "v")
        Value(Count(Where(t, :region == "New" and :day in when)), compare = Previous(when), id = "fixed")
    """
    page = visit(build(program, t=as_csv(rows)) / "index.html", "region=New")
    assert comparisons(page) == comparisons(page, "fixed") == ["▲ +180% vs previous period"]


@pytest.mark.parametrize(
    "firsts", ["Group(t, :region, first = Min(:day))", "Derive(t, first = Min(:day, per = :region))"]
)
def test_first_dates_are_judged_by_the_table_that_they_come_from(build, visit, firsts):
    value = f'Value(Count(Where({firsts}, :first in when)), compare = Previous(when), id = "v")'
    page = visit(build(MONTHLY + value, t=SALES) / "index.html")
    assert comparisons(page) == ["0 vs previous period"]


def test_data_for_working_days_covers_a_month_that_starts_on_a_weekend(build, visit):
    rows = [(day, "North", 1) for day in days(FIRST, date(2023, 5, 1)) if day.weekday() < 5]
    program = (
        MONTHLY.replace("@2025-02", "@2023-03..@2023-05") + 'Value(Count(shown), compare = Previous(when), id = "v")'
    )
    assert comparisons(visit(build(program, t=as_csv(rows)) / "index.html")) == ["▲ +2.4% vs previous period"]


def test_another_table_is_judged_by_its_own_dates_unless_an_if_hides_them(build, visit, project):
    files = {"sources/T/u.csv": as_csv((day, "South", 1) for day in days(date(2025, 1, 17), date(2025, 3, 1)))}
    value = 'Value(Count(Where(Table("T.u"), :region in region and :day in when)), compare = Previous(when), id = "v")'
    page = visit(build(MONTHLY + value, files, t=SALES) / "index.html")
    assert details(page) == [["15", "Jan 2025", "The data starts on Jan 17, 2025."]]
    build(f'{MONTHLY}if "{{region}}" == "North" {{ {value} }}', files, t=SALES)
    assert "2025-01-17" not in published_text(project.files())


def test_the_extent_of_the_data_follows_a_row_rule(build, project):
    files = {"sources/T/service.toml": "[tables.t]\nrows = ':region == \"North\"'\n"}
    program = DAILY + "Value(Sum(shown:amount), compare = when - 1y)"
    build(program, files, t=SALES)
    before = project.files()
    build(program, files, t=as_csv([(date(2019, 7, 7), "Secret", 1), *ROWS, (date(2026, 7, 7), "Secret", 1)]))
    assert project.files() == before


def test_a_comparison_stores_no_rows_that_no_state_reaches(build, project):
    program = DAILY.replace("DateRange(t:day", "DateRange(Where(t, :day >= @2025):day")
    program += "Value(Sum(shown:amount), compare = when - 1y)"
    build(program, t=as_csv([*ROWS, (date(2023, 5, 5), "North", 7_310_000), (date(2024, 2, 2), "East", 8_420_000)]))
    text = published_text(project.files())
    assert "8420000" in text
    assert not any(str(7_310_000 + amount) in text for day, _, amount in ROWS if day == date(2023, 5, 5))


def test_the_ends_of_the_span_move_too(build, visit):
    per_day = "Sum(shown:amount) / ((when:end - when:start) / 1d)"
    program = f'{MONTHLY}Value({per_day}, format = ".1f", compare = Previous(when), id = "v")'
    page = visit(build(program, t=SALES) / "index.html")
    assert details(page)[0][0] == f"{total(date(2025, 1, 1), date(2025, 2, 1)) / 31:.1f}"


def test_a_choice_of_months_and_a_page_for_each_are_compared(build, visit):
    site = build(
        """
        north = Where(t, :region == "North")
        page "Choice" {
          input month = Choice(Unique(Month(t:day)), default = @2024-03)
          Value(Count(Where(north, :day in month)), compare = month - 1mo, change = "difference", id = "v")
        }
        page "{year}" at "{year}" for year in Unique(Year(t:day)) {
          Value(Count(Where(north, :day in year)), compare = year - 1y, change = "difference", id = "v")
        }
        """,
        t=SALES,
    )
    assert comparisons(visit(site / "index.html")) == ["▲ +2 vs Feb 2024"]
    assert [comparisons(visit(site / year / "index.html")) for year in ("2023", "2024", "2025")] == [
        ["vs 2022: no data"],
        ["▲ +1 vs 2023"],
        ["▼ -289 vs 2024 partial"],
    ]


def test_a_loop_keeps_its_iterations_and_an_input_its_options(build, visit):
    program = f"""{MONTHLY.replace("DateRange(t:day", "DateRange(Where(t, :day >= @2025):day")}
        input one = Dropdown(shown:region)
        for name in Unique(shown:region) {{
          Value(Sum(Where(shown, :region == name and :region in one):amount), compare = when - 1y)
        }}
    """
    page = visit(build(program, t=SALES) / "index.html")
    earlier = [total(date(2024, 2, 1), date(2024, 3, 1), region) for region in ("North", "South")]
    assert page.locator(".detail > :first-child").all_text_contents() == [f"{each:,}" for each in earlier]


def test_each_comparison_has_its_own_settings(build, visit):
    program = """
        Value(42, compare = [40, 50, 38], versus = ["vs <plan>", null, "vs peers"], id = "v",
          change = ["percent", "difference", "points"], down_is_good = [false, true, true])
        Value(0.5, format = "percent", compare = [0.4, 0.4], change = ["percent", "difference"], id = "share")
    """
    page = visit(build(program) / "index.html")
    assert comparisons(page) == ["▲ +5% vs <plan>", "▼ -8 from 50", "▲ +4 pts vs peers"]
    assert viz(page, "v").locator(".good").count() == 2
    assert comparisons(page, "share") == ["▲ +25% from 40%", "▲ +10 pp from 40%"]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("Count(t), compare = Previous(when)", "is not filtered by `when`"),
        ("Count(shown), compare = when", "write `Previous(when)` or `when - 1y`"),
        ("Count(Where(t, :day in when - 1y)), compare = Previous(when)", "uses `when` in another way"),
        ('Count(shown), compare = [1, 2], versus = ["a"]', "`versus` needs as many items as `compare`"),
        ("Count(shown), compare = [1, 2, 3, 4, 5]", "can show 4 comparisons"),
        ('Count(shown), compare = 1, change = "ratio"', "the choices are `percent`"),
        ('Count(shown), change = "points"', "add `compare = ...`"),
        ("Sum(Where(Group(t, m = Month(:day), n = Count()), :m in when):n), compare = when - 1w", "inside the months"),
    ],
)
def test_a_comparison_that_cannot_be_right_is_an_error(build_error, value, message):
    assert message in build_error(f"{MONTHLY}Value({value})", t=SALES)


@pytest.mark.chromium_only("taps")
@pytest.mark.parametrize("width", [1280, 375])
def test_a_long_amount_is_short_and_as_large_as_its_neighbours(build, visit, width):
    program = 'Row { Value(281519280.31, format = "usd", id = "v"); Value(1234); Value(56); Value(0.5) }'
    page = visit(build(program) / "index.html", viewport={"width": width, "height": 800}, has_touch=True)
    number, detail = (viz(page, "v").locator(each) for each in (".number", ".detail"))
    assert (number.inner_text(), detail.text_content()) == ("$281.5M", "$281,519,280.31")
    assert (
        len(set(page.locator(".number").evaluate_all("all => all.map(each => getComputedStyle(each).fontSize)"))) == 1
    )
    assert data(page, "v") == [{"value": 281519280.31}]
    is_clipped = "each => getComputedStyle(each).clipPath !== 'none'"
    assert detail.evaluate(is_clipped)
    number.tap()
    assert not detail.evaluate(is_clipped)


@pytest.mark.parametrize(
    ("locale", "texts"),
    [
        ("en", ["$999,999.99", "$1.23M", "-$1B", "$281,519,280.31", "281.5M", "281,519,280", "2.82B"]),
        ("de", ["999.999,99 $", "1,23 Mio. $", "-1 Mrd. $", "281.519.280,31 $", "281,5M", "281.519.280", "2,82 Mrd."]),
        ("ja", ["$999,999.99", "$123.5万", "-$10億", "$281,519,280.31", "281.5M", "281,519,280", "28.2億"]),
    ],
)
def test_numbers_are_shortened_by_the_locale_unless_a_pattern_is_given(build, visit, locale, texts):
    program = """
        input n = Choice([1, 0])
        Value(999999.99 * n, format = "usd"); Value(1234567 * n, format = "usd"); Value(-999960000 * n, format = "usd")
        Value(281519280.31 * n, format = "$,.2f"); Value(281519280 * n, format = "compact")
        Value(281519280 * n); Value(2815192800 * n)
    """
    page = visit(build(program, {"dmgen.toml": f'locale = "{locale}"'}) / "index.html")
    built = page.locator(".body").evaluate_all("all => all.map(each => each.innerHTML)")
    assert [each.replace("\xa0", " ") for each in page.locator(".number").all_inner_texts()] == texts
    for index in (1, 0):
        page.select_option("[name=n]", index=index)
        ready(page)
    assert page.locator(".body").evaluate_all("all => all.map(each => each.innerHTML)") == built


def test_the_details_are_accessible_and_open_with_the_keyboard(build, visit):
    program = MONTHLY + 'Value(Sum(shown:amount), title = "Sales", compare = [Previous(when), when - 1y], id = "v")'
    page = visit(build(program, t=SALES) / "index.html", "when=2025-03..2025-04")
    viz(page, "v").locator(".detailed").first.focus()
    page.keyboard.press("Tab")
    clips = viz(page, "v").locator(".detail").evaluate_all("all => all.map(each => getComputedStyle(each).clipPath)")
    assert [each == "none" for each in clips] == [False, True]
    assert "Mar 2024 The data ends on Mar 18, 2025." in viz(page, "v").aria_snapshot()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert Axe().run(page, context=".value", options={"preload": False}).response["violations"] == []


def test_a_text_that_no_state_converts_is_no_error(build):
    program = """
        input least = Choice([5, 6])
        events = t |> Where(:level >= least) |> Derive(day = ToDate(:text))
        input when = DateRange(events:day, step = "month")
        Value(Count(Where(events, :day in when)), compare = Previous(when))
    """
    site = build(program, t="level,text\n1,soon\n2,later\n3,never\n5,2024-01-05\n6,2024-02-05\n")
    assert "Choose a range to compare" in (site / "index.html").read_text()


def test_a_change_that_is_rounded_to_zero_has_no_direction(build, visit):
    program = 'input n = Slider(min = 0, max = 200)\nValue(100_001 + n, compare = 100_000, id = "v")'
    page = visit(build(program) / "index.html")
    for n, text in [(None, "0%"), (200, "▲ +0.2%"), (2, "0%")]:
        if n:
            choose(page, n=n)
        assert (comparisons(page), viz(page, "v").locator(".good").count()) == ([f"{text} from 100,000"], n == 200)


def test_a_compared_span_of_numbers_says_that_its_end_is_excluded(build, visit):
    program = """
        input size = Range(t:n, step = 5, default = 10..15)
        Value(Count(t |> Where(:n in size)), compare = Previous(size), id = "v")
    """
    page = visit(build(program, t=[{"n": n} for n in range(30)]) / "index.html")
    assert details(page) == [["5", "5 to under 10"]]
    choose(page, size="20..30")
    assert details(page) == [["10", "10 to under 20"]]
