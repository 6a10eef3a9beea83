"""Which strategy a view gets, which views are errors, and what reaches the site."""

import pytest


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
    assert "partial aggregates, merged in the page for `keys`\n      why: `keys` has 1,099,511,627,776" in result.out
    assert "exact answers for each state\n      why: `group` has 4 states\n      size: 4 rows in 4 slices" in result.out
    assert "GROUP BY" in result.out
    assert not project.dist.exists()
    # It caches no result, so its prediction for the next build is correct.
    assert project.build()["queries"] == result.out.count("  query ") > 0


@pytest.mark.parametrize(
    ("view", "cause", "hint"),
    [
        ("Median(shown:amount)", "`Median` cannot be merged", "make `keys` a `Dropdown`"),
        ("CountDistinct(shown:note)", "`CountDistinct` cannot be merged", "make `keys` a `Dropdown`"),
        ("Distinct(shown:note) |> Take(3)", "a top-N after the aggregate", 'publish = "all groups"'),
        ("Distinct(shown:note) |> Where(:count > 1)", "a filter after the aggregate", 'publish = "all groups"'),
        ("Distinct(shown:group) |> Group(n = Count())", "needs all the chosen rows", "a single `Group`"),
        ("Group(shown, :group, s = Sum(:amount)) |> Sort(:s) |> Drop(:s)", "a `Sum` that only sorts", "publish ="),
        ("Group(shown, :group, high = Max(:amount) > 50)", "a `Max` that only sorts or is compared", "publish ="),
        ("Sum(shown:amount * 10_000_000_000_000)", "sums of over 15 digits", "divide the values"),
    ],
)
def test_a_view_that_fits_no_strategy_is_an_error_with_a_hint(program, view, cause, hint):
    message = program(MANY + view).error("build")
    assert message.startswith("sites/index.dm:4:")
    assert all(part in message for part in ("`keys`", cause, hint))


def test_a_branch_that_may_never_show_needs_consent(program):
    branches = "if Count(shown) < 0 {{\nGrid(Select(t, :note){0})\n}} else {{ Value(Sum(shown:amount){0}) }}"
    message = program(MANY + branches.format("")).error("build")
    assert message.startswith("sites/index.dm:5:") and 'publish = "all groups"' in message
    report = program(MANY + branches.format(', publish = "all groups"')).build()
    columns = [column for view in report["published"] for column in view["columns"]]
    assert "note" in columns and any(column.startswith("Sum_amount") for column in columns)


def test_partial_rows_have_a_size_limit(project):
    project.write("sources/S/t.csv", "key,note\n" + "".join(f"k{n % 40},{n:060}x\n" for n in range(20_000)))
    project.write("sites/index.dm", f't = Table("S.t")\n{MANY}Distinct(shown:note)')
    assert "more than the limit of 1 MB" in project.error("build")


def test_partial_rows_hold_nothing_that_is_not_shown(program):
    groups = "shown |> Group(:note, :group, n = Count(), hidden = Max(:amount + 7_654_000))"
    project = program(MANY + f'{groups} |> Where(:group != "g2") |> Select(:group, :n)')
    project.build()
    site = b"".join(content for path, content in project.files().items() if "vega" not in path)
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
