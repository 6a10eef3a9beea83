"""In a browser, each state of the inputs shows what the same program gives when those values are written into it."""

import csv
import io
import random
import re
from datetime import date, timedelta
from typing import NamedTuple
from urllib.parse import urlencode

import pytest
from support.browser import data, ready
from support.seeds import seeds

STATES = 5
SHOPS = ["north", "south", "O'Hare", "All", None]
FIRST_DAY = date(2016, 1, 1)


class Control(NamedTuple):
    declaration: str
    condition: str
    # Returns a random choice: its values in the URL, and the equivalent condition without an input.
    pick: object


def listed(column, values, *, many):
    def pick(rng):
        chosen = rng.sample(values, rng.choice([0, 1, 2, 3] if many else [0, 1, 1]))
        written = ", ".join("null" if value is None else f'"{value}"' for value in chosen)
        keys = ["~null" if value is None else value for value in chosen]
        return (keys, f":{column} in [{written}]") if chosen else ([""], "true")

    return pick


def span(column, bounds, prefix=""):
    def pick(rng):
        start, end = sorted(rng.sample(bounds, 2))
        everything = rng.random() < 0.2
        return ([""], "true") if everything else ([f"{start}..{end}"], f":{column} in {prefix}{start}..{prefix}{end}")

    return pick


def preset(rng):
    length = rng.choice(["30d", "6mo", ""])
    return [length], f":day > newest - {length} and :day <= newest" if length else "true"


def preset_or_span(rng):
    this_year = ["year to date"], "Year(:day) == Year(newest)"
    return rng.choice([preset(rng), this_year, span("day", DAYS, "@")(rng)])


def threshold(rng):
    least = rng.randrange(-10, 80) / 2
    return [least], f":price >= {least}"


def typed(rng):
    text = rng.choice(["", "M 1", "2", "none"])
    return [text], f'Contains(Lower(:item), "{text.lower()}")'


ITEMS = [f"item {number}" for number in range(24)]
MONTHS = [f"{year}-{month:02}" for year in (2016, 2017) for month in range(1, 13)]
DAYS = [str(FIRST_DAY + timedelta(days)) for days in range(5, 700, 7)]
CONTROLS = {
    "shop": Control("Dropdown(sales:shop)", ":shop in shop", listed("shop", SHOPS, many=False)),
    "shops": Control('MultiSelect(sales:shop, default = "south")', ":shop in shops", listed("shop", SHOPS, many=True)),
    "items": Control("MultiSelect(sales:item)", ":item in items", listed("item", ITEMS, many=True)),
    "months": Control('DateRange(sales:day, step = "month")', ":day in months", span("day", MONTHS, "@")),
    "days": Control("DateRange(sales:day, default = @2017)", ":day in days", span("day", DAYS, "@")),
    "sizes": Control("Range(sales:units, step = 5)", ":units in sizes", span("units", [0, 5, 10, 15, 20])),
    "recent": Control("DateRange(sales:day, presets = [30d, 6mo])", ":day in recent", preset),
    "when": Control(
        'DateRange(sales:day, step = "day", presets = [30d, 6mo, "year to date"])', ":day in when", preset_or_span
    ),
    "least": Control("Slider(min = -5, max = 40, step = 0.5, default = 3)", ":price >= least", threshold),
    "text": Control("Search(sales:item)", ":item in text", typed),
}
PUBLISH = 'publish = "all groups"'
# These suit any inputs with no further consent.
FROM_GROUPS = [
    "Value(Count(shown)",
    "Value(Sum(shown:price) / Sum(shown:units)",
    "Value(Count(shown, where = :units > 9) / Count(sales)",
    "Value(Sum(shown:price) * 3 - Max(shown:units)",
    f"Value(If(Count(shown) > 20, Min(shown:day), null), {PUBLISH}",
    "Value(If(Count(shown) == 0, 0, Sum(shown:units) / Count(shown))",
    "Value(StdDev(shown:units)",
    "Grid(Group(shown, :kind, n = Count(), s = Sum(:price)) |> Sort(:s) |> Group(n = Sum(:n), s = Sum(:s))",
    "Value(Max(Group(shown, :kind, top = Max(:units)):top)",
    "Grid(shown |> Group(n = Count(), total = Sum(:price), mean = Mean(:weight), last = Max(:day))",
    "Grid(shown |> Group(:shop, n = Count(:units), total = Sum(:price), spread = StdDev(:units), low = Min(:price))",
    "Grid(shown |> Group(month = Month(:day), each = Round(Sum(:price) / Count(), 1)) |> Sort(Desc(:month))",
    "Grid(Distinct(shown:kind) |> Derive(share = Share(:count), rank = Rank(), label = Upper(:kind))",
    "Grid(shown |> Group(y = Quarter(:day), n = Count()) |> Derive(r = Running(:n), l = Lag(:n), m = Moving(:n, 3))",
    "Grid(shown |> Group(:kind, :shop, s = Sum(:units)) |> Derive(p = Share(:s, per = :kind), t = :s / total)",
    "Grid(shown |> Group(:kind, top = Max(:units)) |> Where(:kind != null) |> Sort(:top ?? 0)",
    f"Grid(Distinct(shown:item) |> Take(4), {PUBLISH}",
    f"Grid(shown |> Group(:kind, :shop, n = Count()) |> Top(1, by = :n, per = :kind, ties = true), {PUBLISH}",
    f"Grid(shown |> Group(:item, mean = Mean(:units)) |> Where(:mean > 9) |> Sort(Desc(:mean)), {PUBLISH}",
    "Grid(shown |> Group(:kind, mean = Mean(:price), product = Sum(:price) * Sum(:units) - Count() * Min(:id))",
    "Grid(shown |> Lookup(kinds, on = :kind) |> Group(:label, total = Sum(:price * :factor))",
    "Grid(shown |> Sort(Desc(:price)) |> Take(5) |> Select(:id, :price)",
    "Grid(shown |> Where(:units == 3) |> Select(:id, :day)",
    "Grid(shown |> Pivot(:kind, columns = Quarter(:day), values = Sum(:price)) |> Sort(Desc(:kind))",
    "Grid(shown |> Where(:units < 3) |> Pivot(:kind, columns = :item, values = Mean(:units)) |> Derive(one = 1)",
    "Histogram(shown, x = :price, color = :kind, step = 2.5",
    f"Grid(shown |> Group(:item, mean = If(Count() >= 5, Mean(:units), null)), {PUBLISH}",
]
# These need a precomputed result for each state, or consent to publish rows.
FROM_ROWS = [
    "Value(Median(shown:price)",
    "Value(CountDistinct(shown:item, where = :units > 3)",
    "Value(Sort(shown, :weight)[1]:id",
    "Grid(shown |> Group(:kind, q = Quantile(:units, 0.9), d = CountDistinct(:item), f = First(:id), l = Last(:price))",
    "Grid(Distinct(shown:item)[1..4]",
    "Grid(shown |> Derive(r = RowNumber(per = :kind), l = Lag(:units)) |> Where(:r == 2) |> Select(:id, :l)",
    "Grid(shown |> Where(:units > Mean(shown:units)) |> Group(:kind, n = Count())",
    "Grid(sales |> Where(:item not in shown:item) |> Group(:kind, n = Count())",
    'Grid(Join(kinds, Distinct(shown:kind), on = :kind, kind = "full")',
    'Grid(Join(Distinct(shown:kind), kinds, on = :kind, kind = "right")',
    'Grid(Join(kinds, Where(shown, :units > 17), on = :kind, kind = "anti")',
    'Grid(Join(Distinct(shown:kind), Distinct(Where(shown, :units > 15):kind), on = :kind, kind = "left")',
    "Grid(Union(Select(kinds, :kind), Distinct(shown:kind)) |> Sort(Desc(:kind))",
    "Grid(shown |> Group(y = Quarter(:day), n = Count()) |> Complete(:y) |> Derive(before = Lag(:n, 1y))",
    "Grid(sales |> Group(:kind, n = Count(where = chosen))",
    "Grid(Derive(sales, hit = chosen) |> Take(6) |> Select(:id, :hit)",
    "Grid(Profile(shown |> Select(:units, :kind))",
    "Grid(shown |> Top(4, by = :price) |> Pivot(:kind, columns = :item, values = Sum(:units))",
    'Grid(Join(kinds, Pivot(Take(shown, 5), :kind, columns = :shop, values = Count()), on = :kind, kind = "left")',
    "Histogram(shown:units",
    "Histogram(Take(shown, 3), x = :price, color = :kind",
    "Histogram(Where(shown, :units > 17), x = :weight, bins = 4",
    "Heatmap(Take(shown, 6), x = :price, y = :kind, color = Mean(:units)",
    "Box(shown, x = :kind, y = :price",
    "Grid(shown |> Group(:kind, m = Month(:day), n = Count()) |> Where(:n > 1) |> Complete(:m, per = :kind)",
    "Grid(shown |> Group(:item, mean = If(Count() >= 3, Mean(:units), null))",
]
IN_SQL = 'Grid(Sql("select kind, count(*) as n from {shown} where units < {total} group by kind order by kind")'


def write_tables(project, rng):
    text = io.StringIO()
    rows = csv.writer(text)
    rows.writerow(["id", "shop", "item", "kind", "day", "units", "price", "weight"])

    def or_null(value):
        return None if rng.random() < 0.08 else value

    for number in range(300):
        day = FIRST_DAY + timedelta(rng.choice([0, 730, rng.randrange(730), rng.randrange(730)]))
        item, kind = ITEMS[number % len(ITEMS)], or_null(rng.choice("abc"))
        amounts = [rng.randrange(20), f"{rng.randrange(-500, 5000) / 100:.2f}", f"{rng.random():.6e}"]
        rows.writerow([number, rng.choice(SHOPS), item, kind, or_null(day), *map(or_null, amounts)])
    project.write("sources/S/sales.csv", text.getvalue())
    project.write("sources/S/kinds.csv", "kind,label,factor\na,first,1.5\nb,second,2\nz,unused,3\n")


def definitions(conditions):
    return f"""
sales = Table("S.sales"); kinds = Table("S.kinds")
chosen = {" and ".join(conditions)}
shown = sales |> Where(chosen)
total = Sum(shown:units); newest = Max(sales:day)
"""


def close(actual, expected):
    """Floats are published with 12 digits, and the last may differ."""
    if isinstance(expected, float) and actual is not None:
        return actual == pytest.approx(expected, rel=2e-11)
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(close, actual, expected))
    if isinstance(expected, dict):
        return list(actual) == list(expected) and all(map(close, actual.values(), expected.values()))
    return actual == expected


def go_to(page, query):
    page.evaluate("query => { history.pushState(null, '', '?' + query); dispatchEvent(new Event('popstate')) }", query)
    ready(page)


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize(
    ("names", "views"),
    [
        (["shop", "sizes"], FROM_GROUPS + FROM_ROWS),
        (["shops", "recent"], FROM_GROUPS + FROM_ROWS),
        (["months"], FROM_GROUPS + FROM_ROWS),
        (["shop"], [IN_SQL]),
        (["items", "shop"], FROM_GROUPS),
        (["days", "items", "recent"], FROM_GROUPS),
        (["when", "least"], FROM_GROUPS),
        (["days", "items", "recent", "shop"], FROM_GROUPS + FROM_ROWS),
        (["when", "least", "text", "shop"], FROM_GROUPS + FROM_ROWS),
    ],
    ids=lambda value: "+".join(value) if len(value[0]) < 10 else "",
)
def test_each_state_equals_the_program_run_directly(project, visit, names, views, seed):
    rng = random.Random(f"{names}{seed}")
    write_tables(project, rng)
    inputs = "".join(f"input {name} = {CONTROLS[name].declaration}\n" for name in names)
    shown = "".join(f'{view}, id = "v{number}")\n' for number, view in enumerate(views))
    if len(names) > 3:
        # Automatic bins do not follow an input with very many states, so they differ from those of a direct query.
        views = [view for view in views if "step =" in view or not view.startswith(("Histogram", "Heatmap"))]
        shown = 'publish "rows"\n' + "".join(f'{view}, id = "v{number}")\n' for number, view in enumerate(views))
    project.write("sites/index.dm", inputs + definitions(CONTROLS[name].condition for name in names) + shown)
    report = project.build()

    # A query for each view and input, those for stored tables, and those that test a Lookup's keys.
    queries = [step["name"] for step in report["steps"] if step["kind"] == "query"]
    own = [name for name in queries if not re.search(r"stored table|\(its |shape", name)]
    assert report["queries"] == len(queries)
    # A pivot also asks for its headings, and some charts for the rows that they leave out.
    extra = sum("Pivot" in view or not view.startswith(("Grid", "Value")) for view in views)
    assert len(views) + len(names) <= len(own) <= len(views) + len(names) + 2 * extra

    page = visit(project.dist / "index.html")
    for _ in range(STATES):
        picks = {name: CONTROLS[name].pick(rng) for name in names}
        query = urlencode({name: keys for name, (keys, _) in picks.items()}, doseq=True)
        go_to(page, query)
        direct = definitions(condition for _, condition in picks.values())
        for number, view in enumerate(views):
            assert close(got := data(page, f"v{number}"), expected := project.query(f"{direct}{view})")), (
                f"?{query}\n{view}\n{got}\n{expected}"
            )


def test_plain_values_pages_and_cascades_equal_the_program_run_directly(project, visit):
    rng = random.Random(7)
    write_tables(project, rng)
    views = [
        'Grid(shown |> Group(:shop, amount = Sum(:"{measure}")) |> Top(count, by = :amount)',
        "Grid(If(large, Where(shown, :units > 9), shown) |> Group(n = Count(), d = CountDistinct(:shop))",
        "Value(Quantile(shown:units, count / 4)",
        "Grid(shown |> Group(:shop, middle = Median(:units), first = First(:id)) |> Sort(Desc(:middle)) |> Take(2)",
        'Grid(Table("S.sales") |> Where(:kind == kind and :units == count) |> Sort(Desc(:price)) |> Take(3)',
        'Grid(shown |> Top(count, by = :price) |> Pivot(:kind, columns = :item, values = Sum(:"{measure}"))',
        "Histogram(Take(shown, count + 1), x = :price",
        'Grid(shown |> Take(count) |> Select(:id, says = "{kind} {measure}")',
    ]
    shown = "".join(f'{view}, id = "v{number}")\n' for number, view in enumerate(views))
    project.write(
        "sites/index.dm",
        f"""
        sales = Table("S.sales")
        page "{{kind}}" at "kinds/{{kind}}" for kind in ["a", "b", "c"] {{
          input measure = Choice(["units", "price"])
          input count = Choice([1, 3])
          input large = Toggle()
          own = sales |> Where(:kind == kind)
          input shop = Dropdown(own:shop)
          input item = Dropdown(Where(own, :shop in shop):item)
          shown = own |> Where(:shop in shop and :item in item)
          {shown}
        }}""",
    )
    project.build()
    for kind in "abc":
        page = visit(project.dist / "kinds" / kind / "index.html")
        for _ in range(4):
            row = rng.choice(project.query(f'Table("S.sales") |> Where(:kind == "{kind}" and :shop != null)'))
            rows = {name: row[name] for name in ("shop", "item") if rng.random() < 0.6}
            plain = {"measure": rng.choice(["units", "price"]), "count": rng.choice([1, 3])}
            large = rng.choice(["true", "false"])
            go_to(page, urlencode(rows | plain | {"large": large}))
            condition = "".join(f' and :{name} == "{value}"' for name, value in rows.items())
            direct = f"""kind = "{kind}"; measure = "{plain["measure"]}"; count = {plain["count"]}; large = {large}
                shown = Table("S.sales") |> Where(:kind == kind{condition})\n"""
            for number, view in enumerate(views):
                assert close(data(page, f"v{number}"), project.query(f"{direct}{view})")), (page.url, view)


def test_a_text_names_the_choice(project, visit):
    write_tables(project, random.Random(1))
    names = ["shop", "items", "days", "months", "sizes", "recent"]
    inputs = "".join(f'input {name} = {CONTROLS[name].declaration}\n"{name} is {{{name}}}."\n' for name in names)
    project.write("sites/index.dm", f'sales = Table("S.sales")\n{inputs}')
    project.build()
    page = visit(project.dist / "index.html")
    assert "shop is All." in page.inner_text("main")
    assert "items is All." in page.inner_text("main")
    go_to(page, "shop=O'Hare&items=item 3&items=item 10&months=2016-02..2016-05&sizes=5..15&recent=6mo&days=2016-03")
    text = page.inner_text("main")
    spans = ["Feb 2016 to Apr 2016.", "5 to 14.", "Last 6 months.", "Mar 1, 2016 to Mar 31"]
    for words in ["O'Hare.", "item 10, item 3.", *spans]:
        assert f" is {words}" in text
