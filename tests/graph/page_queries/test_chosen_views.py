"""Views that are hard for the page's evaluator, each compared with DuckDB in several states."""

from random import Random

import pytest
from support.oracle.filtered_tables import write_tables
from support.oracle.page_queries import answer_views, assert_same

from dmgen.plan.nodes import Consent
from dmgen.plan.passes.page.nodes import CannotEvaluate

pytestmark = pytest.mark.slow

TABLES = """
shown = t |> Where(:d in when)
few = t |> Where(:i in numbers) |> Select(key = :g, other = :h) |> Take(9)
picks = shown |> Group(:b, first = First(:g), last = Last(:h, order = :k), least = Min(:h), latest = Max(:ts))
"""
VIEWS = {
    "both sides of a join have the same hidden columns": """
        Join(shown, Where(Select(t, key = :k, c = :h), :c in some), left = :k, right = :key) |> Select(:id, :c)
        Join(shown, few, left = :g, right = :key, kind = "right") |> Union(few) |> Select(:h, :key)
        Join(Select(shown, :k), Select(Where(shown, :i > 2), :k, :d), on = :k) |> Group(n = Count())
    """,
    "an expression of the columns that an outer join leaves null": """
        Join(shown, few, left = :g, right = :key, kind = "full") |> Select(a = :other ?? "none", b = :h == null)
        Join(shown, few, left = :g, right = :key, kind = "left") |> Where((:other ?? "a") in Where(t, :k < least):h)
        Join(shown, few, left = :g, right = :key, kind = "left") |> Group(n = Count(where = :other in some))
    """,
    "a lookup of filtered groups in a table that no input changes": """
        Where(t, :g in one) |> Group(x = :f * 0.5, n = Count()) |> Lookup(Group(t, x = :f, m = Count()), on = :x)
    """,
    "an input that affects only a measure, or only a column that nothing reads": """
        t |> Group(:b, a = Mean(:f, where = :h in within), n = Count())
        t |> Group(:b, a = Mean(:f, where = :g in one)) |> Select(:b)
        t |> Derive(unread = :i * least) |> Group(:b, n = Count())
    """,
    "the best rows of each group, from only those that some state shows": """
        shown |> Top(2, by = :i, per = :g) |> Select(:id)
        Where(shown, :h in some and :g in listed) |> Bottom(2, by = :i, per = :b, ties = true) |> Select(:id, :i)
        shown |> Derive(r = Rank(order = Desc(:i), per = :h)) |> Where(:r < 3) |> Select(:id, :r)
        shown |> Derive(r = RowNumber(per = :h), n = Count()) |> Where(:r == 1) |> Select(:id, :n)
        Where(t, :ts in days) |> Sort(Desc(:k)) |> Derive(r = RowNumber(per = :h)) |> Where(:r == 1) |> Select(:id)
    """,
    "an aggregate of a union": """
        Union(Derive(shown, p = 1), Derive(Where(t, :d in Previous(when)), p = 2)) |> Group(:p, :h, a = Mean(:m))
        Union(shown, Where(t, :i > 3), Where(t, :g in one)) |> Group(:b, a = Sum(:f), c = Min(:h), d = StdDev(:i))
        Union(shown, Derive(empty, b = true)) |> Group(n = Count(), total = Sum(:big))
        Union(shown, Where(t, :h in some)) |> Group(:g, :h) |> Group(:h, n = Count())
        Union(shown, Derive(t, i = least)) |> Group(a = Sum(:i), n = CountDistinct(:h))
    """,
    "conditions that rule out some rows in every state": """
        Where(t, (:i < 0 and :h in some) or :i == 5) |> Select(:id)
        Where(t, not (:i >= 2 or :d in when - 1mo) and not (:b and not on)) |> Select(:id)
        Where(t, :d == when:start or :d > when:end + 20d) |> Select(:id)
        Where(t, :d >= (when:start ?? @1969-12-01) and not (:d < recent:start)) |> Group(:b, n = Count())
        Where(t, :d + 40d > when:start and :d - 40d <= when:end and :d + 9d != when:start) |> Group(:b, n = Count())
        Where(t, :d - 30d not in Previous(when) and (:d + 60d in weeks + 1w or :b)) |> Group(:b, n = Count())
        Where(t, :m * 3 not in amounts + 25 and :h == Top(Group(shown, :h), 1, by = :h)[0]:h) |> Group(n = Count())
        Where(t, :ts < Month(days:end) or :m <= amounts:start - 30) |> Group(:b, n = Count())
        t |> Group(:b, a = Sum(:m, where = :d in Previous(when) or :i == least))
        t |> Group(:b, n = CountDistinct(:h, where = :i > least and :d in when + 1mo))
    """,
    "infinities among the floats of a small group": """
        Where(t, :b in flag) |> Group(total = Sum(:wild), mean = Mean(:wild), spread = StdDev(:wild))
        Where(t, :b in flag) |> Group(total = Sum(Abs(:wild)), mean = Mean(-Abs(:wild)))
        Where(t, :b in flag) |> Group(mean = Mean(:wild)) |> Group(n = Count(:mean), total = Sum(:mean))
    """,
    "a moving sum of small floats after huge ones": """
        Where(t, :b in flag and Abs(:wild) < 1e22) |> Sort(Desc(:wild)) |> Select(a = Moving(:wild, 2, of = "sum"))
    """,
    "a running count of distinct lists of big integers": """
        shown |> Derive(pair = [:big, :i]) |> Select(n = CountDistinct(:pair, order = :k))
    """,
    "options that depend on other inputs": """
        Where(t, :g in seen) |> Group(:g, n = Count())
        Where(t, :h not in within and :i in levels) |> Group(:h, n = Sum(:m))
    """,
    "operations that the page declines, of a value that an aggregate picks": """
        picks |> Select(a = Matches(:first ?? "a", "^a"), b = Extract(:last, "[a-z]"), c = Format(:latest, "%H %z"))
        picks |> Where(Matches(:least, "1|b")) |> Sort(ToNumber(:last, otherwise = 0))
        shown |> Group(a = ToNumber(Min(:h, where = :k > 28) ?? "7", otherwise = -1))
        shown |> Group(:h, a = Matches(First(:g) + :h + First(:h), "aa"))
        Join(few, picks, left = :key, right = :first, kind = "left") |> Select(a = Matches(:least ?? "a", "a"))
        Take(t, 1) |> Select(a = Extract(Last(shown:h), "[a-z]"), b = Matches(shown[40]:g ?? "a", "a"))
        shown |> Group(n = Count(where = Matches(word, "[0-9]")), a = ToNumber(Max(:h), otherwise = 0))
        Union(picks, Take(picks, 1)) |> Group(a = Extract(Max(:first), "."))
    """,
}


def answers_of(project, tables, consent=Consent.ALL_GROUPS):
    program = write_tables(project, 0, 120) + TABLES + "\n".join(f"Grid({table})" for table in tables)
    return answer_views(project, program, Random(0), states=6, consent=consent)


@pytest.mark.parametrize("name", VIEWS)
def test_the_page_agrees_with_duckdb(project, name):
    assert_same(answers_of(project, VIEWS[name].strip().splitlines()))


@pytest.mark.parametrize(
    ("table", "what"),
    [
        ('Group(shown, a = Matches(ToText(Count()), "1"))', "`Matches` of a value that the page computes"),
        ('Group(shown, a = Matches(Min(:g) + Max(:g), "a"))', "`Matches` of a value that the page computes"),
        ('Sql("select id from {shown}")', "`Sql` after the filter"),
    ],
)
def test_what_the_page_cannot_evaluate_is_named(project, table, what):
    with pytest.raises(CannotEvaluate) as raised:
        answers_of(project, [table])
    assert raised.value.what == what


@pytest.mark.parametrize(
    "rows",
    [
        "Where(t, :d in Previous(when))",
        "Where(t, :d in when - 1mo)",
        "shown |> Top(2, by = :k)",
        "shown |> Group(:b, :i, n = Count()) |> Top(2, by = :n)",
    ],
)
def test_a_pivot_has_a_column_for_each_heading_of_any_state(project, rows):
    answers = answers_of(project, [f"Pivot({rows}, :b, columns = :i, values = Count())"])
    assert_same(answers)
    assert [name for name, _ in answers[0].fields] == ["b", *map(str, range(-3, 7)), "null"]
