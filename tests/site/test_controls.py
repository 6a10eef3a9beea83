"""The controls as people use them: key by key, by touch, with slow files, with Back, and on paper."""

import json
from datetime import date, timedelta
from itertools import takewhile
from urllib.parse import parse_qs, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from support.browser import data, ready, served, viz

SALES = [
    {"day": str(date(2023, 2, 1) + timedelta(n)), "region": "NSE"[n % 3], "shop": f"{'NSE'[n % 3]}{n % 4}", "n": n}
    for n in range(680)
]
# The newest day is 2024-12-11.
PRESETS = 'presets = [30d, "month to date", "year to date", "last month"]'
DATED = f"""
    input when = DateRange(t:day, step = "day", {PRESETS})
    Value(Sum(Where(t, :day in when):n), id = "total")
    Markdown("{{when}}", id = "words")
"""
PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True}


def total(page):
    return data(page, "total")[0]["value"]


def expected(keep):
    return sum(row["n"] for row in SALES if keep(row))


def between(first, last):
    return expected(lambda row: first <= row["day"] <= last)


def query_of(page):
    ready(page)
    return parse_qs(urlsplit(page.url).query, keep_blank_values=True)


def shown_range(page):
    """The preset, the two dates, and the text that names the range."""
    ready(page)
    ends = [field.input_value() for field in page.locator("input[type=date][name=when]").all()]
    return page.locator(".presets :checked").text_content(), *ends, viz(page, "words").inner_text()


def history_length(page):
    ready(page)
    return page.evaluate("history.length")


def hold(page, pattern):
    """Keeps the requests for some files waiting, and returns the function that lets them and all later ones go."""
    waiting, released = [], []
    page.route(pattern, lambda route: route.continue_() if released else waiting.append(route))

    def release():
        released.append(True)
        for route in waiting:
            route.continue_()

    return release


def test_presets_and_a_typed_range_share_one_control(build, visit):
    page = visit(build(DATED, t=SALES) / "index.html", locale="en-US")
    assert shown_range(page) == ("Last 30 days", "2024-11-12", "2024-12-11", "Last 30 days")
    page.get_by_label("When", exact=True).select_option(label="Last month")
    assert shown_range(page) == ("Last month", "2024-11-01", "2024-11-30", "Last month")
    assert (total(page), query_of(page)) == (between("2024-11-01", "2024-11-30"), {"when": ["last month"]})
    for end, keys in (("from", "06012024"), ("to", "10152024")):
        page.get_by_label(f"When {end}").focus()
        page.keyboard.type(keys, delay=30)
    assert shown_range(page) == ("Custom", "2024-06-01", "2024-10-15", "Jun 1, 2024 to Oct 15, 2024")
    assert (total(page), query_of(page)) == (between("2024-06-01", "2024-10-15"), {"when": ["2024-06-01..2024-10-16"]})
    page.go_back()
    page.go_back()
    assert shown_range(page) == ("Last month", "2024-11-01", "2024-11-30", "Last month")
    page.evaluate("dmgen.set({ when: 'year to date' })")
    page.reload()
    assert (shown_range(page)[0], total(page)) == ("Year to date", between("2024", "2025"))
    page.get_by_label("When", exact=True).select_option(label="All")
    assert (shown_range(page)[::3], total(page), query_of(page)) == (("All", "All"), expected(bool), {"when": [""]})


@pytest.mark.parametrize(
    ("first", "last"), [("01012024", "12312023"), ("02012023", "02282023"), ("12012024", "12112024")]
)
def test_a_range_is_typed_with_the_tab_key_alone(build, visit, first, last):
    page = visit(build(DATED, t=SALES) / "index.html", locale="en-US")
    page.get_by_label("When", exact=True).focus()
    for end, keys in (("from", first), ("to", last)):
        focused = page.locator(f"#input-when-{end}:focus")
        for _ in takewhile(lambda _, focused=focused: not focused.count(), range(6)):
            page.keyboard.press("Tab")
        page.keyboard.type(keys)
    page.keyboard.press("Enter")
    start, end = (f"{keys[4:]}-{keys[:2]}-{keys[2:4]}" for keys in (first, last))
    assert shown_range(page)[1:3] == (min(start, end), end)
    assert total(page) == between(min(start, end), end)


def test_a_date_is_typed_into_a_range_within_one_month(build, visit):
    program = 'input when = DateRange(t:day)\nValue(Sum(Where(t, :day in when):n), id = "total")'
    page = visit(build(program, t=SALES[:28]) / "index.html", locale="en-US")
    page.get_by_label("When to").focus()
    page.keyboard.type("02102023")
    assert total(page) == between("2023-02-01", "2023-02-10")


def test_a_date_past_the_data_becomes_the_one_that_applies(build, visit):
    page = visit(build(DATED, t=SALES) / "index.html", "when=2024-03-01..2024-04-01", locale="en-US")
    page.get_by_label("When from").focus()
    page.keyboard.type("05052019", delay=30)
    assert shown_range(page)[1:3] == ("2023-02-01", "2024-03-31")
    assert total(page) == between("2023", "2024-03-31")


@pytest.mark.chromium_only
def test_a_day_is_picked_in_the_browsers_calendar(build, visit):
    page = visit(build(DATED, t=SALES) / "index.html", "when=2024-03-10..2024-04-01", locale="en-US")
    entries, field = history_length(page), page.get_by_label("When from")
    field.focus()
    page.keyboard.press("Space")
    page.wait_for_function("document.querySelector('[type=date]').matches(':open')")
    # The calendar reports each day that its keys pass, so it is ready once the first has arrived.
    for _ in takewhile(lambda _: field.input_value() == "2024-03-10", range(30)):
        page.keyboard.press("ArrowDown")
        page.wait_for_timeout(300)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    page.wait_for_function("!document.querySelector('[type=date]').matches(':open')")
    picked = field.input_value()
    assert date.fromisoformat(picked).weekday() == 0
    assert (total(page), history_length(page)) == (between(picked, max(picked, "2024-03-31")), entries + 1)


def test_the_page_names_the_preset_that_was_picked_among_equal_ones(build, visit):
    page = visit(build(DATED, t=SALES[:345]) / "index.html")
    for label in ("Year to date", "Month to date"):
        page.get_by_label("When", exact=True).select_option(label=label)
        assert shown_range(page) == (label, "2024-01-01", "2024-01-11", label)


def test_presets_follow_each_page_and_another_input_and_a_brush(build, visit):
    program = f"""
        page "{{last}}" at "p{{last}}" for last in [400, 679] {{
          input shops = MultiSelect(Derive(t, k = :n % 20):k)
          own = Where(t, :n <= last and :n % 20 in shops)
          input when = DateRange(own:day, step = "day", {PRESETS}, default = "month to date")
          Value(Sum(Where(own, :day in when):n), id = "total")
          Markdown("{{when}}", id = "words")
          Bar(Where(own, :day in when), x = Year(:day), y = Sum(:n), select = when, id = "years")
        }}
    """
    page = visit(build(f'publish "rows"\n{program}', t=SALES) / "p400/index.html")
    assert shown_range(page) == ("Month to date", "2024-03-01", "2024-03-07", "Month to date")
    page.evaluate("dmgen.set({ shops: [1, 2] })")
    assert shown_range(page) == ("Month to date", "2024-02-01", "2024-02-18", "Month to date")
    assert total(page) == 381 + 382
    viz(page, "years").locator(".mark-rect path").last.click()
    assert shown_range(page)[:3] == ("Year to date", "2024-01-01", "2024-02-18")


def test_a_week_range_ends_on_its_last_day(build, visit):
    program = 'input when = DateRange(t:day, step = "week")\nMarkdown("{when}; {when - 1w}", id = "words")'
    page = visit(build(program, t=SALES) / "index.html")
    assert viz(page, "words").inner_text() == "Jan 30, 2023 to Dec 15, 2024; none"
    page.evaluate("dmgen.set({ when: '2023-03-27..2023-04-10' })")
    assert page.get_by_label("When to").locator(":checked").inner_text() == "Apr 9, 2023"
    assert viz(page, "words").inner_text() == "Mar 27, 2023 to Apr 9, 2023; Mar 20, 2023 to Apr 2, 2023"


SLIDER = """
    input share = Slider(min = -0.3, max = 1, step = 0.1, default = 0.2, format = "percent")
    Value(Sum(Where(t, :n < share * 100):n), id = "total")
"""


@pytest.mark.parametrize("width", [375, 1280])
def test_a_drag_of_a_slider_is_one_history_entry(build, visit, width):
    page = visit(build(SLIDER, t=SALES) / "index.html", viewport={"width": width, "height": 800})
    slider, entries = page.get_by_role("slider", name="Share"), history_length(page)
    box = slider.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.4, box["y"] + box["height"] / 2)
    page.mouse.down()
    for fraction in (0.1, 0.5, 0.8, 1):
        page.mouse.move(box["x"] + box["width"] * fraction, box["y"] + box["height"] / 2, steps=3)
        ready(page)
    assert (total(page), slider.bounding_box()["width"]) == (sum(range(100)), pytest.approx(box["width"], abs=12))
    page.mouse.up()
    assert (query_of(page), history_length(page)) == ({"share": ["1.0"]}, entries + 1)
    page.go_back()
    assert (total(page), slider.input_value()) == (sum(range(20)), "0.2")


def test_a_slider_shows_exact_steps_by_keyboard(build, visit):
    page = visit(build(SLIDER.replace('"percent"', '".0%"'), t=SALES) / "index.html")
    slider = page.get_by_role("slider")
    for key, text, label in (("ArrowRight", "0.3", "30%"), ("Home", "-0.3", "-30%"), ("ArrowRight", "-0.2", "-20%")):
        slider.press(key)
        assert query_of(page) == {"share": [text]}
        assert slider.get_attribute("aria-valuetext") == page.inner_text(".control b")
        assert page.inner_text(".control b").replace("\u2212", "-") == label
    page.evaluate("dmgen.set({ share: 0 })")
    assert (float(slider.input_value()), page.get_by_role("status").count()) == (0, 0)
    page.evaluate("dmgen.set({ share: 0.25 })")
    assert "Share has no choice “0.25”" in page.get_by_role("status").inner_text()


def test_a_slider_of_many_steps_keeps_the_page_small(build, visit, project):
    site = build('input n = Slider(max = 100_000, default = 5)\nValue(n * Count(t), id = "total")', t=SALES)
    assert sum(len(content) for path, content in project.files().items() if not path.startswith("assets")) < 100_000
    assert total(visit(site / "index.html", "n=99999")) == 99_999 * len(SALES)


@pytest.mark.parametrize("flags", [(), ("--single-file",)])
def test_a_search_is_typed_key_by_key(build, visit, flags):
    program = 'input shop = Search(t:shop)\nGrid(Distinct(Where(t, :shop in shop):shop), id = "shops")'
    page = visit(build(program, t=SALES, flags=flags) / "index.html")
    field, entries = page.get_by_role("searchbox", name="Shop"), history_length(page)
    field.focus()
    for key in ("2", "x", "Backspace", "Home", "s"):
        page.keyboard.press(key)
        ready(page)
    assert (field.input_value(), [row["shop"] for row in data(page, "shops")]) == ("s2", ["S2"])
    page.keyboard.press("Enter")
    assert (query_of(page), history_length(page)) == ({"shop": ["s2"]}, entries + 1)
    page.go_back()
    assert (len(data(page, "shops")), field.input_value()) == (12, "")


BUTTONS = """
    input region = Dropdown(t:region, style = "buttons")
    regional = Where(t, :region in region)
    input shops = MultiSelect(regional:shop, style = "buttons")
    input factor = Choice([1, 10], style = "buttons")
    Value(Sum(Where(regional, :shop in shops):n) * factor, id = "total")
"""


@pytest.mark.chromium_only
def test_button_groups_by_keyboard_and_touch(build, visit):
    page = visit(build(BUTTONS, t=SALES) / "index.html", **PHONE)
    page.get_by_role("radiogroup", name="Region").get_by_role("radio", name="All").press("ArrowRight")
    assert total(page) == expected(lambda row: row["region"] == "E")
    shops = page.get_by_role("group", name="Shops")
    assert shops.locator("label").all_inner_texts() == ["All", "E0", "E1", "E2", "E3"]
    for name in ("E1", "E3", "10"):
        page.get_by_label(name, exact=True).tap()
    assert total(page) == 10 * expected(lambda row: row["shop"] in ("E1", "E3"))
    assert not shops.get_by_label("All").is_checked()
    shops.get_by_label("All").tap()
    assert query_of(page) == {"region": ["E"], "factor": ["10"]}
    assert shops.locator(":checked").count() == 1


def test_too_many_buttons_are_an_error(build_error):
    assert "680 options" in build_error('input n = Dropdown(t:n, style = "buttons")\n"{n}"', t=SALES)


@pytest.mark.parametrize("style", ["list", "buttons"])
def test_no_tick_or_key_is_lost_while_data_files_are_slow(build, visit, style):
    program = f"""
        input shops = MultiSelect(t:shop, style = "{style}")
        input text = Search(t:region)
        Grid(Where(t, :shop in shops and :region in text), id = "rows")
    """
    with served(build(program, t=SALES)) as url:
        page = visit(url)
        release = hold(page, "**/*")
        if style == "list":
            page.click(".picker summary")
        for shop in ("N0", "S1", "N2"):
            page.get_by_role("button" if style == "list" else "checkbox", name=shop).click()
        assert page.locator(".control [aria-pressed=true], .buttons :checked").count() == 3
        page.get_by_label("Text").press_sequentially("xn")
        for key in ("Home", "Delete"):
            page.keyboard.press(key)
        assert page.get_attribute("main", "aria-busy") == "true"
        release()
        assert query_of(page) == {"shops": ["N0", "N2", "S1"], "text": ["n"]}
        assert {row["shop"] for row in data(page, "rows")} == {"N0", "N2"}


def test_changes_before_the_controls_script_has_run_are_kept(build, visit):
    program = f"""
        input region = Dropdown(t:region)
        input when = DateRange(t:day, step = "day", {PRESETS})
        input other = DateRange(t:day, step = "day", {PRESETS})
        input months = DateRange(t:day, step = "month", default = @2024)
        input least = Slider(0, 50)
        input text = Search(t:shop)
        input shops = MultiSelect(t:shop, style = "buttons")
        input on = Toggle(true)
        input untouched = Choice([1, 2])
        Value(Sum(Where(t, :region in region and :day in when):n), id = "total")
    """
    with served(build(program, t=SALES)) as url:
        page = visit(url, locale="en-US")
        release = hold(page, "**/input*.js")
        page.goto(f"{url}?untouched=2&when=2024-01-01..2024-09-01", wait_until="domcontentloaded")
        page.get_by_label("Region").select_option("S")
        page.get_by_label("Other", exact=True).select_option(label="Last month")
        page.get_by_role("button", name="All").click()
        page.get_by_label("Least").fill("7")
        page.get_by_label("Text").fill("abc")
        page.get_by_label("N3").check()
        page.get_by_label("On", exact=True).uncheck()
        page.get_by_label("When from").focus()
        page.keyboard.type("060120")
        release()
        ready(page)
        page.keyboard.type("24")
        found = {name: value for name, [value] in query_of(page).items()}
        assert found == {"region": "S", "other": "last month", "months": "", "least": "7", "text": "abc"} | {
            "shops": "N3",
            "on": "false",
            "untouched": "2",
            "when": "2024-06-01..2024-09-01",
        }
        assert total(page) == expected(lambda row: row["region"] == "S" and "2024-06" <= row["day"] < "2024-09")


def test_a_stale_value_in_a_link_to_a_multiselect_gets_a_notice(build, visit):
    program = 'input shops = MultiSelect(t:shop)\nValue(Sum(Where(t, :shop in shops):n), id = "total")'
    page = visit(build(program, t=SALES) / "index.html", "shops=N0&shops=gone")
    assert page.get_by_role("status").inner_text() == "Shops has no choice “gone”, so the others are shown."
    assert total(page) == expected(lambda row: row["shop"] == "N0")


@pytest.mark.parametrize(
    ("control", "chosen", "kept"), [("Dropdown", ["N0"], []), ("MultiSelect", ["N0", "S1"], ["S1"])]
)
def test_a_dependent_choice_that_loses_its_option_stays_cleared(build, visit, control, chosen, kept):
    program = f"""
        input region = Dropdown(t:region)
        input shop = {control}(Where(t, :region in region):shop)
        Value(Sum(Where(t, :region in region and :shop in shop):n), id = "total")
    """
    page = visit(build(program, t=SALES) / "index.html")
    page.evaluate(f"dmgen.set({{ shop: {json.dumps(chosen)} }})")
    for region in ("S", ""):
        page.get_by_label("Region").select_option(region)
        assert (query_of(page).get("shop", []), page.get_by_role("status").count()) == (kept, 0)
    assert total(page) == expected(lambda row: not kept or row["shop"] in kept)
    page.go_back()
    page.go_back()
    assert (query_of(page), total(page)) == ({"shop": chosen}, expected(lambda row: row["shop"] in chosen))


EVERY_CONTROL = f"""
    input when = DateRange(t:day, step = "day", {PRESETS})
    input days = DateRange(t:day)
    input months = DateRange(t:day, step = "month", presets = [3mo, "last year"], default = @2023)
    input size = Range(t:n, step = 100, default = 100..300)
    input shops = MultiSelect(t:shop, default = ["E0", "N1", "S2"])
    input region = Dropdown(t:region, style = "buttons")
    input least = Slider(0, 5000, step = 50, default = 1500, format = "$,.0f")
    input text = Search(t:shop, default = "<i>")
    input on = Toggle()
"""
ON_PAPER = [
    "Last 30 days (Nov 12, 2024 to Dec 11, 2024)",
    "All",
    "Last year (Jan 2023 to Dec 2023)",
    "100 to 299",
    "E0, N1, S2",
    "All",
    "$1,500",
    "<i>",
    "No",
]


@pytest.mark.chromium_only
def test_print_shows_each_choice_in_full_as_plain_text(build, visit):
    file = build(f"{EVERY_CONTROL}Count(t)", t=SALES) / "index.html"
    built, page = visit(file, java_script_enabled=False), visit(file)
    for each in (built, page):
        each.emulate_media(media="print")
        assert each.locator(".applied:visible").all_inner_texts() == ON_PAPER
        assert each.locator(".control :is(input, select, summary, button):visible").count() == 0
    page.evaluate("dmgen.set({ shops: ['E0', 'E1', 'N2', 'S3'], on: true })")
    assert page.locator(".applied").all_inner_texts()[4::4] == ["E0, E1, N2, S3", "Yes"]


@pytest.mark.parametrize("layout", ["SidePanel { %s }", "Row { Card { %s }; Count(t); Count(t); Count(t) }", "%s"])
@pytest.mark.parametrize("width", [375, 1280])
def test_every_control_fits_its_place(build, visit, layout, width):
    site = build(f"{layout % EVERY_CONTROL}\nCount(t)", t=SALES)
    page = visit(site / "index.html", viewport={"width": width, "height": 800})
    overflowing = """controls => controls.filter(control => {
        const edge = Math.min(control.getBoundingClientRect().right, control.parentNode.getBoundingClientRect().right)
        const parts = [control, ...control.querySelectorAll('*')].filter(part => part.checkVisibility())
        return parts.some(part => part.getBoundingClientRect().right > edge + 1)
    }).map(control => control.firstElementChild.textContent)"""
    assert page.locator(".control").evaluate_all(overflowing) == []


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing(build, visit, scheme):
    with served(build(f"{EVERY_CONTROL}Count(t)", t=SALES)) as url:
        results = Axe().run(visit(url, color_scheme=scheme))
    assert not results.violations_count, results.generate_report()


def test_the_words_and_dates_follow_the_sites_locale(build, visit):
    page = visit(build(DATED, {"dmgen.toml": 'locale = "de"'}, t=SALES) / "index.html", locale="en-US")
    assert shown_range(page)[::3] == ("Letzte 30 Tage", "Letzte 30 Tage")
    page.evaluate("dmgen.set({ when: '2024-05-01..2024-05-11' })")
    assert page.locator(".day").all_inner_texts() == ["1. Mai 2024", "10. Mai 2024"]
    assert shown_range(page)[3] == "1. Mai 2024 bis 10. Mai 2024"


def test_a_slider_follows_its_page_and_another_input_and_survives_a_refresh(build, visit):
    program = """
        page "{last}" at "p{last}" for last in [40, 679] {
          input shops = MultiSelect(t:shop)
          input text = Search(t:region)
          own = Where(t, :n <= last and :shop in shops)
          input least = Slider(min = Min(own:n), max = Max(own:n), step = 5)
          Grid(Where(own, :n >= least and :region in text) |> Select(:n, :region), id = "rows", publish = "rows")
        }
    """
    with served(build(program, t=SALES)) as url:
        page = visit(f"{url}p40/")
        slider = page.get_by_role("slider")
        assert [slider.get_attribute(end) for end in ("min", "max")] == ["0", "40"]
        page.evaluate("dmgen.set({ shops: ['S1', 'S2', 'N1'], text: 's' })")
        slider.press("End")
        slider.press("ArrowLeft")
        for _ in range(2):
            assert ([row["n"] for row in data(page, "rows")], slider.input_value()) == ([37], "35")
            assert page.get_by_label("Text").input_value() == "s"
            page.evaluate("dmgen.refresh()")
