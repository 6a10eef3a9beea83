"""Which strategy a view gets, which views are errors, and what reaches the site."""

import pytest
from support.stored_tables import published_text, stored_tables


@pytest.fixture
def program(project):
    rows = (f"{n},k{n % 40},g{n % 3},{n * 7 % 101},secret{n},2017-{n % 12 + 1:02}-{n % 28 + 1:02}" for n in range(400))
    project.write("sources/S/t.csv", "id,key,group,amount,note,day\n" + "\n".join(rows))

    def write(text):
        project.write("sites/index.dm", f't = Table("S.t")\n{text}')
        return project

    return write


MANY = "input keys = MultiSelect(t:key)\nshown = t |> Where(:key in keys)\n"


def test_explain_names_the_strategy_its_reason_and_its_size(program):
    project = program(MANY + "input group = Dropdown(t:group)\nCount(shown)\nMedian(Where(t, :group in group):amount)")
    result = project.run("explain")
    assert result.status == 0
    assert "a query in the page, for `keys`\n      why: `keys` has 1,099,511,627,776" in result.out
    assert "exact answers for each state\n      why: `group` has 4 states\n      size: 4 rows in 4 slices" in result.out
    assert "GROUP BY" in result.out
    assert not project.dist.exists()
    # It caches no result, so its prediction for the next build is correct.
    assert project.build()["queries"] == result.out.count("  query ") > 0


def test_explain_and_the_report_list_each_stored_column_with_its_form_and_its_bytes(program):
    project = program("""publish "rows"
        rows = t |> Derive(cohort = Min(Quarter(:day), per = :key))
        input keys = MultiSelect(rows:key)
        input when = DateRange(rows:day, step = "month")
        shown = rows |> Where(:key in keys and :day in when)
        Grid(Group(shown, :cohort, notes = CountDistinct(:note), typical = Median(:amount * 2)), id = "cohorts")
        Grid(shown |> Sort(:id) |> Select(:key), id = "keys_in_order")
        Value(Median(Where(rows, :key in keys and :day in Previous(when)):amount * 2), id = "before")
    """)
    report = project.build()
    [table] = [each for each in report["stored_tables"] if not each["only_options"]]
    assert (table["sources"], table["rows"], table["grouped"]) == (["S.t"], 400, False)
    assert table["views"] == ["cohorts", "keys_in_order", "before"]
    assert sorted((each["name"], each["form"]) for each in table["columns"]) == [
        ("Month(day)", "positions among the options of `when`"),
        ("Month(day)", "values"),
        ("amount * 2", "values"),
        ("cohort", "values"),
        ("key", "positions among the options of `keys`"),
        ("key", "values"),
        ("note", "shuffled codes"),
        ("row number", "ranks"),
    ]
    # The report leaves out no table and no column of the site.
    listed = sorted((each["rows"], len(each["columns"])) for each in report["stored_tables"])
    assert listed == sorted((len(each.rows), len(each.columns)) for each in stored_tables(project.files()))
    columns = {view["view"]: view["columns"] for view in report["published"]}
    assert {"cohort", "notes", "note", "key", "amount * 2"} <= set(columns["cohorts"])

    explained = project.run("explain").out
    assert "index.html: 400 rows of S.t, for cohorts, keys_in_order, before\n" in explained
    assert all(f"  {each['name']}: {each['form']}, {each['bytes']:,} bytes\n" in explained for each in table["columns"])
    assert "index.html: only the options of an input" in explained


def test_columns_that_would_have_the_same_name_are_told_apart(program):
    report = program(MANY + "Group(shown, a = Sum(:id), b = Sum(:id, where = :amount > 5), c = Sum(Sqrt(:id)))").build()
    [table] = report["stored_tables"]
    names = {each["name"] for each in table["columns"]}
    assert len(names) == len(table["columns"])
    assert {"Sum(id)", "Sum(id) by a test of amount", "Sum(a value computed from id) (1 of 5)"} <= names


def test_sql_after_a_filter_with_many_states_is_an_error_whose_hint_moves_the_filter(program):
    message = program(MANY + 'Sql("select key, amount from {shown}")').error("build")
    assert message.startswith("sites/index.dm:4:")
    assert all(part in message for part in ("`keys`", "`Sql` after the filter", "make `keys` a `Dropdown`"))
    assert '`Sql("...") |> Where(:key in keys)`' in message
    assert program(MANY + 'Sql("select key, amount from {t}") |> Where(:key in keys)').build()["stored_tables"]


@pytest.mark.parametrize(
    ("view", "columns"),
    [("Sum(shown:amount * 10_000_000_000_000)", 2), ("Distinct(shown:note)", 3)],
)
def test_large_sums_and_many_groups_are_evaluated_in_the_page(program, view, columns):
    [table] = program(MANY + view).build()["stored_tables"]
    assert len(table["columns"]) == columns


def test_a_branch_that_may_never_show_needs_consent(program):
    branches = "if Count(shown) < 0 {{\nGrid(Select(t, :note){0})\n}} else {{ Value(Sum(shown:amount){0}) }}"
    message = program(MANY + branches.format("")).error("build")
    assert message.startswith("sites/index.dm:5:") and 'publish = "all groups"' in message
    report = program(MANY + branches.format(', publish = "all groups"')).build()
    columns = [column for view in report["published"] for column in view["columns"]]
    assert "note" in columns and "Sum(amount)" in columns


def test_stored_tables_have_a_size_limit(program, monkeypatch):
    monkeypatch.setattr("dmgen.graph.statistics.MAX_STORED_ROWS", 399)
    message = program(MANY + "Distinct(shown:note)").error("build")
    assert message.startswith("sites/index.dm:4:")
    assert "`keys`" in message and "more than the limit of 399 rows" in message


def test_stored_groups_hold_nothing_that_is_not_shown(program):
    groups = "shown |> Group(:note, :group, n = Count(), hidden = Max(:amount + 7_654_000))"
    project = program(MANY + f'{groups} |> Where(:group != "g2") |> Select(:group, :n)')
    project.build()
    site = published_text(project.files()).encode()
    assert b"g1" in site
    assert not any(marker in site for marker in (b"secret", b'"g2"', b"7654"))


def test_the_number_of_queries_does_not_follow_the_number_of_pages(program):
    text = (
        'page "{k}" at "{k}" for k in Unique(t:%s) {\n own = Where(t, :%s == k)\n Count(own)\n Top(own, 2, :amount)\n}'
    )
    few = program(text % ("group", "group")).build()
    many = program(text % ("note", "note")).build()
    assert (few["pages"] + 397, few["queries"]) == (many["pages"], many["queries"])


def test_a_check_must_hold_in_every_state_and_on_every_page(program):
    failing = (
        'input g = Dropdown(t:group)\nrows = Where(t, :group in g)\nrows\ncheck Count(rows) > 133 else "{g} is short"'
    )
    assert "g1 is short" in program(failing).error("build")
    guarded = 'page "{g}" at "{g}" for g in Unique(t:group) {\n g\n if g == "g0" { check n > 133 }\n'
    guarded += " n = Count(Where(t, :group == g))\n}"
    assert program(guarded).build()["pages"] >= 3


@pytest.mark.parametrize(
    ("control", "message"),
    [
        ('Dropdown(t:group, default = "g11")', "did you mean `g1`?"),
        ('DateRange(t:day, step = "month", default = @2017-01-15..@2017-03-01)', "cuts through a step"),
        ("Range(t:amount, step = 10, default = 500..600)", "lies outside its values"),
        ("Choice([])", "at least one value"),
        ("3", "must be a control"),
    ],
)
def test_a_control_that_cannot_work_is_an_error(program, control, message):
    assert message in program(f"input x = {control}\nCount(t)").error("build")
