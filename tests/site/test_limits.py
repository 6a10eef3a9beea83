"""Exceeding each limit that docs/limits.md states for pages, inputs and charts is an error that names the limit."""

import re

import pytest
from support.paths import DOCS

MANUAL = (DOCS / "limits.md").read_text(encoding="utf-8")
SHAPES = '{"type": "Feature", "id": "0", "geometry": {"type": "Point", "coordinates": [1, 2]}}'
# Each program has the start of its limit's row in the manual. N stands for a number, and T for a table of N rows.
PROGRAMS = [
    ("pages of one", 'page "{v}" for v in 0..N { v }'),
    ("iterations of a `for`", "for v in 0..N { v }"),
    ("iterations of all", 'for a in 0..100 { for b in 0..Ceil(N / 100) { "x" } }'),
    ("rows of a view", "Grid(T)"),
    ("rows of a view", 'Grid(Join(0..10_000, 0..10_000, kind = "cross"))'),
    ("rows of a `Grid`", "Grid(T)"),
    ("points of a `trend`", "Value(1, trend = T)"),
    ("options of an input", "input a = Dropdown(0..N)\n1"),
    (
        "states computed",
        'input a = Choice(0..Ceil(N / 2)); input b = Toggle()\ncheck a >= 0 or b else "no"\nValue(If(b, a, 0))',
    ),
    ("points of a `Line`", "Line(T, x = :i, y = :i)"),
    ("dots of", "Scatter(T, x = :i, y = :i)"),
    ("dots of", "Map(T, lon = :i, lat = :i)"),
    ("dots of", "Heatmap(T, x = ToText(:i), y = ToText(:i), color = :i)"),
    ("dots of", 'VegaLite(T, r"""{"mark": "point"}""")'),
    ("regions of", 'Map(T, region = :i, color = :i, shapes = "shapes.json")'),
    ("bars of", "Bar(T, x = :i, y = :i)"),
    ("bars of", "Histogram(T, step = 1)"),
    ("categories of", "Bar(T, x = :i, y = :i)"),
    ("flows of", "Sankey(T, source = :i, target = -:i, value = :i)"),
    ("boxes of", "Box(T, x = ToText(:i), y = :i)"),
    ("boxes of", "Rule(T, y = :i)"),
    ("colours", "Line(T, x = :i, y = :i, color = ToText(:i))"),
    ("slices of", "Pie(T, x = :i, y = :i)"),
    ("slices of", "Funnel(T, x = :i, y = :i)"),
    ("slices of", "Line(T, x = :i, y = :i, facet = :i)"),
    ("years of", "Calendar(T, x = @2000-01-01 + :i * 1y, y = :i)"),
    ("pixels of", "Line(0..3, x = :value, y = :value, height = N)"),
]
# The limits that take seconds to draw, or that their program does not meet exactly.
NOT_BUILT_AT_THE_LIMIT = (
    "pages",
    "iterations of all",
    "rows of a view",
    "options",
    "points of a `L",
    "dots",
    "regions",
    "bars",
)


def stated(what):
    [number] = re.findall(rf"(?m)^\| {re.escape(what)}[^|]*\| ([\d,]+) \|$", MANUAL.partition("## Pages")[2])[:1]
    return int(number.replace(",", ""))


def sized(program, number):
    return re.sub(r"\bN\b", str(number), re.sub(r"\bT\b", "Select(0..N, i = :value)", program))


@pytest.mark.slow
@pytest.mark.parametrize(("what", "program"), PROGRAMS)
def test_past_the_limit(build_error, what, program):
    said = build_error(sized(program, stated(what) + 1), {"sites/shapes.json": SHAPES})
    assert said.startswith("sites/index.dm:")
    assert re.search(rf"(?<![\d,]){stated(what):,}(?![\d,]\d)", said.splitlines()[0].partition("error:")[2])


@pytest.mark.parametrize(
    ("what", "program"), [each for each in PROGRAMS if not each[0].startswith(NOT_BUILT_AT_THE_LIMIT)]
)
def test_at_the_limit(build, what, program):
    assert "data-viz" in (build(sized(program, stated(what))) / "index.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_stored_table_past_the_limit(build_error):
    rows = 'Join(Select(0..5_000, a = :value), Select(0..4_001, b = :value), kind = "cross")'
    said = build_error(f'publish "rows"\ninput some = MultiSelect(0..20)\nMedian(Where({rows}, :a in some):b)')
    assert said.startswith("sites/index.dm:3:") and "`some`" in said
    assert f"{stated('rows of a table that'):,} rows or {stated('cells of such'):,} cells" in said
