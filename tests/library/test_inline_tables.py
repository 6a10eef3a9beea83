"""`Rows` on pages, and its limits. tests/language/corpus/inline_tables.txt has its values and its errors."""

from support.browser import cells, data, marks

TABLE = "day,size,n\n" + "".join(f"2024-{1 + n % 12:02}-{1 + n % 28:02},{'SML'[n % 3]},{n}\n" for n in range(90))
PROGRAM = """
sizes = Rows(
  ["size", "label",  "target"],
  ["S",    "Small",  1_000.50],
  ["M",    "Medium", null],
  ["L",    "Large",  900],
)
input label = Choice(sizes:label)
input when = DateRange(t:day, step = "day")
shown = t |> Where(:day in when) |> Lookup(sizes, on = :size) |> Where(:label == label)

Bar(sizes, x = :label, y = :target, id = "targets")
Grid(shown |> Group(:label, :target, n = Sum(:n)), id = "totals")
Grid(Rows(["measure", "value"], ["Rows", Count(shown)], ["Goal", 7], ["Total", Sum(shown:n)]), id = "summary")
"""


def test_it_feeds_options_charts_and_queries_in_the_page(build, visit):
    page = visit(build(PROGRAM, t=TABLE) / "index.html")
    assert page.locator("select option").all_inner_texts() == ["Small", "Medium", "Large"]
    assert len(marks(page, "targets")) == 2
    assert cells(page, "totals") == [["Small", "1,000.50", "1,305"]]
    page.evaluate('dmgen.set({label: "Large", when: "2024-03-01..2024-04-01"})')
    march = range(2, 90, 12)
    assert data(page, "totals") == [{"label": "Large", "target": 900, "n": sum(march)}]
    assert [row["value"] for row in data(page, "summary")] == [len(march), 7, sum(march)]


def test_its_size_is_limited(project):
    def table(count, cell="1.5"):
        return 'Rows(["a", "b"], ' + ", ".join(f"[{n}, {cell}]" for n in range(count)) + ")"

    assert project.query(f"Sum({table(5_000)}:b)") == 7_500
    assert "limit of 10,000 values" in project.query_error(table(5_001))
    assert project.query(f"Sum({table(100, '1 + 1')}:b)") == 200
    assert "limit of 100 rows with computed values" in project.query_error(table(101, "1.0 + 1"))
