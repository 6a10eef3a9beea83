"""`Search`: what it matches in the build and in the page, and what it publishes. The data is synthetic."""

import pytest
from support.browser import data
from support.payroll import Payroll

NAMES = ["Ärger", "ärmel", "Arm", "ΟΔΟΣ", "οδοστρωτήρας", "İzmir", "Straße", "100%_x", "a.b\\", "東京 😀", "", None]
ROWS = [{"name": name, "n": n} for n, name in enumerate(NAMES)]
MATCHES = {
    "": range(len(NAMES)),
    "ÄR": [0, 1],
    "οδος": [3, 4],
    "izm": [5],
    "İZ": [5],
    "STRAẞE": [6],
    "%_": [7],
    ".": [8],
    " 😀": [9],
    "~null": [],
}
SEARCH = "input q = Search(t:note)\nfound = Where(t, :note in q)\n"


def test_the_page_and_the_build_match_the_same_rows(build, visit, project):
    program = """
        input q = Search(t:name, default = "är")
        Grid(Where(t, :name in q), id = "in")
        Grid(Where(t, :name not in q), id = "out")
        Markdown("For {q}.", id = "words")
    """
    page = visit(build(program, t=ROWS) / "index.html")
    assert [row["n"] for row in data(page, "in")] == [0, 1]
    for text, expected in MATCHES.items():
        page.evaluate("q => dmgen.set({ q })", text)
        assert [row["n"] for row in data(page, "in")] == list(expected), text
        assert [row["n"] for row in data(page, "out")] == [n for n in MATCHES[""] if not text or n not in expected]
        assert page.inner_text("[data-viz=words]") == f"For {text or 'All'}.".replace("  ", " ")
        direct = f't = Table("T.t")\ninput q = Search(t:name, default = "{text}")\nWhere(t, :name in q)'
        assert [row["n"] for row in project.query(direct)] == list(expected), text


def test_a_search_combines_with_other_inputs_branches_and_pages(build, visit):
    program = """
        publish "rows"
        input q = Search(t:name)
        page "{odd}" at "p{odd}" for odd in [0, 1] {
          found = Where(t, :n % 2 == odd and (:name in q or :n in q))
          input name = Dropdown(found:name)
          if Count(found) > 0 { Value(Sum(Where(found, :name in name):n), id = "sum") } else { "Nothing matches." }
          Bar(found, x = :name, y = Sum(:n), id = "bars")
          Histogram(found:n)
        }
    """
    page = visit(build(program, t=ROWS) / "p1/index.html", "q=r")
    assert (data(page, "sum"), len(data(page, "bars"))) == ([{"value": 1 + 5}], 2)
    assert page.locator("[name=name] option").all_inner_texts() == ["All", "ärmel", "İzmir"]
    page.evaluate("dmgen.set({ q: 11 })")
    assert data(page, "sum") == [{"value": 11}]
    page.evaluate("dmgen.set({ q: '<b>' })")
    assert page.get_by_text("Nothing matches.").is_visible()


@pytest.mark.parametrize(
    "view",
    [
        "Value(Count(found))",
        "Value(Count(t, where = t:note in q))",
        "Bar(found, x = :team, y = Sum(:hours))",
        "Grid(Select(found, :team, :hours))",
        "Grid(Select(found, start = Substring(:note, 0, 2)))",
        "Grid(Select(t, :team, hit = :note in q))",
        "Grid(Where(t, :team in q or :note in q) |> Select(:team))",
        "Grid(found |> Group(:note, n = Count()) |> Select(:n))",
        "Grid(found |> Take(3) |> Select(:note))",
    ],
)
def test_a_searched_column_that_is_not_displayed_needs_consent(project, view):
    payroll = Payroll(project)
    assert "publish" in payroll.error(SEARCH + view) and "`note`" in payroll.error(SEARCH + view)
    payroll.build(SEARCH + view, "rows")
    assert "NOTE-050" in payroll.text and "PERSON-" not in payroll.text


def test_all_groups_does_not_cover_a_column_that_is_only_searched(project):
    assert 'publish "rows"' in Payroll(project).error(SEARCH + "Value(Count(found))", "all groups")


@pytest.mark.parametrize(
    "view",
    ["Grid(Select(found, :note, :hours))", "Bar(found, x = :note, y = Sum(:hours))", "Grid(Distinct(found:note))"],
)
def test_a_displayed_column_needs_none_and_nothing_else_is_stored(project, view):
    payroll = Payroll(project)
    payroll.build(SEARCH.replace("in q", 'in q and :team != "t01"') + view)
    assert "NOTE-050" in payroll.text
    assert not any(marker in payroll.text for marker in ("NOTE-001", "PERSON-", "73100"))


@pytest.mark.parametrize("column", ["note", "team"])
def test_a_private_column_is_never_searched(project, column):
    project.write("sources/S/service.toml", '[tables.t]\nprivate = ["note"]')
    view = f"input q = Search(t:{column})\nValue(Count(Where(t, :note in q)))"
    assert "`note` of S.t is private" in Payroll(project).error(view, "rows")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("input p = Search(t:day)", "needs text or a whole number"),
        ("Value(Count(Where(t, :note == q)))", "write `:note in q`"),
        ("check Count(found) > 0", "make `q` a `Dropdown`"),
        ('Grid(Sql("select count(*) as n from {found}"))', "the page cannot evaluate `Sql` after the filter"),
    ],
)
def test_errors(project, text, message):
    assert message in Payroll(project).error(SEARCH + text)
