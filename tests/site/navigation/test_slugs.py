"""The slugs that an author chooses for the pages of a loop, and the links that lead to them."""

import random

import pytest
from scripts.node import call_page_function
from support.browser import ready

from dmgen.plan import types
from dmgen.views.columns import describe_column
from dmgen.views.links import slug

TEAMS = [{"team": team} for team in ("BOS", "St. Louis", "Köln", "東京", "../..", "CON", None)]
PROGRAM = """
    page "All" {{
      input pick = Choice(Unique(t:team) |> Where(:team != null), default = "BOS")
      "[Chosen](teams/{{pick}})"
      Grid(t, link = "teams/{{:team}}")
    }}
    page "{{team}}" at "teams/{{team}}" slug "{style}" for team in t:team {{ 1 }}
"""


@pytest.mark.parametrize(
    ("style", "names"), [("lower", {"bos", "st-louis", "koln"}), ("keep case", {"BOS", "St-Louis", "Koln"})]
)
def test_pages_and_links_have_the_chosen_slug(build, visit, style, names):
    site = build(PROGRAM.format(style=style), t=TEAMS)
    folders = {path.name for path in (site / "teams").iterdir()}
    assert {name for name in folders if "--" not in name} == {*names, "東京"} and len(folders) == len(TEAMS)
    page = visit(site / "index.html")
    links = "all => all.map(link => decodeURI(link.getAttribute('href')).split('/')[1])"
    built = set(page.locator("td a").evaluate_all(links))
    page.get_by_role("button", name="Team").click()
    ready(page)
    assert names <= built <= folders and set(page.locator("td a").evaluate_all(links)) == built
    page.evaluate("dmgen.set({pick: '東京'})")
    page.get_by_role("link", name="Chosen").click()
    page.get_by_role("heading", name="東京").wait_for()


def test_each_link_has_the_style_of_the_pages_that_it_leads_to(build):
    program = """
        page "All" { for x in ["A b"] { "[1](one/{x}) [2](two/{x}) [3](three/{x})" } }
        page "{slug}" at "one/{slug}" slug "lower" for slug in ["A b"] { 1 }
        page "{x}" at "two/{x}" slug "keep case" for x in ["A b"] { 1 }
        page "{x}" at "three/{x}" for x in ["a-b", "A b"] { 1 }
    """
    prose = (build(program) / "index.html").read_text().partition('class="prose"')[2]
    assert (
        'href="one/a-b/index.html"' in prose and 'href="two/A-b/index.html"' in prose and 'href="three/a-b--' in prose
    )


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ('page "{x}" slug "lower" for x in ["A b", "a, b"] { 1 }', "two values have one slug"),
        ('page "{x}" slug "keep case" for x in ["Ab", "AB"] { 1 }', "Two pages have the URL"),
        ('page "{x}" slug "upper" for x in ["a"] { 1 }', "the choices are `lower`, `keep case`"),
        ('page "a" slug "lower" { 1 }', "Only a page with `for` has a `slug`"),
        (
            'page "a" { for x in ["A", "C"] { "[x]({x}/x)" } }\n'
            'page "{x}" at "{x}/x" slug "lower" for x in ["A"] { 1 }',
            "`C/x`",
        ),
    ],
)
def test_errors(build_error, program, message):
    assert message in build_error(program)


@pytest.mark.slow
def test_the_page_script_makes_the_same_slugs():
    generator, column = random.Random(3), describe_column(types.Field("a", types.TEXT))
    pieces = [*"aZ9_- ./\n%éİßΣς東がｶ한कि½ǆ😀𠀀\u0301\u00a0", "con", "COM1", "x" * 39]
    texts = ["".join(generator.choices(pieces, k=generator.randrange(6))) for _ in range(1500)]
    cases = [(text, column, style) for text in texts for style in ("lower", "keep case", None)]
    assert call_page_function("links.js", "slug", cases) == [slug(*case) for case in cases]
