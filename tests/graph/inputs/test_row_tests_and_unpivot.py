"""What a site holds for `Any`, `All`, `Concat` and `Unpivot(keep =)`."""

import pytest
from support.payroll import Payroll, changed_files


@pytest.fixture
def payroll(project):
    return Payroll(project)


@pytest.mark.parametrize(
    "view",
    [
        "Group(s, :project, rich = Any(:pay > 7_310_050), busy = All(:hours > 1, where = :pay > 0))",
        "Value(Any(s:pay > 7_310_050))",
        "Group(t, :project, chosen = Any(:team in teams and :pay > 7_310_050))",
        "Pivot(s, :project, columns = :hours, values = All(:pay > 7_310_050))",
    ],
)
def test_any_and_all_need_no_consent_and_store_no_value(payroll, view):
    payroll.build(view)
    assert payroll.tables
    assert not payroll.stored_values & payroll.values_of("pay")


def test_any_does_not_publish_how_many_rows_pass(payroll):
    view = "Group(s, :project, rich = Any(:pay > 9_000_000))"
    payroll.rows[0]["pay"] = 9_999_999
    before = payroll.build(view)
    # This row has the same team and project.
    payroll.rows[52]["pay"] = 9_999_999
    assert changed_files(before, payroll.build(view)) == []


def test_groups_that_any_hides_need_consent(payroll):
    assert "all groups" in payroll.error("Group(s, :person, rich = Any(:pay > 7_310_050)) |> Where(:rich)")


def test_concat_needs_consent_to_publish_rows(payroll):
    assert "`Concat`" in payroll.error("Group(s, :project, people = Concat(:person))")


@pytest.mark.parametrize("aggregate", ["Concat(:person)", 'Any(:person == "PERSON-07")', 'All(:person > "P")'])
def test_a_private_column_stays_private(payroll, project, aggregate):
    project.write("sources/S/service.toml", '[tables.t]\nprivate = ["person"]')
    assert "is private" in payroll.error(f"Group(t, :project, found = {aggregate})")


def test_a_page_unpivots_only_the_headings_of_its_own_rows(payroll):
    files = payroll.build("""page "{who}" at "{who}" for who in ["t00", "t01"] {
        Where(t, :team == who) |> Pivot(:project, columns = :note, values = Sum(:hours)) |> Unpivot(keep = :project)
    }""")
    assert b"NOTE-000" in files["t00/index.html"]
    assert b"NOTE-001" not in files["t00/index.html"]
