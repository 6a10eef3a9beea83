"""Stored tables hold only the columns in use, in the least revealing form, for the rows that some state selects."""

import json
import random
from collections import Counter
from datetime import date

import pytest
from support.payroll import Payroll, changed_files


@pytest.fixture
def payroll(project):
    return Payroll(project)


def hidden_rows(like, count, **cells):
    """Return rows that differ from `like` in all but their team and `cells`."""
    return [
        like
        | {"person": f"HIDDEN-{count}-{n}", "note": f"HIDDEN-{n}", "hours": 50 + n, "pay": 99_000 * count + n}
        | {"project": f"hidden{count}", "day": date(2020, 2, count), "rate": f"{n}.5e3"}
        | cells
        for n in range(count)
    ]


def assert_hidden(payroll, program, consent=None, **cells):
    """Assert that the rows with these cells affect no published byte, and that the page has stored tables."""
    shown, sites = payroll.rows, []
    for count in (1, 9):
        payroll.rows = list(shown)
        for row in hidden_rows(shown[0], count, **cells):
            payroll.rows.insert(random.Random(row["person"]).randrange(len(shown)), row)
        sites.append(payroll.build(program, consent))
    assert payroll.tables
    assert "HIDDEN" not in payroll.text
    assert changed_files(*sites) == []


@pytest.mark.parametrize("flags", [(), ("--single-file",)])
@pytest.mark.parametrize("copies", [1, 100])
def test_the_decoder_reads_back_the_rows_that_a_grid_lists(payroll, flags, copies):
    """This is what makes the absence of a marker mean something. 100 copies fill more than one chunk."""
    payroll.rows = [row | {"note": f"{row['note']}-{n}"} for n in range(copies) for row in payroll.rows]
    payroll.rows[5]["pay"] = None
    payroll.build("Grid(Select(s, :note, :person, :day, :pay, :rate))", flags=flags)
    [table] = payroll.tables
    [reported] = payroll.report["stored_tables"]
    cells = {each["name"]: column.cells for each, column in zip(reported["columns"], table.columns, strict=True)}
    decoded = sorted(
        zip(*(cells[name] for name in ("row number", "note", "person", "day", "pay", "rate")), strict=True)
    )
    assert decoded == [
        (position, row["note"], row["person"], row["day"], row["pay"], float(row["rate"]))
        for position, row in enumerate(payroll.rows)
    ]


def test_the_decoder_finds_a_sum_that_is_stored_in_parts(payroll):
    payroll.rows.append(payroll.rows[0] | {"team": "alone", "rate": "9.87654321987654e8"})
    payroll.build("Sum(s:rate)")
    assert 987654321.987654 not in payroll.stored_values
    assert "987654321.987654" in payroll.text


def test_only_the_columns_in_use_are_published(payroll):
    payroll.build("Median(Derive(s, unused = Upper(:note)):hours)", "rows")
    assert [len(table.columns) for table in payroll.tables] == [2]
    # The positions of the 13 teams include the 7 numbers of hours.
    assert payroll.stored_values == set(range(13))
    assert not any(marker in payroll.text for marker in ("PERSON-", "NOTE-", "73100", "2020-"))


def test_a_value_that_the_build_can_compute_is_published_without_its_operands(payroll):
    payroll.build("Group(s, initial = Substring(:person, 0, 8), band = Median(Floor(:pay / 1000)))", "rows")
    assert "PERSON-0" in payroll.stored_values and "PERSON-00" not in payroll.text and "73100" not in payroll.text


COUNTING = [
    "CountDistinct(s:person)",
    "Group(s, :project, people = CountDistinct(:person), typical = Median(:hours))",
    "Count(Unique(s, :person, :project))",
    "Max(Distinct(s:person):count)",
    "Median(Derive(s, rows = Count(per = :person)):rows)",
    "CountDistinct(Union(Where(s, :hours > 3), Where(s, :hours < 2)):person)",
    "Count(Where(s, :person in Where(s, :hours > 5):person))",
    "Count(Join(Select(s, :person), Select(Where(s, :hours > 5), :person, :day), :person))",
    "CountDistinct(Group(s, :project, who = First(:person)):who)",
    "CountDistinct(s:person); CountDistinct(s:note); Median(s:hours)",
]


@pytest.mark.parametrize("is_private", [False, True])
@pytest.mark.parametrize("view", COUNTING)
def test_renaming_the_values_of_a_column_that_is_only_counted_or_matched_changes_no_byte(payroll, view, is_private):
    if is_private:
        payroll.project.write("sources/S/service.toml", '[tables.t]\nprivate = ["person", "note"]')
    first = payroll.build(view, "rows")
    assert payroll.tables and "PERSON-" not in payroll.text + str(payroll.report)
    for column in ("person", "note"):
        old = sorted(payroll.values_of(column))
        new = dict(zip(old, random.Random(view).sample(range(10**6), len(old)), strict=True))
        payroll.rows = [row | {column: f"renamed {new[row[column]]}"} for row in payroll.rows]
    assert changed_files(first, payroll.build(view, "rows")) == []


def test_shuffled_codes_keep_which_rows_are_equal(payroll):
    payroll.build("Group(s, people = CountDistinct(:person), typical = Median(:pay))", "rows")
    [table] = payroll.tables
    [codes] = [column.cells for column in table.columns if not column.values]
    assert sorted(Counter(codes).values()) == sorted(Counter(row["person"] for row in payroll.rows).values())


@pytest.mark.parametrize(
    ("view", "consent"),
    [
        ("s |> Sort(:pay) |> Select(:project)", None),
        ("s |> Top(3, by = :pay) |> Select(:project)", None),
        ("Group(s, :pay, total = Sum(:hours)) |> Select(:total)", None),
        ("s |> Select(:project, place = Rank(order = :pay))", "rows"),
        ("Last(Sort(s, :pay):project)", "rows"),
    ],
)
def test_a_hidden_sort_key_is_published_only_as_ranks(payroll, view, consent):
    first = payroll.build(view, consent)
    assert payroll.tables
    payroll.rows = [row | {"pay": (row["pay"] - 7_310_000) ** 2} for row in payroll.rows]
    assert changed_files(first, payroll.build(view, consent)) == []


VIEWS = """
    Sum(own:pay); Mean(own:rate); Median(own:pay); CountDistinct(own:person)
    Grid(Select(own, :note, :day))
    Top(Group(own, :person, total = Sum(:pay)), 2, by = :total)
    Pivot(own, :team, columns = :project, values = Sum(:hours))
    Histogram(own:pay)
    Line(own, x = Month(:day), y = Sum(:hours), color = :project)
    Line(own, x = :day, y = Count())
    Count(Where(own, :person in Where(own, :hours > 5):person))
"""
SELECTIONS = {
    "before the filter": 'own = Where(t, :kind != "board") |> Where(:team in teams)\nVIEWS',
    "after the filter": 'own = Where(s, :kind != "board")\nVIEWS',
    "with the filter": 'own = Where(t, :team in teams and :kind != "board")\nVIEWS',
    "choice": 'input kind = Choice(["web", "apps"])\nown = Where(s, :kind == kind)\nVIEWS',
    "pages": 'page "{kind}" at "{kind}" for kind in ["web", "apps"] {\nown = Where(s, :kind == kind)\nVIEWS\n}',
    "loop": 'for kind in ["web", "apps"] {\nown = Where(s, :kind == kind)\nVIEWS\n}',
    "if on an input": 'input kind = Choice(["web", "apps", "board"])\nown = Where(s, :kind == kind)\n'
    'if kind != "board" {\nVIEWS\n}',
    "if on a page": 'page "{kind}" at "{kind}" for kind in ["web", "apps", "board"] {\nown = Where(s, :kind == kind)\n'
    'if kind != "board" {\nVIEWS\n}\n}',
}


@pytest.mark.parametrize("consent", [None, "rows"])
@pytest.mark.parametrize("selection", SELECTIONS)
def test_rows_that_no_state_selects_change_no_published_byte(payroll, selection, consent):
    payroll.rows = [row | {"kind": ("web", "apps")[n % 3 > 0]} for n, row in enumerate(payroll.rows)]
    needs_consent = ("Median", "Top", "Count(Where")
    lines = (line for line in VIEWS.splitlines() if consent or not any(each in line for each in needs_consent))
    views = "\n".join(["Sum(own:pay); Mean(own:rate)", *lines])
    assert_hidden(payroll, SELECTIONS[selection].replace("VIEWS", views), consent, kind="board")


EARLIER = "input recent = DateRange(t:day, presets = [7d, 30d])\nown = Where(s, :day in Previous(recent))\n"


@pytest.mark.parametrize(
    ("views", "consent"),
    [
        ("Sum(own:pay); Grid(Select(own, :note)); Distinct(own:person)", None),
        ("Median(own:pay); CountDistinct(own:person); Grid(Select(own, :note))", "rows"),
    ],
)
def test_rows_beyond_the_reach_of_previous_change_no_published_byte(payroll, views, consent):
    assert_hidden(payroll, EARLIER + views, consent, day=date(2020, 3, 1))


@pytest.mark.parametrize(
    "view",
    [
        "Pivot(own, :team, columns = :project, values = Sum(:hours))",
        "Histogram(own:pay)",
        "Line(own, x = Week(:day), y = Sum(:hours))",
        "Line(own, x = :day, y = Sum(:hours))",
    ],
)
def test_rows_beyond_the_reach_of_previous_shape_no_view(payroll, view):
    assert_hidden(payroll, EARLIER + view, day=date(2020, 3, 1))


@pytest.mark.parametrize(
    "program",
    [
        'input kind = Choice(["web", "board"])\nif kind != "board" { Regions(Where(s, :kind == kind)) }',
        'Regions(Where(s, :kind != "board"))',
        'Map(Top(s, 1, by = :pay), region = :project, color = :pay, shapes = "shapes.json")',
    ],
)
def test_a_map_does_not_name_the_regions_that_only_hidden_rows_have(payroll, program):
    triangle = {"type": "Polygon", "coordinates": [[[0, 0], [0, 1], [1, 0], [0, 0]]]}
    names = ["x0", "x1", "x2", "x3", "hidden1", "hidden9"]
    features = [{"type": "Feature", "properties": {"name": name}, "geometry": triangle} for name in names]
    payroll.project.write("sites/shapes.json", json.dumps({"type": "FeatureCollection", "features": features}))
    payroll.rows = [row | {"kind": "web"} for row in payroll.rows]
    regions = 'function Regions(rows) { Map(rows, region = :project, color = Count(), shapes = "shapes.json") }\n'
    assert_hidden(payroll, regions + program, kind="board")
    assert '"x3"' in payroll.text and "hidden9" not in payroll.text


def test_a_view_of_all_dates_does_not_extend_the_reach_of_another(payroll):
    program = """
        input when = DateRange(t:day, step = "day")
        Sum(Where(s, :day in when):hours)
        Sum(Where(s, :day in when - 6mo):pay)
    """
    payroll.build(program)
    assert payroll.rows[0]["pay"] in payroll.stored_values and payroll.rows[-1]["pay"] not in payroll.stored_values


@pytest.mark.parametrize(
    "condition",
    [
        "(:hours < 5 and :team in teams) or :hours == 7",
        "not (:hours >= 8 or :team in teams)",
        ":hours < 5 and :team in teams or :hours < 8 and :day in when",
        ":team in teams and :day >= when:start and :day < when:end",
        ":team in teams and :day == when:start",
        ":team in teams and when:end + 7d > :day",
        ":team in teams and (:day in when - 1mo or :hours == 7)",
    ],
)
def test_rows_that_no_outcome_of_a_condition_selects_change_no_published_byte(payroll, condition):
    program = f"""
        input when = DateRange(Where(t, :day < @2020-04):day, step = "day")
        own = Where(t, {condition})
        Grid(Select(own, :note))
        Bar(own, x = :project, y = Count(), color = :team)
        Pivot(own, :team, columns = :project, values = Sum(:pay))
        Histogram(own:pay)
        Sum(t:pay, where = {condition})
    """
    assert_hidden(payroll, program, day=date(2020, 9, 1))


@pytest.mark.parametrize("condition", [":day >= when:start", ":day > when:end", ":day not in Previous(when)"])
def test_the_days_after_every_option_are_stored_as_one(payroll, condition):
    program = f"""
        input when = DateRange(Where(t, :day < @2020-04):day, step = "day")
        Sum(Where(s, {condition}):pay)
    """
    late = [row for row in payroll.rows if row["day"] > date(2020, 4, 1) and row["team"] == "t00"]
    payroll.build(program)
    assert sum(row["pay"] for row in late) in payroll.stored_values
    assert not payroll.stored_values & {row["pay"] for row in late}


@pytest.mark.parametrize("view", ["Sum(Where(t, :note == note):pay)", "Group(t, a = Sum(:pay, where = :note == note))"])
def test_a_loop_publishes_only_the_groups_that_its_variable_can_match(payroll, view):
    assert_hidden(payroll, f"for note in Unique(Where(s, :hours == 7):note) {{ {view} }}", "all groups")


@pytest.mark.parametrize("condition", [":note != note", ":note == note or :hours < 5"])
def test_the_values_that_a_loop_variable_never_matches_are_stored_as_one(payroll, condition):
    payroll.build(f"for note in Unique(Where(s, :hours == 7):note) {{ Sum(Where(t, {condition}):pay) }}", "all groups")
    for column in ("note", "pay"):
        matched = {row[column] for row in payroll.rows if row["hours"] == 7}
        assert payroll.stored_values & payroll.values_of(column) == matched


@pytest.mark.parametrize("condition", [":day in Previous(when)", ":day in when - 1mo", ":day == when:start"])
@pytest.mark.parametrize("view", ["Group(s, a = Sum(:pay, where = {}))", "Group(s, :team, a = Count(where = {}))"])
def test_days_that_a_measure_takes_in_no_state_are_not_published(payroll, view, condition):
    early = 'input when = DateRange(Where(t, :day < @2020-04):day, step = "day")\n'
    payroll.build(early + view.format(condition))
    days = {value for value in payroll.stored_values if isinstance(value, date)}
    assert days and max(days) <= date(2020, 4, 1)


@pytest.mark.parametrize("condition", [":day != when:start", ":day >= when:start"])
def test_the_report_names_a_column_whose_unreachable_values_are_merged(payroll, condition):
    payroll.build(f'input when = DateRange(t:day, step = "day")\nSum(Where(s, {condition}):pay)')
    tables = ([column["name"] for column in table["columns"]] for table in payroll.report["stored_tables"])
    [sums] = [names for names in tables if "Sum(pay)" in names]
    assert "day" in sums


@pytest.mark.parametrize("keys", ["", ":project, "])
@pytest.mark.parametrize("other", ["", ", where = :team in teams"])
def test_the_condition_of_one_measure_does_not_split_the_sums_of_another(payroll, keys, other):
    program = f"""
        input when = DateRange(t:day, step = "day")
        Group(t, {keys}total = Sum(:pay{other}), n = Count(where = :day in when))
    """
    payroll.build(program)
    assert payroll.tables and not payroll.stored_values & payroll.values_of("pay")


def test_a_comparison_that_has_no_known_bound_needs_consent(payroll):
    program = 'input when = DateRange(t:day, step = "day")\nSum(Where(s, :day >= Previous(when):start):pay)'
    assert 'publish "rows"' in payroll.error(program)


@pytest.mark.parametrize(
    "top",
    [
        "Top(s, 3, by = :pay)",
        "Top(s, 1, by = :pay, per = :rate > 0)",
        "Top(s, 2, by = :pay, ties = true)",
        "Derive(s, place = Rank(order = Desc(:pay), per = :rate > 0)) |> Where(:place == 1)",
    ],
)
def test_rows_that_no_state_has_among_the_first_change_no_published_byte(payroll, top):
    assert_hidden(payroll, f"{top} |> Select(:note, :pay)", rate="1e0")


@pytest.mark.parametrize("ties", ["true", "false"])
def test_a_row_without_an_option_is_published_only_if_it_is_among_the_best_of_its_group(payroll, ties):
    program = f"""
        input when = DateRange(t:day, step = "day")
        Where(t, :day in when) |> Top(1, by = :pay, per = :project, ties = {ties}) |> Select(:note)
    """
    payroll.rows += [
        payroll.rows[0] | {"day": None, "note": "BEATEN", "pay": 1},
        payroll.rows[1] | {"day": None, "note": "BEST", "pay": 9_000_000},
        payroll.rows[0] | {"day": None, "note": "ALONE", "pay": 1, "project": "other"},
    ]
    payroll.build(program)
    assert {"BEATEN", "BEST", "ALONE"} & payroll.stored_values == {"BEST", "ALONE"}


def test_a_lookup_publishes_only_the_rows_that_some_group_matches(payroll):
    payroll.build("Lookup(Group(s, :project, n = Count()), projects, on = :project)")
    assert "OWNER-3" in payroll.stored_values and "OWNER-4" not in payroll.text


@pytest.mark.parametrize(
    "options",
    ['["PERSON-00", "PERSON-07"]', "Where(t, :hours == 1 and :pay < 7310010):person", "Where(s, :hours == 9):person"],
)
def test_a_dropdown_of_some_values_does_not_tell_the_others_apart(payroll, options):
    payroll.rows[0]["hours"] = 9 if "== 9" in options else 1
    program = f"input who = Dropdown({options})\nSum(Where(s, :person in who):pay)"
    others = hidden_rows(payroll.rows[0], 2)
    shown, sites = payroll.rows, []
    for names, pays in ((("HIDDEN-A", "HIDDEN-B"), (10, 20)), (("HIDDEN-C", "HIDDEN-C"), (25, 5))):
        changes = zip(others, names, pays, strict=True)
        payroll.rows = shown + [row | {"person": name, "pay": pay} for row, name, pay in changes]
        sites.append(payroll.build(program))
        assert payroll.tables and "HIDDEN" not in payroll.text
    assert changed_files(*sites) == []


def linked(payroll, *columns):
    """Whether any stored table has values of all these columns side by side."""
    return any(
        all(any(payroll.values_of(name) & set(each.values) for each in table.columns) for name in columns)
        for table in payroll.tables
    )


@pytest.mark.parametrize(
    "program",
    [
        'Value(Median(s:pay), publish = "rows")\nGrid(Select(s, :person))',
        'Grid(Select(s, :person))\nValue(Median(s:pay), publish = "rows")',
        'page "A" {\npublish "rows"\nMedian(s:pay)\n}\npage "B" { Grid(Select(s, :person)) }',
        "Grid(Sort(Select(s, :pay), :pay))\nGrid(Select(s, :person))",
        'Value(Median(Group(s, :person, total = Sum(:pay)):total), publish = "all groups")\nDistinct(s:person)',
    ],
)
def test_two_views_share_no_table_that_would_link_what_each_publishes(payroll, program):
    payroll.build(program)
    assert linked(payroll, "pay") and linked(payroll, "person")
    assert not linked(payroll, "pay", "person")


def test_a_view_with_consent_adds_nothing_to_the_tables_of_one_without(payroll):
    payroll.build("Sum(s:pay)")
    [alone] = payroll.tables
    payroll.build('Sum(s:pay)\nValue(Median(s:hours), publish = "rows")')
    assert alone in payroll.tables and not linked(payroll, "pay")


def test_the_program_and_the_report_hold_no_value_of_a_column(payroll):
    views = """
        Where(s, :note != "NOTE-001") |> Group(:project, typical = Median(:pay), people = CountDistinct(:person))
        Sum(s:pay, where = :person == "PERSON-07")
    """
    files = payroll.build(views, "rows")
    [program] = [content.decode() for path, content in files.items() if "/program" in path]
    assert not any(word in program for word in ("NOTE-", "PERSON-", "person", "pay", "73100"))
    described = str(payroll.report) + payroll.project.run("explain").out.partition("Data that is published")[2]
    assert "shuffled codes" in described
    assert not any(marker in described for marker in ("NOTE-", "PERSON-", "73100"))


def test_a_chain_of_columns_that_each_use_the_last_several_times_is_not_written_out(payroll):
    """Written out, the sum would have 3 ** 20 terms, and the build would not end."""
    steps = "".join(f" |> Derive(hours = If(:hours > {n}, :hours - 1, :hours + 2))" for n in range(20))
    payroll.build(f"Value(Sum((s{steps}):hours))")
    hours = [row["hours"] for row in payroll.rows if row["team"] == "t00"]
    for n in range(20):
        hours = [each - 1 if each > n else each + 2 for each in hours]
    assert sum(hours) in payroll.stored_values
