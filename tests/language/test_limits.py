"""A program just below each limit works, and one beyond it fails with a located error."""

import pytest

from dmgen.language import limits

pytestmark = pytest.mark.slow

TABLE = 't = Table("T.sales")\n'


def doubling(first, step, times, last="x{n}"):
    steps = (f"x{n + 1} = {step.replace('X', f'x{n}')}" for n in range(times))
    return "\n".join([f"x0 = {first}", *steps, last.format(n=times)])


REJECTED = {
    "brackets": ("(" * 5000 + "1" + ")" * 5000, "limit of 100 deep"),
    "signs": ("not " * 5000 + "true", "limit of 2,000 steps"),
    "characters": ("#" * 1_000_001, "at most 1,000,000 characters"),
    "tokens": ("1;" * 60_000, "at most 100,000 names"),
    "steps": ("t" + " |> Where(:id > 0)" * 700, "limit of 600 steps"),
    "joins": ("Select(t, :id)" + " |> Join(Select(t, :id), on = :id)" * 101, "limit of 100 joins"),
    "columns": (doubling("t", "Join(X, X, on = :id)", 20), "limit of 2,000 columns"),
    "tables": (doubling("t", "Union(X, X)", 60), "limit of 10,000 reads"),
    "texts": (doubling('"ab"', "X + X", 60), "limit of 1,000,000 bytes"),
    "braces": (doubling('"ab"', '"{X}{X}"', 60), "limit of 50,000 parts"),
    "cells": ("t" + " |> Derive(note = :note + :note)" * 40, "limit of 1,000,000 bytes"),
    "cells in braces": ("t" + ' |> Derive(note = "{:note}{:note}")' * 40, "limit of 1,000,000 bytes"),
    "Replace": ("Replace(" * 12 + '"aaaaaaaaaa"' + ', "a", "aaaaaaaaaa")' * 12, "limit of 1,000,000 bytes"),
    "lists": (doubling("[1]", "[X, X]", 60), "limit of 3 deep"),
    "blocks": ("function Two(a) { a; a }\n" + doubling("Value(1)", "Two(X)", 40, 'page "A" {{ x{n} }}'), "200,000"),
    "else if": ("if false { }" + " else if false { }" * 400, "limit of 300 deep"),
    "recursion": ("function F(n) = F(n + 1)\nF(1)", "limit of 200 levels"),
    "branching": ("function F(n) = If(n < 0.5, 1, F(n - 1.0) + F(n - 1.0))\nF(40.0)", "limit of 200,000 steps"),
    "range": ("Count(0..100_000_000_000)", "limit of 10,000,000 steps"),
    "Pivot": ("Select(1..2000, :value) |> Pivot(columns = :value, values = Count())", "limit of 1,000 columns"),
    "SQL": (f'Sql("select {" + ".join("1" * 15_000)}")', "limit of 1,000 levels"),
    "SQL brackets": (f'Sql("select {"(" * 50_000}1{")" * 50_000}")', "limit of 1,000 levels"),
}
ALLOWED = {
    "brackets": ("(" * 100 + "1" + ")" * 100, 1),
    "signs": ("not " * 590 + "true", True),
    "steps": ("t" + " |> Derive(id = :id + 1)" * 550 + " |> Max(:id)", 556),
    "terms": (f"Max(t, {' + '.join([':id'] * 550)})", 3300),
    "sorts": ("t" + " |> Sort(Desc(:id % 3)) |> Sort(:id % 2)" * 40 + " |> Select(:id) |> Last(:id)", 3),
    "joins": ("Select(t, :id)" + " |> Join(Select(t, :id), on = :id)" * 100 + " |> Last(:id)", 6),
    "tables": (doubling("t", "Union(X, X)", 13, "Count(x{n})"), 6 * 2**13),
    "filters": (
        f"g = Distinct(t:id); Sum(Union({', '.join(f'Where(g, :id > {n % 6})' for n in range(600))}):id)",
        100 * sum(n * n for n in range(7)),
    ),
    "texts": (doubling('"ab"', "X + X", 18, "Length(x{n})"), 2**19),
    "repeated operands": ("Max(t, " + "Round(" * 40 + ":id / 7" + ", 2)" * 40 + ")", 0.86),
    "list": (f"Count(Where(t, :id in {list(range(3, 5000))}))", 4),
    "else if": ("if false { }" + " else if false { }" * 290 + " else { print 1 }", 1),
    "recursion": ("function F(n) = If(n == 0, 0, 1 + F(n - 1))\nF(195)", 195),
    "SQL": (f'Sql("select {" + ".join("1" * 300)} as n")[0]:n', 300),
}


@pytest.mark.parametrize("name", REJECTED)
def test_past_a_limit(corpus, name):
    program, limit = REJECTED[name]
    message = corpus.query_error(TABLE + program)
    assert limit in message and message.startswith("<query>:")
    assert message.count("error:") == 1


@pytest.mark.parametrize("name", ALLOWED)
def test_below_a_limit(corpus, name):
    program, value = ALLOWED[name]
    assert corpus.query(TABLE + program) == value


def test_recursive_sql_with_no_end(corpus, monkeypatch):
    monkeypatch.setattr(limits, "RECURSIVE_SQL_SECONDS", 0.3)
    endless = 'Sql("with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n")'
    assert "runs past the limit" in corpus.query_error(endless)
