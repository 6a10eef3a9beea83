import re

import pytest


def test_a_branch_for_other_viewers_may_read_what_this_one_may_not(project):
    project.write("dmgen.toml", '[users.alice]\ngroups = ["ops"]\n')
    project.write("sources/Ops/only.csv", "n\n7\n")
    project.write("sources/Ops/service.toml", '[tables.only]\npath = "only.csv"\nallow = ["ops"]\n')
    text = 'is_ops = "ops" in $User.groups\nif is_ops { print Sum(Table("Ops.only"):n) } else { print "closed" }'
    project.write("sites/a.dm", text)
    assert [project.run("run", "a", *user).out for user in ([], ["--as", "alice"])] == ["closed\n", "7\n"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Select(t, :x, :a, y = Round(:z + nothing))", ["x", "nothing", "z"]),
        ("Bar(t, x = :x, y = [Sum(:w), Mean(:b)], color = :z)", ["x", "w", "z"]),
        ("t |> Where(:x > 1 and :y < 2) |> Take(n) |> Sort(:unsure)", ["x", "y", "n"]),
        ('"{one} and {two + three}"', ["one", "two", "three"]),
        ("Group(t, :x, n = Count(), Sum(:a), r = :n / :sum_a)", ["x"]),
        ("Derive(t, c = :x, d = :c + Count(Where(u, :k > 1)) + Count(u |> Take(1) |> Where(:k > 1)))", ["x"]),
        ("Join(t, u, left = :x, right = :k)", ["x"]),
        ("Join(t, Take(u, 1), left = :x, right = :k)", ["x"]),
        ("Where(t, :a in Select(nothing, :k))", ["nothing"]),
    ],
)
def test_the_independent_errors_of_one_statement_are_all_reported(project, text, names):
    errors = project.query_error(f"t = Select(0..2, a = :value, b = 2 * :value); u = Select(t, k = :a)\n{text}")
    assert sorted(re.findall(r"error: (?:.* no column )?`(\w+)`", errors)) == sorted(names), errors


@pytest.mark.slow
def test_loops_that_print_are_limited(project):
    project.write("sites/a.dm", "for i in 0..1000 {\n  for j in 0..50_000 { if false { print 1 } }\n}")
    assert project.error("run", "a").startswith("sites/a.dm:2:3: error: Loops here run more than the limit")


def test_a_query_fetches_only_the_rows_that_it_shows_and_counts_the_rest(project):
    project.write("dmgen.toml", 'memory = "512MB"\n')
    lines = project.run("query", 'Join(0..8000, 0..8000, kind = "cross")').out.splitlines()
    assert (len(lines), lines[-1]) == (1003, "(1,000 of 64,000,000 rows; `--format csv` gives them all)")


def test_a_byte_that_is_not_utf8_gets_a_located_error(project):
    assert project.query_error('"\udcff"').startswith("<query>:1:2: error: This file is not UTF-8 text.")
