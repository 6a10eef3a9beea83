"""What a site holds, where it puts it, and what a page loads."""

import json
import re

import pytest
from support.browser import cells, data, ready, served, viz

ROWS = [{"kind": kind, "n": n, "secret": f"SECRET{kind}"} for n, kind in enumerate("abc", 1)]


def everything(site):
    return "".join(path.read_text(encoding="utf-8") for path in sorted(site.rglob("*.*")) if "vega" not in path.name)


def pages(site):
    return sorted(path.relative_to(site).as_posix() for path in site.rglob("*.html"))


def test_routes(build):
    programs = {
        "sites/games/deaths.dm": 'page "First" { 1 }\npage "By ship, 2" { 2 }\npage "東京" { 3 }\n'
        'page "x" at "/a/b/" { 4 }',
        "sites/games/index.dm": "print 1",
        "sites/each.dm": 'page "Size {n}" for n in [1, 2] { n }',
    }
    found = pages(build(None, programs))
    assert [path for path in found if "--" not in path] == [
        "404.html",
        "each/index.html",
        "each/size-1/index.html",
        "each/size-2/index.html",
        "games/deaths/a/b/index.html",
        "games/deaths/by-ship-2/index.html",
        "games/deaths/index.html",
        "games/index.html",
        "index.html",
    ]
    assert len(found) == 10


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ('page "a" at "x" { 1 }\npage "b" at "X" { 2 }', "2:13: error: Two pages have the URL `/X/`"),
        ('page "a" at "x" for n in [1, 2] { n }', "Two pages have the URL `/x/`"),
        ('page "a" at "../x" { 1 }', "path cannot hold `..`"),
        ('Value(1, id = "a")\nValue(2, id = "a")', 'have the id "a"'),
        ('page "a" { "[x](secnd)" }\npage "Second" { 2 }', "did you mean `second`"),
        (
            'page "a" { Grid(t, link = "of/{:kind}") }\npage "{k}" at "of/{k}" for k in ["a", "b"] { 1 }',
            "leads to `of/c`",
        ),
        ('"[x](../../dmgen.toml)"', "no such page or file"),
        ('"[x](index.dm)"', "no such page or file"),
        (
            'Map(t, region = :kind, color = :n, shapes = "../sources/T/t.json")',
            "no file `../sources/T/t.json` under sites/",
        ),
        ("Tabs { 1 }", "`Tabs` can hold only `Tab`s"),
    ],
)
def test_errors_in_a_site_fail_the_build(build_error, program, message):
    assert message in build_error(program, t=ROWS)


def test_no_column_is_published_that_no_view_shows(build):
    program = """
        Bar(t)
        Grid(t, columns = [:kind])
        Value(1, trend = t |> Select(:secret, :n))
        Histogram(t, x = :n)
        VegaLite(t, r\"""{"mark": "bar", "encoding": {
          "x": {"field": "kind"}, "y": {"field": "n", "type": "quantitative"}}}\""")
    """
    assert "SECRET" not in everything(build(program, t=ROWS))


def test_nothing_is_published_for_the_states_in_which_a_branch_is_hidden(build, tmp_path):
    program = """
        page "Front" {
          input kind = Choice(t:kind)
          if Count(t) > 9 { Grid(t) }
          if kind == "z" { Grid(t) }
          if kind != "b" {
            if kind != "c" { Bar(t |> Where(:kind == kind), color = :secret, id = "shown") }
          }
        }
        page "{kind}" at "of/{kind}" for kind in t:kind {
          if kind == "a" { "{First(t:secret, where = :kind == kind)}" }
        }
    """
    report = tmp_path / "report.json"
    site = build(program, t=ROWS, flags=("--report", str(report)))
    assert set(re.findall("SECRET.", everything(site))) == {"SECRETa"}
    published = {each["view"]: (each["columns"], each["rows"]) for each in json.loads(report.read_text())["published"]}
    assert published["shown"] == (["kind", "n", "secret"], 1)


@pytest.mark.chromium_only("counts the requests for files")
def test_a_change_loads_one_file_of_many_under_any_path(build, visit):
    program = """
        input group = Dropdown(t:group)
        shown = t |> Where(:group in group)
        Grid(shown, id = "rows")
        Value(Sum(shown:n), id = "sum")
    """
    site = build(program, t="group,n\n" + "".join(f"{n % 100},{n}\n" for n in range(40_000)))
    assert len(list(site.glob("assets/data-*"))) > 3
    assert (site / "index.html").stat().st_size < 20_000
    with served(site.parent) as url:
        for target in (f"{url}{site.name}/", site / "index.html"):
            page, loaded = visit(target), []
            page.on("request", lambda request, loaded=loaded: loaded.append(request.url))
            page.select_option("[name=group]", "7")
            assert data(page, "sum") == [{"value": sum(range(7, 40_000, 100))}]
            assert len(loaded) == 1


def test_a_page_says_when_its_data_cannot_be_loaded(build, visit):
    program = 'input group = Choice(t:group)\nGrid(t |> Where(:group == group), id = "rows")'
    site = build(program, t="group,n\n" + "".join(f"{n % 10},{n}\n" for n in range(20_000)))
    page = visit(site / "index.html", expect_errors=True)
    (site / "assets").rename(site / "gone")
    page.select_option("[name=group]", "7")
    assert "could not be loaded" in page.get_by_role("alert").inner_text()
    (site / "gone").rename(site / "assets")
    ready(page)
    assert (cells(page, "rows")[0], page.get_by_role("alert").count()) == (["7", "7"], 0)


@pytest.mark.chromium_only("counts the requests for files")
def test_a_grid_of_100_000_rows_sorts_searches_and_pages(build, visit):
    site = build(
        'Grid(t, id = "grid")', t="name,n\n" + "".join(f"item {n},{n * 7 % 100_000}\n" for n in range(100_000))
    )
    page = visit(site / "index.html")
    grid = viz(page, "grid")
    loaded = []
    page.on("request", lambda request: loaded.append(request.url))
    page.reload()
    ready(page)
    assert loaded and not any("/data-" in url for url in loaded)
    for _ in range(2):
        grid.get_by_role("button", name="Name").click()
    grid.get_by_label("Next rows").click()
    ready(page)
    assert (cells(page, "grid")[0][0], grid.get_by_role("status").inner_text()) == ("item 99979", "21–40 of 100,000")
    grid.get_by_label("Search rows").fill("ITEM 12345 86,415")
    ready(page)
    assert cells(page, "grid") == [["item 12345", "86,415"]]
    assert page.evaluate("dmgen.data('grid').then(rows => rows.length)") == 100_000


def test_many_pages_stay_out_of_the_menus_and_are_found_by_search(build, visit):
    program = 'program "Fleet"\npage "All" { 1 }\npage "Ship {n}" at "ships/{n}" for n in 0..300 { n }'
    page = visit(build(None, {"sites/fleet.dm": program}) / "index.html")
    assert page.locator("a").count() < 12
    page.keyboard.press("/")
    page.keyboard.type("ship 27")
    page.get_by_role("link", name="Ship 270").wait_for()
    page.keyboard.press("Enter")
    page.wait_for_url("**/fleet/ships/27/index.html")
    assert page.locator(".breadcrumbs a").all_inner_texts() == ["Dashboards", "Fleet"]
    assert page.locator("a").count() < 12


def test_project_files_are_published_only_when_static_or_linked(build, visit):
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>'
    files = {
        "sites/a/b.dm": '"![Dot](dot.svg)"',
        "sites/a/dot.svg": svg,
        "sites/a/notes.txt": "x",
        "sites/_static/CNAME": "y",
    }
    site = build(None, files)
    assert ((site / "CNAME").read_text(), list(site.rglob("notes.txt"))) == ("y", [])
    assert visit(site / "a/b/index.html").evaluate("document.images[0].naturalWidth") == 7
    assert 'src="data:image/svg+xml' in (build(None, files, flags=("--single-file",)) / "a/b/index.html").read_text()


def test_a_page_names_its_sources_and_their_range(build, visit):
    settings = '[tables.t]\ndescription = "Made up."\ndefault_range = { column = "day", last = "2d" }'
    site = build("Count(t)", {"sources/T/service.toml": settings}, t="day\n2020-01-01\n2020-03-01\n2020-03-02\n")
    assert visit(site / "index.html").locator(".sources").inner_text() == (
        "Source: T.t from t.csv, Mar 1, 2020 to Mar 2, 2020. Made up."
    )


def test_a_program_with_no_visualization_gets_a_console_page(build, visit):
    page = visit(build('print "<b>"\nprint t |> Select(:kind, :n)', t=ROWS) / "index.html")
    assert page.get_by_role("log").inner_text().split() == ["<b>", "kind", "n", "a", "1", "b", "2", "c", "3"]
    assert page.get_by_label("Console").is_disabled()
    assert "dmgen serve" in page.locator("main").inner_text()


def test_refresh_keeps_scroll_inputs_tabs_and_order(build, visit):
    program = """
        input kind = Dropdown(t:kind)
        Bar(t |> Where(:kind in kind), height = 1500, id = "bars")
        Tabs { Tab("One") { 1 }\nTab("Two") { Grid(t, id = "grid") } }
    """
    with served(build(program, t=ROWS).parent) as url:
        page = visit(f"{url}dist/", "kind=b")
        page.get_by_role("tab", name="Two").click()
        viz(page, "grid").get_by_role("button", name="N", exact=True).click()
        scrolled = page.evaluate("window.marker = 1, scrollY")
        build(program, t=[row | {"n": -row["n"]} for row in ROWS])
        page.evaluate("dmgen.refresh()")
        assert data(page, "bars") == [{"kind": "b", "n": -2}]
        assert viz(page, "bars").get_by_label("Kind: b; N: -2").count() == 1
        assert [row[1] for row in cells(page, "grid")] == ["-3", "-2", "-1"]
        assert viz(page, "grid").is_visible()
        assert page.evaluate("[window.marker, scrollY]") == [1, scrolled]


def test_image_cells_show_files_beside_the_program(build, visit):
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="7"/>'
    files = {"sites/flags/a b.svg": svg.format(3), "sites/flags/c.svg": svg.format(5)}
    site = build('Grid(t, Field(:flag, cell = "image"))', files, t="name,flag\nx,flags/a b.svg\ny,flags/c.svg\nz,\n")
    page = visit(site / "index.html")
    widths = "Promise.all([...document.images].map(image => image.decode().then(() => image.naturalWidth)))"
    assert page.evaluate(widths) == [3, 5]
    page.get_by_role("button", name="Name").dblclick()
    ready(page)
    assert page.evaluate(widths) == [5, 3]
