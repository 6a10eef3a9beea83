"""The site's search, and the links of single files that are together or alone."""

import shutil

import pytest
from support.browser import ready, served

PROGRAM = """
    page "Front" {
      input n = Choice([1, 2])
      "[Ship](ships/{n}), [notes](notes.txt), [away](https://example.org), [down](#end) and [two](?n=2)\\n\\n## End"
      Grid(t, link = "ships/{:n}")
    }
    page "Second" { 2 }
    page "Ship {n}" at "ships/{n}" for n in 0..130 { n }
"""
TABLE = "n\n" + "".join(f"{n}\n" for n in range(40))
FILES = {"sites/notes.txt": "x", "dmgen.toml": 'navigation = "sidebar"'}


def targets(page):
    return page.locator("a[href]").evaluate_all("links => links.map(link => link.getAttribute('href'))")


@pytest.fixture(scope="module")
def single_files(make_project):
    project = make_project()
    files = FILES | {"sites/index.dm": f'{PROGRAM}\nt = Table("T.t")', "sources/T/t.csv": TABLE}
    for path, content in files.items():
        project.write(path, content)
    project.build("--single-file")
    return project.dist


def test_the_search_says_when_it_cannot_be_loaded_and_tries_again(build, visit):
    site = build(PROGRAM, FILES, t=TABLE)
    page = visit(site / "index.html", expect_errors=True)
    (site / "assets").rename(site / "gone")
    page.get_by_label("Search pages").press_sequentially("s")
    assert page.locator(".search [role=alert]").inner_text() == "The search could not be loaded"
    (site / "gone").rename(site / "assets")
    page.get_by_label("Search pages").press_sequentially("hip")
    assert page.locator(".search [role=status]").inner_text().startswith("12 of 13")


def test_the_search_says_how_many_match_and_shows_the_rest(build, visit):
    page = visit(build(PROGRAM, FILES, t=TABLE) / "index.html")
    results, status = page.locator(".search a"), page.locator(".search [role=status]")
    page.get_by_label("Search pages").press_sequentially("ship")
    assert (status.inner_text(), results.count()) == ("12 of 130 matches", 12)
    for key in [*["ArrowDown"] * 13, "Enter"]:
        page.keyboard.press(key)
    assert (status.inner_text(), page.locator(":focus").inner_text().split()[:2]) == (
        "112 of 130 matches",
        ["Ship", "12"],
    )
    page.get_by_role("button", name="Show more").click()
    assert (status.count(), results.count(), results.last.is_visible()) == (0, 130, True)
    page.get_by_label("Search pages").fill("boat")
    assert status.inner_text() == "No page matches"


def test_the_search_tells_programs_of_one_title_apart_by_their_folders(build, visit):
    page = visit(build(None, {f"sites/{name}/plan.dm": "Value(1)" for name in ("sales", "staff")}) / "index.html")
    page.get_by_label("Search pages").fill("plan staff")
    assert page.locator(".search a").text_content() == "Plan Staff"


def test_enter_waits_for_a_slow_index(build, visit):
    with served(build(PROGRAM, FILES, t=TABLE)) as url:
        page, held = visit(url), []
        page.route("**/search-index-*", lambda route: held.append(route))
        with page.expect_request("**/search-index-*"):
            page.get_by_label("Search pages").press_sequentially("ship 77")
            page.keyboard.press("Enter")
        page.wait_for_timeout(100)
        held[0].continue_()
        page.wait_for_url("**/ships/77/index.html")


def test_single_files_that_stay_together_lead_to_each_other(single_files, visit):
    page = visit(single_files / "index.html")
    page.get_by_role("link", name="Second").click()
    page.wait_for_url("**/second/index.html")
    ready(page)
    page.get_by_label("Search pages").fill("ship 101")
    page.get_by_role("link", name="Ship 101").click()
    page.wait_for_url("**/ships/101/index.html")
    assert b"Ship 101" not in (single_files / "second/index.html").read_bytes()


@pytest.mark.parametrize("name", ["report.html", "index.html"])
def test_a_single_file_that_is_alone_has_no_dead_link(single_files, visit, tmp_path, name):
    # Only a file that has kept its place looks for the site, and the browser logs that it is not there.
    page = visit(shutil.copy(single_files / "index.html", tmp_path / name), expect_errors=name == "index.html")
    page.locator(".brand:not([href])").wait_for()
    page.select_option("[name=n]", "2")
    page.get_by_label("Next rows").click()
    ready(page)
    assert [each for each in targets(page) if "?n=2" not in each] == ["#content", "https://example.org", "#end"]
    assert targets(page)[-1] == "?n=2" and len(targets(page)) == 4
    assert page.locator("nav:visible, .search:visible").count() == 0
    assert "Ship, notes" in page.locator("main").inner_text()


def test_without_scripts_a_single_file_offers_no_link_to_the_site(single_files, visit, tmp_path):
    page = visit(shutil.copy(single_files / "index.html", tmp_path / "index.html"), java_script_enabled=False)
    clickable = "all => all.filter(a => getComputedStyle(a).pointerEvents !== 'none').map(a => a.textContent)"
    assert page.locator("a:visible:not(.skip)").evaluate_all(clickable) == ["away", "down", "two"]


def test_a_site_of_one_page_is_one_file_that_loads_nothing(build, project, visit, tmp_path):
    site = build("Value(1)", flags=("--single-file",))
    assert not (site / "assets").exists()
    assert visit(shutil.copy(site / "index.html", tmp_path / "index.html")).locator(".brand[href]").count() == 1
