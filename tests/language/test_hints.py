"""Following a hint literally gives the number that was meant."""

import statistics

import pytest

START = 't = Table("T.sales")\n'
UNITS = [2, 5, 1, 5, 3]
# An invalid program, a part of its hint, the program that following the hint gives, and that program's right value.
FOLLOWED = [
    ("Log10(1000)", "`Log(x, 10)`", "Log(1000, 10)", 3),
    ("Trunc(-1.7)", "`If(x < 0, Ceil(x), Floor(x))`", "x = -1.7; If(x < 0, Ceil(x), Floor(x))", -1),
    ("RoundUp(1.2)", "`If(x < 0, Floor(x), Ceil(x))`", "x = 1.2; If(x < 0, Floor(x), Ceil(x))", 2),
    ("Mode(t:units)", "`Distinct(table:a)[0]:a`", "Distinct(t:units)[0]:units", 5),
    ("Var(t:units)", "`Pow(StdDev(x), 2)`", "Pow(StdDev(t:units), 2)", statistics.variance(UNITS)),
    (
        "StdDevP(t:units)",
        "`StdDev(x) * Sqrt((Count(x) - 1) / Count(x))`",
        "x = t:units; StdDev(x) * Sqrt((Count(x) - 1) / Count(x))",
        statistics.pstdev(UNITS),
    ),
    ("Where(t, :id between 2 and 4)", "`:a >= low and :a <= high`", "Count(Where(t, :id >= 2 and :id <= 4))", 3),
    ("Where(t, :day > 20170704)", "`@2017-07-04`", "Count(Where(t, :day > @2017-07-04))", 2),
    ("Count(t:units > 1)", "`Count(table, where = :a > 1)`", "Count(t, where = :units > 1)", 4),
    ("Count(t, :units > 1)", "`Count(t, where = :units > 1)`", "Count(t, where = :units > 1)", 4),
    ("Mean(t:id > 4)", "`ToNumber(...)`", "Mean(ToNumber(t:id > 4))", 1 / 3),
    ('"10" > 9', "no quotes", "10 > 9", True),
    ("Where(t, ToText(:id * 5) > 9)", "`ToNumber(...)`", "Count(Where(t, ToNumber(ToText(:id * 5)) > 9))", 5),
    ("ToDate(45000)", "`@1899-12-30 + Floor(n) * 1d`", 'ToText(@1899-12-30 + Floor(45000) * 1d) == "2023-03-15"', True),
]


@pytest.mark.parametrize(("invalid", "hint", "followed", "value"), FOLLOWED)
def test_following_the_hint_gives_the_right_value(corpus, invalid, hint, followed, value):
    assert hint in corpus.query_error(START + invalid).partition("hint: ")[2]
    assert corpus.query(START + followed) == pytest.approx(value)


@pytest.mark.parametrize(
    ("invalid", "misleading"),
    [
        ("Group(t, :shop, n = Sum(t:units * 2))", "`Sum(:units)`"),
        ("Group(t, :shop, n = Sum(t:units, where = :id > 2))", "`Sum(:units)`"),
        ("few = Where(t, :id > 2); Group(t, :shop, n = Sum(few:units))", "`Sum(:units)`"),
        ("Group(t, :shop, n = Count(:units > 1, where = :price > 1))", "where = :units > 1"),
        ('Derive(t, m = Moving(:units, 2, of = "median"))', "did you mean"),
        ('Part($Now, "dayofweek")', "did you mean"),
        ('Diff($Now, $Now, "milliseconds")', "did you mean"),
        ("Minute($Now)", "`Min`"),
        ("DenseRank()", "`Rank`"),
        ('Format(1, "aud")', "usd"),
        ('Join(t, t, on = :id, how = "inner")', '"left"'),
        ("Where(t, 1 < :id < 4)", "a..b"),
        ("input least = Dropdown(t:id)\nWhere(t, :id > least)", ":id in least"),
    ],
)
def test_no_hint_changes_what_was_asked(corpus, invalid, misleading):
    assert misleading not in corpus.query_error(START + invalid).partition("hint: ")[2]


def test_the_hint_for_a_text_column_cannot_lead_to_a_silent_zero(corpus):
    assert "`ToNumber(...)`" in corpus.query_error(START + "Sum(t:shop)")
    assert 'cannot read "north"' in corpus.query_error(START + "Sum(ToNumber(t:shop))")
