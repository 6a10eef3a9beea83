"""Which views need the author's consent when the page evaluates them, and what the error says."""

import pytest
from support.payroll import FIRST_LINE, Payroll

SUMS = "Group(s, :project, total = Sum(:pay))"
MONTHS = "Group(s, month = Month(:day), total = Sum(:pay))"

DAILY = 'input when = DateRange(t:day, step = "day")\n'


@pytest.fixture
def payroll(project):
    return Payroll(project)


@pytest.mark.parametrize(
    "view",
    [
        "Sum(s:pay); Count(s); Mean(s:rate); StdDev(s:pay); Min(s:day); Max(s:project)",
        "Group(s, :person, :project, n = Count(), a = Mean(:pay), b = StdDev(:rate), c = Min(:pay), d = Max(:day))",
        "Group(s, :project, long = Sum(:pay, where = :hours > 3), named = Count(:person))",
        f"{SUMS} |> Select(:project, share = Share(:total))",
        f"{SUMS} |> Sort(Desc(:total)) |> Derive(rank = Rank(order = :total))",
        f'{SUMS} |> Where(:project != "x0")',
        f"{MONTHS} |> Select(:month, so_far = Running(:total))",
        f"{MONTHS} |> Derive(change = :total - Lag(:total), average = Moving(:total, 3))",
        f"Complete({MONTHS}, :month)",
        f"Lookup({SUMS}, projects, on = :project)",
        f"Join({SUMS}, Group(t, :project, everyone = Sum(:pay)), :project)",
        f"Union({SUMS}, Group(t, :project, total = Sum(:pay)))",
        f"Grid({SUMS}, totals = true)",
        f"Value(Sum(s:pay), trend = ({MONTHS}):total)",
        "Group(s, :project, n = Count()) |> Sort(:n) |> Select(:project)",
        "Lookup(s, projects, on = :project) |> Group(:owner, total = Sum(:pay))",
        "Grid(Pivot(s, :person, columns = :project, values = Sum(:hours)), totals = true)",
        "Histogram(s:pay)",
        "Line(s, x = Month(:day), y = Sum(:pay), color = :project)",
        "Sum(s:pay) / Sum(t:pay)",
        "Group(s, :project, a = Sum(:pay), b = Sum(:hours)) |> Unpivot(:a, :b)",
        "input long = Toggle()\nSum(Where(s, not long or :hours > 5):pay)",
        f"{DAILY}Group(Where(s, :day in when), :day, total = Sum(:pay)) |> Complete(:day, over = when)",
        f"{DAILY}Sum(Where(s, :day < when:end):pay); Sum(Where(s, :day >= when:start - 30d):pay)",
        f'{DAILY}both = Union(Where(s, :day in when) |> Derive(period = "now"), '
        'Where(s, :day in Previous(when)) |> Derive(period = "before"))\n'
        "Line(both, x = Month(:day), y = Mean(:pay), color = :period)",
        f"{DAILY}Group(s, :project, now = Sum(:pay, where = :day in when), "
        "before = Sum(:pay, where = :day in Previous(when)))",
        'input when = DateRange(Where(t, :day > @2020-02):day, step = "day")\n'
        "Group(t, now = Sum(:pay, where = :day in when), before = Sum(:pay, where = :day in Previous(when)))",
        'if Count(s) > 0 { Mean(s:pay) } else { "Nobody" }',
        'input when = DateRange(t:day, step = "month")\n'
        "Value(Sum(Where(s, :day in when):pay), compare = Sum(Where(s, :day in Previous(when)):pay))",
        "input which = Dropdown(s:project)\nSum(Where(s, :project in which):pay)",
    ],
)
def test_sums_and_counts_that_are_displayed_need_no_consent(payroll, view):
    payroll.build(view)
    assert payroll.tables
    assert "NOTE-" not in payroll.text


@pytest.mark.parametrize(
    "view",
    [
        "Grid(Select(s, :note, :pay), totals = true)",
        "Grid(s, columns = [:note], search = true)",
        "Top(s, 3, by = :pay) |> Select(:note)",
        "Top(s, 2, by = :pay, per = :project, ties = true) |> Select(:note)",
        "Select(s, :note, r = Rank(order = :pay)) |> Where(:r <= 3)",
        "s[0]:note",
        "Where(s, :team in teams) |> Top(1, by = :pay) |> Select(:note)",
        "Scatter(s, x = :hours, y = :pay, tooltip = :note)",
        "Select(s, :note, share = Share(:pay))",
        "Select(s, :note, :pay, is_high = :pay * 2 > Mean(:pay))",
        "Select(s, :note, so_far = Running(:pay))",
        "input factor = Choice([1, 2])\nSelect(s, :note, scaled = :pay * factor)",
    ],
)
def test_rows_that_are_displayed_need_no_consent(payroll, view):
    payroll.build(view)
    assert payroll.stored_values & payroll.values_of("note")
    assert "PERSON-" not in payroll.text


def assert_asks_for(consent, message, *parts):
    assert message.startswith(f"sites/index.dm:{FIRST_LINE}:")
    assert f'add `publish "{consent}"` at the top of the program' in message
    assert [part for part in ("`teams`", "make `teams` a `Dropdown`", *parts) if part not in message] == []


BY_PROJECT = "52 groups of S.t, with `Sum(pay)`, `project` and `team`."


@pytest.mark.parametrize(
    ("view", "cause", "stored"),
    [
        (f"{SUMS} |> Top(2, by = :total)", "a top-N", BY_PROJECT),
        (f"{SUMS} |> Take(2)", "a top-N", BY_PROJECT),
        (f"{SUMS} |> Where(:total > 0)", "a filter after the aggregate", BY_PROJECT),
        (f"{SUMS} |> Sort(:total) |> Drop(:total)", "a `Sum` that only sorts", BY_PROJECT),
        (f"{SUMS} |> Select(:project, r = Rank(order = :total))", "a `Sum` that only sorts", BY_PROJECT),
        (f"{SUMS} |> Select(:project, high = :total > 5)", "a `Sum` that only sorts or is compared", BY_PROJECT),
        (f"{SUMS} |> Derive(total = If(:total > 5, :total, null))", "an `If`", BY_PROJECT),
        (f"{SUMS} |> Group(typical = Median(:total))", "a second `Group`", BY_PROJECT),
        (f'{SUMS} |> Derive(n = 1) |> Unpivot(:total, :n) |> Where(:name == "n")', "a filter after", "52 groups"),
        (f'{SUMS} |> Derive(share = Share(:total)) |> Where(:project != "x0")', "a filter after", "52 groups"),
        (f"Lookup(Top({SUMS}, 2, by = :total), projects, on = :project)", "a top-N", "52 groups of S.t"),
        (f"Join({SUMS}, Group(Where(s, :hours > 6), :project, n = Count()), :project)", "a `Join`", "groups of S.t"),
        ("Distinct(s:project) |> Group(n = Count())", "a second `Group`", "52 groups of S.t, with `project` and"),
        ("Group(s, :team, n = If(Count() >= 5, Count(), null))", "an `If`", "13 groups of S.t, with `Count()` and"),
        ("Group(s, n = Count()) |> Where(:n >= 5)", "a filter after", "13 groups of S.t, with `Count()` and `team`."),
        (
            f"Group(Where(s, :project == Top({SUMS}, 1, by = :total)[0]:project), n = Count())",
            "another result",
            "52 groups",
        ),
    ],
)
def test_what_data_hides_needs_all_groups(payroll, view, cause, stored):
    assert_asks_for("all groups", payroll.error(view), cause, stored)
    for consent in ("all groups", "rows"):
        payroll.build(view, consent)
        assert "NOTE-" not in payroll.text
    payroll.build(f'Grid({view}, publish = "all groups")')


@pytest.mark.parametrize(
    ("view", "cause", "stored"),
    [
        ("Value(Median(s:pay))", "`Median`", "104 rows of S.t, with `pay` and `team`."),
        ("Value(Quantile(s:pay, 0.9))", "`Quantile`", "104 rows of S.t, with `pay` and `team`."),
        ("Value(Corr(s:pay, s:hours))", "`Corr`", "104 rows of S.t, with `hours`, `pay` and `team`."),
        ("Value(CountDistinct(s:person))", "`CountDistinct`", "104 groups of S.t, with `person` and `team`."),
        ("Value(First(s:pay))", "`First`", "104 rows of S.t, with `pay`, `row number` and `team`."),
        ("Value(Last(s:pay))", "`Last`", "104 rows of S.t, with `pay`, `row number` and `team`."),
        ("Box(s, x = :project, y = :pay)", "`Quantile`", "104 rows of S.t, with `pay`, `project` and `team`."),
        ("Grid(Profile(Select(s, :pay)))", "`Quantile`", "104 rows of S.t"),
        ("Grid(Top(Group(s, :project, m = Median(:pay)), 1, by = :m))", "`Median`", "104 rows of S.t"),
        ("Value(Count(Where(s, :pay > Mean(s:pay))))", "a condition on single rows", "104 groups of S.t"),
        ("Value(Sum(Top(Derive(s, d = :pay - Mean(:pay)), 3, by = :d):pay))", "", "104 rows of S.t"),
        ("Grid(Top(Where(t, :team not in teams), 3, by = :pay) |> Select(:pay))", "a top-N", "104 rows of S.t"),
        ("Value(s[5]:pay)", "a top-N", "104 rows of S.t"),
        ("Grid(Select(s, :project, high = :pay > Mean(:pay)))", "a window over single rows", "104 rows of S.t"),
    ],
)
def test_what_is_computed_from_single_rows_needs_rows(payroll, view, cause, stored):
    for consent in (None, "all groups"):
        assert_asks_for("rows", payroll.error(view, consent), cause, stored)
    payroll.build(view, "rows")
    assert payroll.tables
    assert "NOTE-" not in payroll.text and "PERSON-" not in payroll.text
    payroll.build(f'{view[:-1]}, publish = "rows")')


@pytest.mark.parametrize(
    "view",
    ["Where(s, :pay > Mean(s:pay)) |> Select(:pay)", "Select(s, :pay, r = Rank(order = :pay)) |> Where(:r == 3)"],
)
def test_listed_rows_that_data_hides_need_rows_unless_the_view_itself_consents(payroll, view):
    for consent in (None, "all groups"):
        assert_asks_for("rows", payroll.error(view, consent), "104 rows of S.t")
    payroll.build(f'Grid({view}, publish = "all groups")')
    assert "NOTE-" not in payroll.text


def test_a_loop_over_the_keys_of_the_selected_rows_needs_only_all_groups(payroll):
    loop = "for project in Unique(s:project) { Sum(Where(s, :project == project):pay) }"
    assert_asks_for("all groups", payroll.error(loop), "a `for`", "52 groups of S.t")
    payroll.build(loop, "all groups")
    assert max(len(table.rows) for table in payroll.tables) == 52


def test_a_loop_over_the_values_of_single_rows_needs_rows(payroll):
    loop = "for row in Top(s, 2, by = :pay) { Sum(Where(s, :note == row:note):hours) }"
    assert 'publish "rows"' in payroll.error(loop, "all groups")


def test_the_hint_names_no_single_input_where_changing_one_is_not_enough(payroll):
    message = payroll.error(f"{DAILY}Median(Where(s, :day in when):pay)")
    assert message.endswith("or let the view follow fewer inputs, with at most 2,000 states between them\n")


def test_the_error_for_an_if_lists_what_it_would_publish(payroll):
    message = payroll.error("if Count(s) >= 5 { Sum(s:pay) }")
    assert_asks_for(
        "all groups", message, "13 groups of S.t, with `Sum(pay)` and `team`.", "the `if` at sites/index.dm:"
    )


@pytest.mark.parametrize(
    "program",
    [
        'Value(Median(s:hours), publish = "rows")\nValue(Median(s:pay))',
        'Value(Median(s:pay), publish = "rows")\nValue(Median(s:pay))',
        'page "A" {\npublish "rows"\nMedian(s:pay)\n}\npage "B" { Median(s:pay) }',
    ],
)
def test_consent_covers_only_its_own_view_or_page(payroll, program):
    assert 'publish "rows"' in payroll.error(program)


@pytest.mark.parametrize(
    "view",
    [
        "input width = Choice([1000, 5000])\nSelect(s, :project, band = Floor(:pay / width))",
        'input role = Choice(["guest", "staff"])\nSelect(s, :project, x = If(role == "admin", :pay, :hours))',
        "input least = Choice([7310050, 7310060])\nSum(Where(s, :pay > least):hours)",
    ],
)
def test_the_build_applies_a_choice_that_the_page_would_need_hidden_values_for(payroll, view):
    payroll.build(view)
    assert payroll.tables
    assert not payroll.stored_values & payroll.values_of("pay")


def test_a_loop_whose_keys_the_page_computes_is_an_error_unless_it_is_cut(payroll):
    """The page has a fixed number of places for the rows, and must not drop any."""
    table = 'Group(t, name = If(:team in teams, "chosen", :project))'
    message = payroll.error(f'for row in {table} {{ "a row" }}', "rows")
    assert (
        "cannot tell how many iterations this loop has for each choice of `teams`." in message and "`Take(" in message
    )
    payroll.build(f'for row in Take({table}, 9) {{ "a row" }}', "rows")


@pytest.mark.parametrize(
    ("table", "places"),
    [
        ("Derive(s, first = Min(:day, per = :project)) |> Where(:day == :first and :hours > 4) |> Group(:project)", 4),
        ("Where(s, :pay > Mean(s:pay)) |> Group(:hours, :project)", 28),
        ("Lookup(s, projects, on = :project) |> Group(:owner)", 4),
        ("Where(t, :hours == 1) |> Derive(is_chosen = :team in teams)", 15),
        ("Group(s, n = Count())", 1),
        ("Union(Where(s, :hours == 1), Where(s, :hours == 7))", 29),
        ("Group(s, :project, n = Count()) |> Lookup(projects, on = :project)", 4),
        ('Join(Group(s, :project), Group(s, :hours), left = :project, right = "x{:hours}", kind = "full")', 39),
        ('[First(s:project), "other"]', 2),
    ],
)
def test_a_loop_has_a_place_for_each_row_of_any_state(payroll, table, places):
    files = payroll.build(f'for row in {table} {{ "A ROW" }}', "rows")
    assert files["index.html"].count(b"<p>A ROW") == places


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("Join(s, Select(t, :hours, :project), :project)", "For some choice of `teams`, this loop may have over 1,000"),
        ('Sql("select note from {s}")', "the page cannot evaluate `Sql` after the filter."),
    ],
)
def test_the_error_for_a_loop_names_its_cause(payroll, table, message):
    assert message in payroll.error(f'for row in {table} {{ "a row" }}', "rows")


def test_loops_over_the_selected_rows_can_be_nested(payroll):
    inner = 'for hours in Unique(Where(s, :project == project):hours) { "A ROW" }'
    files = payroll.build(f"for project in Unique(s:project) {{ {inner} }}", "all groups")
    assert files["index.html"].count(b"<p>A ROW") == 4 * 7


@pytest.mark.parametrize(
    "view",
    [
        "Where(t, :day in when and :day + 400d in when) |> Top(1, by = :pay, per = :project)",
        "Where(t, :day in when and :day + 400d in when) |> Top(1, by = :pay)",
        "Where(t, :day in when and :day + 7d >= when:start)",
    ],
)
def test_tests_of_one_input_that_cannot_all_hold_for_a_row_need_consent(payroll, view):
    early = 'input when = DateRange(Where(t, :day < @2020-04):day, step = "day")\n'
    assert 'publish "rows"' in payroll.error(f"{early}{view} |> Select(:note)")
