"""A site holds nothing from rows that no state selects, and nothing that data hides unless the author consents."""

import csv
import io
import random
from datetime import date, timedelta

import pytest
from support.seeds import seeds
from support.stored_tables import published_text

PUBLISH = 'publish = "all groups"'
COLUMNS = ["team", "person", "project", "day", "hours", "pay"]
VIEWS = """
    Grid(Pivot(own, :person, columns = :project, values = Sum(:hours)), totals = true)
    Pivot(own, :team, columns = Month(:day), values = Count())
    Histogram(own:pay)
    Histogram(own, x = :hours, color = :project)
    Heatmap(own, x = :pay, y = :hours)
    Box(own, x = :project, y = :pay)
    Complete(Group(own, :project, month = Month(:day), n = Count()), :month, per = :project)
    Line(own, x = Month(:day), y = Sum(:hours), color = :project)
    Scatter(own, x = :hours, y = :pay, color = :pay)
    Bar(own, x = :person, y = Mean(:pay), color = :project)
    Calendar(own, x = :day, y = Count())
    Profile(own)
    wide = Pivot(own, month = Month(:day), columns = :project, values = Sum(:hours))
    Bar(wide)
    Pie(wide)
    Profile(wide)
    Complete(wide, :month)
    Join(Group(own, month = Month(:day), n = Count()), wide, :month)
    input pay = Range(own:pay)
    input when = DateRange(own:day)
    input recent = DateRange(own:day, presets = [30d])
    input who = MultiSelect(own:person)
    chosen = own |> Where(:pay in pay and :day in when and :day in recent and :person in who)
    Histogram(chosen:pay)
    Pivot(chosen, :person, columns = :project, values = Sum(:hours))
"""
SELECTIONS = {
    "pages": 'page "{{team}}" at "{{team}}" for team in ["web", "apps"] {{\nown = Where(t, :team == team)\n{}\n}}',
    "choice": 'input team = Choice(["web", "apps"])\nown = Where(t, :team == team)\n{}',
    "loop": 'for team in ["web", "apps"] {{\nown = Where(t, :team == team)\n{}\n}}',
    "branch": 'input team = Choice(["web", "apps", "board"])\nown = Where(t, :team == team)\n'
    'if team != "board" {{\n{}\n}}',
}


def write_rows(project, rows):
    text = io.StringIO()
    csv.writer(text).writerows([COLUMNS, *rows])
    project.write("sources/S/t.csv", text.getvalue())


def synthetic_rows(rng, team, count, names, size):
    return [
        [
            team,
            f"{names} person {rng.randrange(3)}",
            f"{names} project {rng.randrange(4)}",
            date(2020, 1, 1) + timedelta(rng.randrange(min(size, 900))),
            rng.randrange(size),
            rng.randrange(size * 10),
        ]
        for _ in range(count)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("selection", SELECTIONS)
def test_changing_rows_that_no_state_selects_changes_no_published_byte(project, selection, seed):
    rng = random.Random(f"{selection}{seed}")
    # A loop cannot hold inputs, and behind an `if` the views that follow these would need consent.
    views = VIEWS if selection in ("pages", "choice") else VIEWS.partition("input")[0]
    project.write("sites/index.dm", 't = Table("S.t")\n' + SELECTIONS[selection].format(views))
    selected = synthetic_rows(rng, "web", 20, "first", 70) + synthetic_rows(rng, "apps", 20, "second", 200)
    sites = []
    for count, size in ((1, 10), (9, 100_000)):
        rows = list(selected)
        for row in synthetic_rows(rng, "board", count, f"Hidden {count}", size):
            rows.insert(rng.randrange(len(rows)), row)
        write_rows(project, rows)
        project.build()
        sites.append(project.files())
    assert sorted(sites[0]) == sorted(sites[1])
    assert [path for path in sites[0] if sites[0][path] != sites[1][path]] == []
    assert b"second project" in published(project)


BRANCHES = [
    SELECTIONS["branch"],
    'input team = Choice(["web", "apps", "board"])\nown = Where(t, :team == team)\n'
    'function Views() {{\n{}\n}}\nif team == "board" {{ "Not here" }} else {{ Views() }}',
    'page "{{team}}" at "{{team}}" for team in Unique(t:team) {{\nown = Where(t, :team == team)\n'
    "input details = Toggle(default = true)\nif details and Count(own) >= 5 {{\n{}\n}}\n}}",
    'input team = Choice(["web", "apps", "board"])\nown = Where(t, :team == team)\n'
    "input least = Choice([5, 8])\nif Count(own) >= least {{\n{}\n}}",
    'input team = Choice(["web", "apps", "board"])\nown = Where(t, :team == team)\n'
    'input brief = Toggle()\nif brief or team == "board" {{ "Not here" }} else {{\n{}\n}}',
]


@pytest.mark.slow
@pytest.mark.parametrize("branch", BRANCHES)
def test_a_state_that_an_if_hides_does_not_affect_the_bins_of_the_others(project, branch):
    views = "Histogram(own:pay)\nHistogram(own, x = :hours * 1e3 * Sqrt(:hours))\n"
    views += "Heatmap(own, x = :hours, y = :project)"
    project.write("sites/index.dm", 't = Table("S.t")\n' + branch.format(views))
    shown = [["web", "a", "x", "2020-01-01", n, f"{100 * n}.25"] for n in range(9)]
    shown += [["apps", "b", "x", "2020-01-01", 1, "7.50"]] * 5
    sites = []
    for hours, pay in ((1, "10.00"), (2, "10.02"), (100_000, "900000.00"), (10**18, f"{10**15}.00")):
        hidden = [["board", "c", "x", "2020-01-01", *cells] for cells in ((1, "10.00"), (hours, pay))]
        write_rows(project, [*shown, *hidden])
        project.build()
        sites.append(project.files())
    assert all(site == sites[0] for site in sites)
    assert b"[800,850,1]" in published(project)


@pytest.mark.parametrize(("condition", "is_shown"), [('team != "board"', True), ('team == "nobody"', False)])
def test_a_hidden_state_does_not_make_the_default_of_a_range_an_error(project, condition, is_shown):
    pays = {"web": ("1000", "9000"), "board": ("0", "1")}
    write_rows(project, [[team, "a", "x", "2020-01-01", 1, pay] for team in pays for pay in pays[team]])
    project.write(
        "sites/index.dm",
        't = Table("S.t")\ninput team = Choice(["web", "board"])\nown = Where(t, :team == team)\n'
        "function Paid() {\ninput pay = Range(own:pay / 2, default = 0.1..0.2)\n"
        "Value(Count(Where(own, :pay / 2 in pay)))\n}\n"
        f"if {condition} {{ Paid() }}",
    )
    project.build()
    assert (b">Pay<" in project.files()["index.html"]) == is_shown


@pytest.fixture
def staff(project):
    """Teams of six people, apart from one with a single person, whose name and salary are markers."""

    def write(text, teams=13):
        rows = [
            [f"t{team:02}", f"p{team}-{n}", "x", "2020-01-01", 1, 1000 + n]
            for team in range(1, teams)
            for n in range(6)
        ]
        write_rows(project, [*rows, ["t00", "Lonely", "y", "2020-01-01", 1, 987653]])
        inputs = 't = Table("S.t")\ninput teams = MultiSelect(t:team)\ns = Where(t, :team in teams)\n'
        project.write("sites/index.dm", inputs + text)
        return project

    return write


def published(project):
    return published_text(project.files()).encode()


# Each has a placeholder for the consent argument.
HIDING = [
    'if Count(s) >= 5 {{ Value(Sum(s:pay){}) }} else {{ "Too few" }}',
    'if Count(s) < 5 {{ "Too few" }} else {{ Markdown("The total is {{Sum(s:pay)}}."{}) }}',
    'if Count(s) >= 5 {{ Card("Paid {{Sum(s:pay)}}"{}) {{ "Yes" }} }}',
    'if Count(Where(s, :project == "x")) > 0 {{ Value(Sum(s:pay){}) }}',
    "if Count(s) > 0 {{ if Count(s) >= 5 {{ Bar(s, x = :hours, y = Sum(:pay){}) }} }}",
    'if Count(s) < 0 {{ Markdown("The best paid gets {{Max(t:pay)}}."{}) }}',
    "Grid(Group(s, :team, pay = If(Count() >= 5, Mean(:pay), null)){})",
    "Grid(Group(s, :team, pay = Case(Count() < 5, null, Sum(:pay))){})",
    'Grid(Group(s, :team, pay = If(:team == "t00", null, Sum(:pay))){})',
    "Grid(Group(s, :team, n = Count(), pay = Sum(:pay)) |> Derive(pay = If(:n >= 5, :pay, 0)){})",
    "Value(If(Count(s) >= 5, Mean(s:pay), null){})",
    "Value(Mean(s:pay) * If(Count(s) >= 5, 1, 0){})",
    "Value(Sum(s:pay) + If(Count(s) >= 5, 0, null){})",
    "Value(If(Sum(s:hours) >= 5, Sum(s:pay) / Sum(s:hours), null){})",
    "Value(If(Count(s, where = :pay < 9999) > 0, Sum(s:pay), null){})",
    "Grid(Group(s, pay = If(Count(If(:pay < 9999, :pay, null)) > 0, Sum(:pay), null)){})",
    "Grid(Group(s, n = Count(), pay = Sum(:pay)) |> Where(:n >= 5){})",
    'Grid(Group(s, :person, n = Count()) |> Select(person = If(:n >= 5, :person, "Other"), :n){})',
]


@pytest.mark.parametrize("program", HIDING)
def test_what_only_the_page_would_hide_needs_consent(staff, program):
    assert PUBLISH in staff(program.format("")).error("build")
    project = staff(program.format(f", {PUBLISH}"))
    project.build()
    assert any(marker in published(project) for marker in (b"987653", b"987,653", b"Lonely"))


@pytest.mark.parametrize("program", [each for each in HIDING if "Max(t" not in each and ":team," not in each])
def test_with_fewer_states_the_build_hides_it_instead(staff, program):
    """The page would evaluate 512 states, if nothing were hidden."""
    project = staff(program.format(""), teams=9)
    project.build()
    assert not any(marker in published(project) for marker in (b"987653", b"987,653", b"Lonely"))


@pytest.mark.parametrize(
    "program",
    [
        'if Count(s) > 0 { Mean(s:pay); "Paid {Sum(s:pay)}"; Count(t) } else { "Nobody is in {teams}." }',
        'if Count(s) == 0 { "None" } else { Bar(s, x = :team, y = Count(), select = teams); Histogram(s:pay) }',
        'if Count(s) >= 5 { Value(Max(t:pay)) } else { "Too few" }',
        "If(Count(s) > 0, Sum(s:pay) / Count(s), 0)",
        "Sum(s:pay) + If(Count(s) > 5, 100, 0)",
        "Group(s, :project, rate = If(Sum(:hours) == 0, null, 100 * Sum(:pay) / Sum(:hours)))",
        'Group(s, :team, big = If(Count() > 5, "yes", "no"), pay = Sum(:pay), some = If(Count() > 5, Sum(:pay), 0))',
        "input hours = Toggle()\nIf(hours, Sum(s:hours), Sum(s:pay))",
        'input what = Choice(["hours", "pay"])\nIf(what == "hours", Sum(s:hours), Sum(s:pay))',
        'If(Count(s) == 1, "One person", "{Count(s)} people")',
        "Group(s, n = Count()) |> Where(:n > 0)",
        "If(Count(s) > 1, Count(s), 1)",
        "Group(s, :project, pay = If(Count(:pay) > 0, Mean(:pay), 0))",
    ],
)
def test_a_condition_that_hides_no_value_needs_no_consent(staff, program):
    assert staff(program).build()["pages"]


@pytest.mark.parametrize("view", ["Histogram(s:pay)", "Heatmap(s, x = :pay, y = :team)"])
def test_bins_that_differ_by_state_need_no_consent_behind_a_test_for_rows(project, view):
    rng = random.Random(view)
    write_rows(project, synthetic_rows(rng, "web", 50, "first", 70) + synthetic_rows(rng, "apps", 50, "second", 900))
    program = """
        t = Table("S.t")
        input when = DateRange(t:day)
        input team = Dropdown(t:team)
        s = Where(t, :day in when and :team in team)
    """
    project.write("sites/index.dm", f"{program}if Count(s) > 0 {{ {view} }}")
    assert project.build()["pages"]
    project.write("sites/index.dm", f"{program}if Count(s) >= 5 {{ {view} }}")
    assert PUBLISH in project.error("build")


def test_a_hidden_branch_publishes_no_options_of_its_inputs(project):
    write_rows(project, [["web", "Open", "x", "2020-01-01", 1, 1]] * 5 + [["board", "Lonely", "y", "2020-01-01", 1, 2]])
    program = """
        t = Table("S.t")
        page "{team}" at "{team}" for team in Unique(t:team) {
          own = Where(t, :team == team)
          if Count(own) >= 5 {
            input who = Dropdown(own:person)
            Count(Where(own, :person in who))
          }
        }
    """
    project.write("sites/index.dm", program)
    project.build()
    assert b"Open" in published(project) and b"Lonely" not in published(project)


def test_the_first_rows_leave_out_those_that_no_choice_brings_to_the_top(project):
    rows = [["web", f"p{n}", "x", date(2020, 1, 1) + timedelta(n), 1, 100 + n] for n in range(90)]
    write_rows(project, [*rows, ["web", "Undated low", "x", None, 1, 5], ["web", "Undated high", "x", None, 1, 500]])
    program = (
        't = Table("S.t")\ninput when = DateRange(t:day, default = @2020-02)\nTop(Where(t, :day in when), 3, :pay)'
    )
    project.write("sites/index.dm", program)
    project.build()
    assert b"Undated high" in published(project) and b"Undated low" not in published(project)


def test_an_if_that_hides_all_publishes_no_period_of_the_other_rows(project):
    program = """
        t = Table("S.t")
        input team = Dropdown(["web"])
        own = Where(t, :team in team)
        if Count(own) == 1 {
          Line(own, x = Month(:day), y = Count())
          Value(Count(own), trend = Group(own, month = Month(:day), n = Count()):n)
        }
    """
    project.write("sites/index.dm", program)
    write_rows(project, [["web", "Open", "x", "2020-01-01", 1, 1], ["board", "Lonely", "y", "2031-07-09", 1, 2]])
    project.build()
    assert b"2020-01" in published(project) and b"2031-07" not in published(project)


@pytest.mark.parametrize(
    ("rules", "groups"),
    [("", "Group(t, :person, :day, n = Count())"), ('private = ["day"]', "Group(t, :day, n = Count()) |> Sort(:n)")],
)
def test_a_trend_publishes_no_dates_that_are_not_its_axis(project, rules, groups):
    project.write("sources/S/service.toml", f"[tables.t]\n{rules}")
    project.write("sites/index.dm", f't = Table("S.t")\nValue(Count(t), trend = ({groups}):n)')
    write_rows(project, [["web", "Ann", "x", "1984-03-09", 1, 1], ["web", "Bob", "y", "1984-05-20", 1, 2]])
    project.build()
    assert b"1984-0" not in published(project)
