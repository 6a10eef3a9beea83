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
