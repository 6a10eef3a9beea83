"""Sliders: their values, their results in the page compared with plain Python, and what they publish."""

import math
import operator
import random
from decimal import Decimal

import pytest
from support.browser import data
from support.payroll import Payroll
from support.seeds import seeds

OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
PAY = "input least = Slider(min = 7_310_020, max = 7_310_080, step = 20)\n"


@pytest.mark.parametrize(
    ("arguments", "expression", "expected"),
    [
        ("min = 0, max = 50, step = 1, default = 10", "n * 2", 20),
        ("max = 5", "n", 0),
        ("0, 1, step = 0.1, default = 0.3", "n == 0.1 + 0.2", True),
        ("min = -0.25, max = 1, step = 0.5, default = 0.75", '"{n}"', "0.75"),
        ("min = 1, max = 1000, default = 300", "Count(Take(0..500, n))", 300),
        ("min = 1, max = 9, default = 2", "Sum(Top(0..500, n):value)", 997),
        ("min = 1, max = 9, default = 2", "Round(1.23456, n)", 1.23),
        ("min = Min([3.3e0, 17.2e0]), max = Max([3.3e0, 17.2e0]), step = 5, default = 20", "n", 20),
    ],
)
def test_a_slider_is_a_plain_number(project, arguments, expression, expected):
    assert project.query(f"input n = Slider({arguments})\n{expression}") == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("min = 1", "needs a `max`"),
        ("min = 5, max = 1", "cannot be less than its `min`"),
        ("max = 5, step = 0", "more than zero"),
        ("max = 1, step = 0.000001", "1,000,000 steps, more than the limit of 100,000"),
        ("max = 10, step = 2, default = 3.5", "the nearest is 4"),
        ("min = null, max = 10", "this is null"),
        ("min = 1e20, max = 1e20", "at most 15 digits"),
        ('max = "10"', "needs a number"),
    ],
)
def test_errors(project, arguments, message):
    assert message in project.query_error(f"input n = Slider({arguments})\nn")


@pytest.mark.parametrize("seed", seeds(2))
def test_thresholds_in_the_page_equal_plain_comparisons(build, visit, project, seed):
    rng = random.Random(seed)
    first, step = [(Decimal("-7.35"), Decimal("0.1")), (Decimal(-400), Decimal(3))][seed % 2]
    values = [first + step * n for n in range(2500)]
    chosen = [values[0], values[-1], *rng.sample(values, 4)]
    near = [*chosen, *(each + step / 4 for each in chosen), values[0] - step * 9, values[-1] + step * 9]
    rows = [
        {"exact": exact, "float": math.nextafter(float(exact), toward), "whole": int(exact)}
        for exact in near
        for toward in (-math.inf, float(exact), math.inf)
    ]
    table = "exact,float,whole\n,,\n" + "".join(f"{r['exact']:f},{r['float']:.17e},{r['whole']}\n" for r in rows)
    tests = [(column, symbol) for column in rows[0] for symbol in OPERATORS]
    views = "".join(f'Value(Count(Where(t, :{c} {symbol} n)), id = "v{at}")\n' for at, (c, symbol) in enumerate(tests))
    slider = f"input n = Slider(min = {first}, max = {values[-1]}, step = {step}, default = {values[77]})\n"
    page = visit(build(f'{slider}{views}Value(n * 3, id = "triple")', t=table) / "index.html")
    assert "exact answers for each state" not in project.run("explain").out
    for value in chosen:
        page.evaluate("n => dmgen.set({ n })", str(value))
        assert data(page, "triple") == [{"value": float(value * 3)}]
        for at, (column, symbol) in enumerate(tests):
            bound = float(value) if column == "float" else value
            expected = sum(OPERATORS[symbol](row[column], bound) for row in rows)
            assert data(page, f"v{at}") == [{"value": expected}], (column, symbol, value)


@pytest.mark.parametrize("test", ["true", ":team in teams"])
def test_a_slider_sets_the_number_of_rows(project, visit, test):
    payroll = Payroll(project)
    views = f"""
        input n = Slider(min = 0, max = 6, default = 2)
        Grid(Where(t, {test}) |> Top(n, by = :pay) |> Select(:pay), id = "top")
        Grid(Where(t, {test}) |> Bottom(n, by = :pay, per = :project) |> Select(:pay), id = "each")
    """
    payroll.build(views)
    page = visit(project.root / "out/index.html")
    rows = sorted(payroll.rows, key=lambda row: row["pay"])
    for count in (2, 0, 5):
        page.evaluate("n => dmgen.set({ n })", count)
        assert [row["pay"] for row in data(page, "top")] == [row["pay"] for row in rows[::-1][:count]]
        by_project = ([row["pay"] for row in rows if row["project"] == f"x{n}"][:count] for n in range(4))
        assert [row["pay"] for row in data(page, "each")] == [pay for each in by_project for pay in each]


def test_a_threshold_publishes_only_its_steps(project):
    payroll = Payroll(project)
    payroll.build(f"{PAY}Value(Sum(Where(s, :pay >= least):hours))")
    assert payroll.stored_values & payroll.values_of("pay") == {7_310_020, 7_310_040, 7_310_060, 7_310_080}
    before = payroll.files
    for row in payroll.rows:
        if row["pay"] < 7_310_020:
            row["hours"] += 100
        row["pay"] -= row["pay"] % 20
    assert payroll.build(f"{PAY}Value(Sum(Where(s, :pay >= least):hours))") == before


@pytest.mark.parametrize(
    ("view", "pay"),
    [
        # No state shows the greatest value of a lower step, or a row that is ruled out at each of the slider's values.
        ("Value(Max(Where(s, :pay >= least):note))", 7_310_030),
        ("Grid(Where(s, not (:pay >= least)) |> Select(:note))", 7_310_090),
        ("Grid(Where(s, :pay >= least and :pay + 10 < least) |> Select(:note))", 7_310_030),
    ],
)
def test_a_threshold_hides_what_no_state_shows(project, view, pay):
    payroll = Payroll(project)
    hidden, *others = (row for row in payroll.rows if row["team"] == "t00")
    hidden["pay"] = pay
    for row in others:
        row["pay"] = 7_310_099
    payroll.build(PAY + view)
    assert hidden["note"] not in payroll.text


def test_rows_that_a_branch_keeps_a_slider_from_reaching_need_consent(project):
    view = "input n = Slider(1, 6)\nif n < 2 { Grid(s |> Top(n, by = :pay) |> Select(:note)) }"
    assert "publish" in Payroll(project).error(view)


def test_a_slider_of_many_steps_is_never_precomputed(project):
    view = "input n = Slider(max = 5000)\nValue(Median(Where(t, :hours > n):pay))"
    assert "give `n` a longer `step`" in Payroll(project).error(view)


@pytest.mark.parametrize(
    ("default", "value"), [("Max(t:amount)", "100"), ("Min(t:amount)", "10"), ("Median(t:amount)", "40")]
)
def test_a_default_from_data_moves_to_a_step(build, default, value):
    program = f"""
        input a = Slider(min = Min(t:amount), max = Max(t:amount), step = 10, default = {default})
        "At {{a}}."
    """
    assert f"At {value}." in (build(program, t="amount\n12.5\n47.25\n93.75\n") / "index.html").read_text()
