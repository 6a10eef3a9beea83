"""An input in a link's query string leads to a page that applies the same choice."""

import pytest
from support.browser import data, ready

# Synthetic.
ROWS = [
    {"day": f"2024-{1 + n % 12:02}-{1 + n % 28:02}", "name": ["a b", "~x", None, "All"][n % 4], "n": n}
    for n in range(200)
]


@pytest.mark.parametrize(
    ("control", "column", "choices"),
    [
        ("Dropdown(t:name)", "name", ["", "a b", "~~x", "~null", "All"]),
        ("MultiSelect(t:name)", "name", ["", "a b"]),
        ("Search(t:name)", "name", ["", "a b"]),
        ("DateRange(t:day, presets = [30d, 90d])", "day", ["90d", ""]),
        ('DateRange(t:day, step = "quarter")', "day", ["", "2024-04..2024-10"]),
        ('DateRange(t:day, step = "day", presets = [30d])', "day", ["", "30d", "2024-02-03..2024-05-06"]),
        ("Range(t:n, step = 25)", "n", ["", "50..125"]),
    ],
)
def test_the_other_page_has_the_same_rows(build, visit, control, column, choices):
    program = f"""publish "rows"
        t = Table("T.t")
        input chosen = {control}
        Value(Sum(Where(t, :{column} in chosen):n), id = "sum")
        "[Onward](/other?chosen={{chosen}})"
    """
    site = build(None, {"sites/first.dm": program, "sites/other.dm": program}, t=ROWS)
    page = visit(site / "first" / "index.html")
    for choice in choices:
        page.goto((site / "first" / "index.html").as_uri())
        page.evaluate("chosen => dmgen.set({chosen})", choice)
        expected = data(page, "sum")
        page.get_by_role("link", name="Onward").click()
        page.wait_for_url("**/other/**")
        ready(page)
        assert (data(page, "sum"), page.locator(".warning").count()) == (expected, 0), choice


def test_shared_inputs_reach_only_their_own_programs_pages(build, visit):
    own = """
        input name = Dropdown(Table("T.t"):name)
        page "First" { "[Own](second) [Nested](costs)" }
        page "Second" { "{name}" }
    """
    files = {"sites/finance/index.dm": own, "sites/finance/costs.dm": "Value(1)"}
    page = visit(build(None, files, t=ROWS) / "finance" / "index.html", "name=All")
    hrefs = page.locator(".prose a").evaluate_all("links => links.map(link => link.search)")
    assert hrefs == ["?name=All", ""]


def test_every_option_of_a_multi_select_is_not_called_all(build):
    site = build('input tags = MultiSelect(["a", "b"], default = ["a", "b"])\n"Chosen: {tags}."')
    assert "Chosen: a, b." in (site / "index.html").read_text()
