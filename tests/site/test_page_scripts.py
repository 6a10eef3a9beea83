"""A page loads only the scripts that it uses, and says so if one does not arrive."""

import pytest
from support.browser import data, ready, served

ROWS = "region,n\nNorth,1\nNorth,2\nSouth,4\n"
PROGRAM = """
    input region = Dropdown(t:region)
    shown = t |> Where(:region in region)
    Value(Sum(shown:n), id = "sum")
    Tabs {
      Tab("Chart") { Bar(shown, x = :region, y = Sum(:n)) }
      Tab("Rows") { shown }
    }
"""


def script_names(page):
    urls = page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    return {url.rpartition("/")[2].rpartition("-")[0] for url in urls if url.endswith(".js")} - {"model"}


@pytest.mark.parametrize(
    ("program", "scripts"),
    [
        ('"Only text."', {"page"}),
        ("Grid(t)", {"page", "grid"}),
        ("Value(Count(t))", {"page", "value"}),
        ("Bar(t)", {"page", "chart", "vega"}),
        (PROGRAM, {"page", "input", "value", "chart", "vega", "grid"}),
    ],
)
def test_a_page_loads_only_the_scripts_of_its_views(build, visit, program, scripts):
    with served(build(program, t=ROWS)) as url:
        assert script_names(visit(url)) == scripts


@pytest.mark.parametrize("script", ["input", "chart", "grid"])
def test_a_missing_script_is_reported_until_it_loads(build, visit, script):
    site = build(PROGRAM, t=ROWS)
    [path] = site.glob(f"assets/{script}-*.js")
    with served(site) as url:
        page = visit(site / "index.html", expect_errors=True)
        moved = path.rename(site / "moved")
        page.goto(f"{url}?region=North")
        page.get_by_role("alert").wait_for()
        page.get_by_role("tab", name="Rows").click()
        assert page.evaluate("dmgen.ready().then(() => 'ready', () => 'failed')") == "failed"
        assert page.locator(".out-of-date .render-error").is_visible()

        moved.rename(path)
        page.get_by_role("button", name="Try again").click()
        ready(page)
        assert data(page, "sum") == [{"value": 3}]
        assert not page.locator(".out-of-date, .render-error").count()
