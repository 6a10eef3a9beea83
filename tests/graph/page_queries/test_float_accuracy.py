"""Spreads and sums that naive arithmetic gets wrong, on synthetic data, against Python's exact `statistics`."""

import itertools
import statistics
from datetime import date, timedelta
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.oracle.page_queries import answer_views, assert_same

from dmgen.plan.nodes import Consent

pytestmark = pytest.mark.slow

START = 't = Table("S.t")\n'
ROWS = range(500)
# Each column is one of these small series plus a large number, which changes no spread.
X, Y = [row * 7 % 10 for row in ROWS], [row * row % 11 for row in ROWS]
OFFSETS = {"int": 1_700_000_000_000_000, "float": 1.7e15, "past_floats": 2**62}


def write_table(project, columns):
    pq.write_table(pa.table(columns), project.write("sources/S/t.parquet", b""))


def close_to(value):
    return pytest.approx(value, rel=1e-11)


@pytest.fixture(params=OFFSETS.values(), ids=OFFSETS)
def large_values(request, project):
    x, y = ([request.param + value for value in series] for series in (X, Y))
    write_table(project, {"row": ROWS, "part": [row % 3 for row in ROWS], "x": x, "y": y})


@pytest.mark.usefixtures("large_values")
def test_spreads_of_groups(project):
    assert project.query(START + "Group(t, :part, s = StdDev(:x), c = Corr(:x, :y))") == [
        {
            "part": part,
            "s": close_to(statistics.stdev(X[part::3])),
            "c": close_to(statistics.correlation(X[part::3], Y[part::3])),
        }
        for part in range(3)
    ]


@pytest.mark.usefixtures("large_values")
def test_spreads_as_windows(project):
    windows = (
        "a = StdDev(:x), b = StdDev(:x, per = :part, order = :row), c = Corr(:x, :y, order = :row, where = :row > 4)"
    )
    assert project.query(START + f"Select(t, {windows})[400]") == {
        "a": close_to(statistics.stdev(X)),
        "b": close_to(statistics.stdev(X[1:401:3])),
        "c": close_to(statistics.correlation(X[5:401], Y[5:401])),
    }


@pytest.mark.usefixtures("large_values")
@pytest.mark.parametrize("measures", ["s = StdDev(:x)", "s = StdDev(:x), c = Corr(:x, :y)"], ids=["groups", "rows"])
def test_spreads_in_the_page(project, measures):
    program = START + f"input parts = MultiSelect(t:part)\nGrid(Where(t, :part in parts) |> Group({measures}))"
    for answer in answer_views(project, program, Random(0), states=6, consent=Consent.ALL_GROUPS):
        parts = answer.chosen["parts"] or "012"
        x, y = ([value for row, value in enumerate(series) if str(row % 3) in parts] for series in (X, Y))
        expected = [statistics.stdev(x), statistics.correlation(x, y)]
        assert answer.page == [close_to(expected[: len(answer.fields)])]


def test_a_spread_of_too_few_or_infinite_values_is_null(project):
    write_table(project, {"g": [0, 1, 1, 2, 2], "x": [1.0, 2.0, float("inf"), None, None], "y": [1, 2, 3, 4, 5]})
    rows = project.query(START + "Group(t, :g, s = StdDev(:x), c = Corr(:x, :y))")
    assert [(row["s"], row["c"]) for row in rows] == [(None, None)] * 3


@pytest.fixture
def ledger(project):
    """Six accounts. Each payment is reversed on another day, except for one cent of the last account."""
    random = Random(0)
    payments = [(account, round(random.uniform(0, 10 ** random.randint(1, 9)), 2)) for account in "abcdef" * 100]
    entries = [*payments, *((account, -amount) for account, amount in payments), ("f", 0.01)]
    random.shuffle(entries)
    accounts, amounts = zip(*entries, strict=True)
    days = [date(2024, 1, 1) + timedelta(days=random.randrange(200)) for _ in entries]
    books = list(itertools.islice(itertools.cycle("xy"), len(entries)))
    write_table(project, {"account": accounts, "amount": amounts, "day": days, "book": books})


BALANCES = "Grid(Where(t, :{} in chosen) |> Group(:account, balance = Sum(:amount)) |> Where(:balance != 0))"


@pytest.mark.usefixtures("ledger")
def test_floats_that_cancel_give_zero_with_few_states(project):
    program = START + "input chosen = Dropdown(t:book)\n" + BALANCES.format("book").removeprefix("Grid")
    assert project.query(program) == [{"account": "f", "balance": 0.01}]


@pytest.mark.usefixtures("ledger")
@pytest.mark.parametrize("consent", [Consent.ALL_GROUPS, Consent.ROWS])
def test_floats_that_cancel_give_zero_in_the_page(project, consent):
    program = START + "input chosen = DateRange(t:day)\n" + BALANCES.format("day")
    answers = answer_views(project, program, Random(0), states=30, consent=consent)
    assert {str(answer.page) for answer in answers if not answer.chosen["chosen"]} == {"[['f', 0.01]]"}
    assert_same(answers)
