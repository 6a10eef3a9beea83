"""Links to headings, footnotes and views within a page."""

import re

import pytest
from support.browser import ready, viz

TALL = "Bar(t, height = 1500)"
TABLE = "name,n\nNew York,1\nKöln,2\n"


def ids(site):
    return re.findall(r'data-anchor id="([^"]*)"', (site / "index.html").read_text(encoding="utf-8"))


def hrefs(site):
    return re.findall(r'data-anchor href="([^"]*)"', (site / "index.html").read_text(encoding="utf-8"))


def is_in_sight(locator):
    return locator.is_visible() and 0 <= locator.bounding_box()["y"] < 900


@pytest.mark.parametrize("scripted", [True, False])
def test_links_lead_to_headings_and_footnotes_and_back(build, visit, scripted):
    program = (
        f'''"[Method](#method)"\n{TALL}\n"## Method\\n\\nA claim.[^why]\\n\\n[^why]: A [source](https://a.org)."'''
    )
    page = visit(build(program, t=TABLE) / "index.html", java_script_enabled=scripted)
    page.get_by_role("link", name="Method").click()
    assert is_in_sight(page.locator("h2#method"))
    page.locator("sup a").click()
    assert page.locator("li:target").inner_text().startswith("A source.")
    page.get_by_label("Back to the text").click()
    assert page.locator("sup:target").inner_text() == "1"


def test_ids_are_unique_across_texts_and_loops_and_links_stay_in_their_text(build):
    program = """
        "## Notes 2"
        for n in 0..2 { "## Notes\\n\\n[here](#notes)[^a] and[^a]\\n\\n[^a]: {n}" }
        "[first](#Notes)"
    """
    site = build(program)
    assert ids(site) == [
        "notes-2",
        "notes",
        "fnref:a",
        "fnref2:a",
        "fn:a",
        "notes-3",
        "fnref:a-2",
        "fnref2:a-2",
        "fn:a-2",
    ]
    first = ["#notes", "#fn:a", "#fn:a", "#fnref:a", "#fnref2:a"]
    assert hrefs(site) == [*first, "#notes-3", *(f"{each}-2" for each in first[1:]), "#notes"]


@pytest.mark.parametrize(
    ("heading", "id_"),
    [
        ("Q&A: *what* `now`?", "qa-what-now"),
        ("[Größe](https://a.org) 東京", "größe-東京"),
        ('\\"><b>', "b"),
        ("!!!", "section"),
    ],
)
def test_an_id_is_made_from_the_words_of_its_heading(build, heading, id_):
    assert ids(build(f'"# {heading}"')) == [id_]


def test_a_heading_takes_neither_an_id_of_the_page_nor_a_global(build, visit):
    names = ["content", "sidebar", "dmgen", "dmgen-page", "vega", "process", "input-name", "tab", "tab-name", "tab-2"]
    headings = "\\n\\n".join(f"## {name}" for name in names)
    program = f"""input name = Dropdown(t:name)\n"[go](#content)"\n"{headings}"
        Tabs {{ Tab("A") {{ Bar(t |> Where(:name in name), id = "bars") }}\nTab("B") {{ 1 }} }}"""
    site = build(program, {"dmgen.toml": 'navigation = "sidebar"'}, t=TABLE)
    assert (ids(site), hrefs(site)) == ([f"section-{name}" for name in names], ["#section-content"])
    page = visit(site / "index.html", "name=Köln")
    found = page.locator("[id]").evaluate_all("all => all.map(each => each.id)")
    assert len(found) == len(set(found))
    assert viz(page, "bars").locator(".mark-rect path").count() == 1


def test_an_id_has_a_loops_value_and_no_inputs_value(build, visit):
    program = """
        input size = Choice([1, 2])
        for name in t:name { "[{name}](#{name})" }
        for name in t:name { "## {name} {size}\\n\\nx[^1] [top](#top)\\n\\n[^1]: y" }
    """
    site = build(program, t=TABLE)
    assert [each for each in ids(site) if ":" not in each] == ["new-york", "köln"]
    assert hrefs(site)[:2] == ["#new-york", "#k%C3%B6ln"]
    page = visit(site / "index.html")
    texts = "all => all.map(each => each.innerHTML)"
    built = page.locator(".prose").evaluate_all(texts)
    page.evaluate("dmgen.set({size: 2})")
    assert page.locator("#köln").inner_text() == "Köln 2"
    page.evaluate("dmgen.set({size: 1})")
    assert page.locator(".prose").evaluate_all(texts) == built


def test_a_link_reaches_closed_tabs_views_and_the_branch_that_is_shown(build, visit):
    program = f"""
        input long = Toggle()
        "[method](#method), [view](#total), [notes](#notes)"
        {TALL}
        Tabs {{ Tab("A") {{ 1 }}\nTab("B") {{ Details("More") {{ "## Method" }} }} }}
        Value(2, id = "total")
        if long {{ "## Notes\\n\\nLong." }} else {{ "## Notes\\n\\nShort." }}
    """
    site = build(program, t=TABLE)
    page = visit(site / "index.html")
    for name, target in [("method", "#method"), ("view", "[data-viz=total]"), ("notes", "#notes-2")] * 2:
        page.get_by_role("link", name=name).click()
        page.wait_for_function(
            "selector => document.querySelector(selector).getBoundingClientRect().y < 900", arg=target
        )
        ready(page)
        assert is_in_sight(page.locator(target))
    assert is_in_sight(visit((site / "index.html").as_uri() + "#method").locator("#method"))


def test_a_link_finds_a_heading_in_a_loop_that_an_input_decides(build, visit):
    program = f"""
        input least = Choice([1, 2])
        names = t |> Where(:n >= least)
        for name in names:name {{ "[{{name}}](#{{name}})" }}
        {TALL}
        for name in names:name {{ "## {{name}}" }}
    """
    page = visit(build(program, t=TABLE) / "index.html", "least=2")
    page.get_by_role("link", name="Köln").click()
    page.wait_for_function("scrollY > 0")
    assert is_in_sight(page.get_by_role("heading", name="Köln"))


def test_a_link_to_a_missing_anchor_is_an_error(build_error):
    said = build_error('"## Method"\n"See [it](#metod)."')
    assert "index.dm:2:1: error: This link leads to `#metod`" in said and "did you mean `#method`" in said


def test_footnotes_are_numbered_as_they_are_cited_and_must_be_cited(build, build_error):
    site = build('"a[^y] b[^x]\\n\\n[^x]: X\\n[^y]: Y"\n"c[^w] d[^v]\\n\\n[^v]: V\\n[^w]:"')
    assert ids(site) == ["fnref:y", "fnref:x", "fn:y", "fn:x", "fnref:w", "fnref:v", "fn:v", "fn:w"]
    said = build_error('"A claim.[^1]"\n"[^1]: A source."')
    assert "index.dm:2:1: error: This text defines the footnote `[^1]`, but does not cite it." in said


def test_a_link_may_lead_to_the_top_or_into_a_template(build):
    template = '{% extends "dmgen/base.html" %}{% block footer %}<p id="Legal">x</p>{% endblock %}'
    site = build('"[a](#) [b](#top) [c](#content) [d](#Legal)"', {"templates/base.html": template})
    assert hrefs(site) == ["#", "#top", "#content", "#Legal"]
