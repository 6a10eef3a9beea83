"""The sites under sites/, against their data files read in plain Python or SQL."""

import csv
import json
import re
import shutil
from collections import Counter, defaultdict
from importlib.util import find_spec
from pathlib import Path

import duckdb
import jsonschema
import pytest
from axe_playwright_python.sync_playwright import Axe
from support.browser import cells, data, marks, ready, viz
from support.paths import REPOSITORY

from dmgen.library.registry import BUILTINS
from dmgen.views.charts import runtime

SOURCES = REPOSITORY / "sources"
GALLERY_PAGES = ("distributions", "time", "parts-and-places", "numbers-and-tables", "statements", "inputs-and-layout")
GALLERY = ["gallery", *(f"gallery/{name}" for name in GALLERY_PAGES)]
SALES = ["sales", "sales/finance", "sales/customers"]
PAGES = [".", *SALES, "records", "records/still-open", "traffic", "epitaphs", "epitaph-counts", "weather", *GALLERY]
# The boxes of a chart's texts, each with the angle that it is turned by.
TEXTS = """svg => [...svg.querySelectorAll(":is(.role-axis-label, .role-axis-title, .role-legend-label) text")]
    .filter(text => text.textContent && text.getAttribute("opacity") !== "0")
    .map(text => [text.textContent, /rotate/.test(text.getAttribute("transform")),
        text.getBoundingClientRect().toJSON()])"""


@pytest.fixture(scope="module")
def examples(make_project):
    """The built site, and the specs that were compiled and drawn for it."""
    project, specs, run = make_project(), defaultdict(list), runtime.run
    shutil.copy(REPOSITORY / "dmgen.toml", project.root)
    for folder in ("sites", "sources"):
        shutil.copytree(REPOSITORY / folder, project.root / folder)

    def watched(job, argument):
        specs[job].append(argument)
        return run(job, argument)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runtime, "run", watched)
        project.build()
    return project.dist, specs


@pytest.fixture
def example(examples, visit):
    return lambda name, **options: visit(examples[0] / name / "index.html", **options)


def bar_lengths(page, id_):
    return viz(page, id_).locator(".mark-rect path").evaluate_all("all => all.map(bar => bar.getBBox().width)")


def test_how_many_records_were_created_in_july_2017(example):
    with (SOURCES / "Ministry/_records.csv").open() as file:
        days = Counter(
            int(row["created"][8:10])
            for row in csv.DictReader(file)
            if row["created"].startswith("2017-07") and row["confidential"] == "false"
        )
    page = example("records")
    assert viz(page, "created").locator("h2, .number").all_inner_texts() == ["Created in Jul 2017", str(days.total())]
    assert marks(page, "days") == [f"Day: Jul {day}, 2017; Count: {count}" for day, count in sorted(days.items())]
    assert "synthetic" in page.locator(".prose").inner_text()


@pytest.mark.parametrize("scripted", [True, False])
def test_which_urls_most_often_returned_404(example, scripted):
    counts = Counter(re.findall(r'"\w+ (\S+) HTTP\S+" 404 ', (SOURCES / "Hexarc/log.log").read_text()))
    top = sorted(counts.items(), key=lambda each: (-each[1], each[0]))[:10]
    page = example("traffic", java_script_enabled=scripted)
    assert marks(page, "urls") == [f"Count: {count}; URL: {url}" for url, count in top]
    lengths = bar_lengths(page, "urls")
    assert [length / lengths[0] for length in lengths] == pytest.approx(
        [count / top[0][1] for _, count in top], abs=0.001
    )


def test_the_commonest_epitaphs(example):
    counts = Counter(re.findall(r"epitaph=([^\t]+)", (SOURCES / "Trans/stats.xlog").read_text()))
    top = sorted(counts.items(), key=lambda each: (-each[1], each[0]))
    page = example("epitaphs")
    assert marks(page, "epitaphs") == [f"Count: {count}; Epitaph: {epitaph}" for epitaph, count in top[:10]]
    assert data(example("epitaph-counts"), "console") == [
        {"epitaph": epitaph, "count": count} for epitaph, count in top
    ]


def test_seattles_weather(example):
    with Path(find_spec("vega_datasets").origin).with_name("_data").joinpath("seattle-weather.csv").open() as file:
        days = [row for row in csv.DictReader(file) if row["date"].startswith("2015")]
    page = example("weather")
    assert data(page, "rain")[0]["value"] == pytest.approx(sum(float(day["precipitation"]) for day in days))
    assert [float(mark.split()[-1]) for mark in marks(page, "highs")] == [float(day["temp_max"]) for day in days]


@pytest.mark.parametrize(
    ("inputs", "days", "others"),
    [
        ({}, ("2025-10-01", "2025-12-31"), "true"),
        ({"when": "30d"}, ("2025-12-02", "2025-12-31"), "true"),
        ({"when": ""}, ("2023-01-01", "2025-12-31"), "true"),
        ({"when": "2025-07-01..2025-10-01", "region": "West"}, ("2025-07-01", "2025-09-30"), "true"),
        (
            {"when": "2024-10-15..2025-02-11", "segment": "Café", "category": ["Coffee", "Tea"]},
            ("2024-10-15", "2025-02-10"),
            "segment = 'Café' AND category IN ('Coffee', 'Tea')",
        ),
        (
            {"when": "2023-11-20..2024-01-10", "region": "West", "channel": "Store"},
            ("2023-11-20", "2024-01-09"),
            "channel = 'Store'",
        ),
    ],
)
def test_the_sales_dashboard_agrees_with_sql(example, inputs, days, others):
    db = duckdb.connect()
    db.read_parquet(str(SOURCES / "Shop/orders.parquet")).create_view("source")
    db.execute("""CREATE VIEW orders AS SELECT *, date_trunc('quarter', min(ordered) OVER (PARTITION BY customer))
        AS cohort FROM source""")
    region = f"region = '{inputs['region']}'" if "region" in inputs else "true"
    every_region = f"FROM orders WHERE {others} AND ordered BETWEEN '{days[0]}' AND '{days[1]}'"
    shown = f"{every_region} AND {region}"
    before = (
        f"FROM orders WHERE {others} AND {region} AND ordered + INTERVAL 1 YEAR BETWEEN '{days[0]}' AND '{days[1]}'"
    )
    revenue = "sum(amount)::DOUBLE"
    page = example("sales")
    page.evaluate("inputs => dmgen.set(inputs)", inputs)

    def expected(query):
        return db.sql(query).fetchall()

    def rows(id_):
        return [tuple(row.values()) for row in data(page, id_)]

    assert "synthetic" in page.locator(".prose").inner_text()
    measures = {
        "revenue": revenue,
        "orders": "count(*)",
        "customers": "count(DISTINCT customer)",
        "median": "median(amount * 100) / 100",
    }
    for id_, measure in measures.items():
        [(now, then)] = expected(f"SELECT (SELECT {measure} {shown}), (SELECT {measure} {before})")
        assert data(page, id_)[0]["value"] == pytest.approx(now, abs=1e-6)
        last_year = viz(page, id_).locator(".comparison", has_text="last year").all_inner_texts()
        change = re.search(r"([\d.]+)%", "".join(last_year).replace(",", ""))
        if inputs == {"when": ""}:
            assert not change
        else:
            assert ("partial" in last_year[0].lower()) == (days[0] < "2024")
            # A change from nothing is a difference.
            assert not then or float(change[1]) == pytest.approx(abs(now / then - 1) * 100, abs=0.051)
    assert rows("regions") == expected(f"SELECT {revenue}, region {every_region} GROUP BY 2 ORDER BY 1 DESC")
    assert rows("products") == expected(
        f"SELECT {revenue}, product, category {shown} GROUP BY 2, 3 ORDER BY 1 DESC, 2 LIMIT 10"
    )
    assert sorted(rows("months")) == sorted(
        expected(f"SELECT strftime(ordered, '%Y-%m-01'), {revenue}, category {shown} GROUP BY 1, 3")
    )

    # The filters follow the viewer to the program's other pages.
    page.locator("a[href*='finance/']:visible").first.click()
    page.wait_for_url("**/finance/**")
    ready(page)
    assert [(row[0], row[2], row[3]) for row in cells(page, "categories")] == expected(
        f"""SELECT category, format('{{:,}}', count(*)), format('{{:,}}', count(DISTINCT customer))
            {shown} GROUP BY 1 ORDER BY 1"""
    )
    page.locator("a[href*='customers/']:visible").first.click()
    page.wait_for_url("**/customers/**")
    assert sorted(rows("cohorts")) == sorted(
        expected(f"""SELECT strftime(date_trunc('quarter', ordered), '%Y-%m-%d'), strftime(cohort, '%Y-%m-%d'),
            count(DISTINCT customer) FROM orders WHERE {others} AND {region} GROUP BY 1, 2""")
    )
    assert [(row[0], row[2], row[-1]) for row in cells(page, "latest")] == expected(
        f"SELECT id::TEXT, customer, '$' || amount {shown} ORDER BY id DESC LIMIT 10"
    )


@pytest.mark.slow
def test_the_gallery_shows_every_visualization_beside_its_source(examples):
    shown = " ".join(
        code
        for name in GALLERY
        for code in re.findall(r"(?s)<pre.*?</pre>", (examples[0] / name / "index.html").read_text())
    )
    names = {name for name, function in BUILTINS.items() if function.group in ("Visualizations", "Layout")}
    assert names - set(re.findall(r"\w+", shown)) == {"Example", "Freshness"}


def test_vega_parses_and_runs_every_compiled_spec_with_no_warning(examples, example):
    """No dependency ships Vega's own schema, so its parser checks the specs. The gallery has every kind of chart."""
    warnings = """async specs => {
        const messages = [], log = (...words) => messages.push(words.join(" "));
        const logger = {level() {}, info() {}, debug() {}, warn: log, error: log};
        for (const spec of specs) await new vega.View(vega.parse(spec), {renderer: "none", logger}).runAsync();
        // A layer with no rows, such as that of a line's lone points, has no extent.
        return messages.filter(message => !message.startsWith("Infinite extent"));
    }"""
    page, specs = example("gallery"), examples[1]["draw"]
    assert len(specs) > 30
    assert page.evaluate(warnings, specs) == []
    assert page.evaluate(warnings, [{"scales": [{"name": "s", "type": "band", "zero": True, "base": 2}]}]) != []


@pytest.mark.slow
def test_every_spec_is_valid_vega_lite(examples):
    schema = Path(find_spec("altair").origin).parent / "vegalite/v6/schema/vega-lite-schema.json"
    validator = jsonschema.Draft7Validator(json.loads(schema.read_text(encoding="utf-8")))
    assert len(examples[1]["compile"]) > 40
    for spec in examples[1]["compile"]:
        error = None if validator.is_valid(spec) else jsonschema.exceptions.best_match(validator.iter_errors(spec))
        assert error is None, f"{error.json_path}: {error.message[:300]}"


@pytest.mark.chromium_only("emulates a colour scheme")
@pytest.mark.parametrize("name", PAGES)
def test_axe_finds_nothing_serious_in_either_theme(example, name):
    page = example(name)
    # The marks of a chart are alike, and thousands of them would take axe minutes.
    page.evaluate("document.querySelectorAll('.role-mark > :nth-child(n + 6)').forEach(mark => mark.remove())")
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
        assert [
            (each["id"], each["nodes"][0]["html"][:200]) for each in found if each["impact"] in ("serious", "critical")
        ] == []


@pytest.mark.parametrize("width", [375, 1280])
def test_nothing_overflows_and_no_label_is_clipped_or_overlaps(example, width):
    page, errors = example(".", viewport={"width": width, "height": 800}), []
    for name in PAGES:
        page.goto(page.url.partition("/dist/")[0] + f"/dist/{name}/index.html")
        page.evaluate("dmgen.ready()")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        for svg in page.locator(".plot svg:visible").all():
            card, texts = (
                svg.evaluate("svg => svg.closest('.card:not(.card *)').getBoundingClientRect().toJSON()"),
                svg.evaluate(TEXTS),
            )
            errors += [(name, text) for text, _, box in texts if overlap(box, card) < box["width"] * box["height"] - 1]
            level = [(text, box) for text, turned, box in texts if not turned]
            errors += [(name, a[0], b[0]) for at, a in enumerate(level) for b in level[:at] if overlap(a[1], b[1]) > 12]
    assert errors == []


def overlap(a, b):
    across, down = (
        min(a[end], b[end]) - max(a[start], b[start]) for start, end in (("left", "right"), ("top", "bottom"))
    )
    return max(0, across) * max(0, down)


@pytest.mark.chromium_only("turns JavaScript off")
def test_vega_takes_over_with_no_jump(example):
    boxes = (
        "all => all.flatMap(each => { const b = each.getBoundingClientRect(); return [b.x, b.y, b.width, b.height] })"
    )
    # The build draws for the page's full width, which it has beside the sidebar in this window.
    window = {"width": 1440, "height": 900}
    pages = (example("epitaphs", java_script_enabled=scripted, viewport=window) for scripted in (False, True))
    built, live = (page.locator("figure, .role-mark path").evaluate_all(boxes) for page in pages)
    assert live == pytest.approx(built, abs=3)
