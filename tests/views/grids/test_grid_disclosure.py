"""A grid's totals and sparklines put nothing into a site that its rows do not show."""

import pytest
from support.payroll import Payroll, changed_files

GROUPS = "Group({}, :team, :project, n = Count(), total = Sum(:pay), mean = Mean(:pay), median = Median(:pay))"


@pytest.fixture
def payroll(project):
    return Payroll(project)


def assert_ignores_a_row(payroll, program, row):
    """Check that the site is the same whatever one person is paid."""
    before = payroll.build(program)
    payroll.rows[row]["pay"] -= 1234
    assert not changed_files(before, payroll.build(program))


@pytest.mark.parametrize("inputs", ["t", "Where(t, :project in project)"])
@pytest.mark.parametrize(
    "steps",
    [
        "Where(:n >= 2)",
        "Top(13, by = :n)",
        "Select(:team, :project, a = If(:n >= 2, :total, null), b = If(:n < 2, 0, :mean), c = If(:n > 1, :median, 0))",
    ],
)
def test_a_group_that_is_dropped_or_masked_changes_no_total(payroll, inputs, steps):
    payroll.rows.append(payroll.rows[0] | {"team": "t99"})
    trend = "" if "Select" in steps else ", Sparkline(Sum(:pay), by = :hours)"
    table = f"{GROUPS.format(inputs)} |> {steps}"
    program = f'Grid({table}, Subtotal("Some", where = :project != "x1"){trend}, groups = :project)'
    assert_ignores_a_row(payroll, f"input project = Dropdown(t:project)\n{program}", -1)


@pytest.mark.parametrize(
    "table",
    [
        "Select(s, :project, :hours)",
        "Group(s, :project, total = Sum(:pay)) |> Lookup(projects, on = :project) |> Select(:owner, :project, :total)",
        "Group(s, :project, a = Sum(:pay), b = Count()) |> Derive(c = Share(:a), d = :a / :b)",
        "Group(t, :team, a = If(Sum(:hours) > 32, Sum(:pay), null)) |> Where(:team in teams)",
    ],
)
def test_the_page_stores_no_value_for_the_totals_that_it_does_not_for_the_rows(payroll, table):
    payroll.build(f"Grid({table})")
    for_rows = payroll.stored_values
    payroll.build(f"Grid({table}, totals = true)")
    assert "<tfoot><tr>" in payroll.text
    added = payroll.stored_values - for_rows
    assert not added & payroll.values_of("pay") and not any(isinstance(each, str) for each in added)


@pytest.mark.parametrize(
    "table",
    [
        "Group(t, :team, median = Median(:pay)) |> Where(:team in teams)",
        "Top(s, 1, by = :pay) |> Select(:project, :pay)",
    ],
)
def test_a_total_for_which_the_page_would_store_further_rows_needs_consent(payroll, table):
    payroll.build(f"Grid({table})")
    assert 'publish "rows"' in payroll.error(f"Grid({table}, totals = true)")


def test_styling_all_of_a_pivot_adds_no_column(payroll):
    pivot = "Pivot(t, :team, columns = :project, values = Count())"
    payroll.build(f'Grid({pivot}, Fields(cell = "scale"), columns = [:team, :x1])')
    assert '"x1"' in payroll.text and '"x0"' not in payroll.text
