"""`ToNumber`, `ToDate` and `ToTime` never discard a value in silence, and fail only for the rows that reach them."""

import re

import pytest

READINGS = """kind,value,day,key
number,12,2024-01-05,1
number,"1,000.5",2024-01-06,2
number,,,3
word,heavy,someday,x
"""
START = 't = Table("S.t"); numbers = t |> Where(:kind == "number")\n'
GUARDED = {
    "Sum(ToNumber(numbers:value))": 1012.5,
    'Sum(ToNumber(t:value), where = :kind == "number")': 1012.5,
    'Sum(t, If(:kind == "number", ToNumber(:value), 1))': 1013.5,
    'Sum(t, Case(:kind == "word", 1, ToNumber(:value) > 20, 10, 100))': 211,
    'Count(t |> Where(:kind == "number" and ToNumber(:value) > 20))': 1,
    'Count(t |> Where(ToNumber(:value) > 20 and :kind == "number"))': 1,
    'Count(t |> Where(:kind == "word" or ToNumber(:value) > 20))': 2,
    'Sum(t, If(:kind == "word", 1, null) ?? ToNumber(:value))': 1013.5,
    "Sum(ToNumber(Take(t, 2):value))": 1012.5,
    'Sum(Group(t, :kind, n = If(:kind == "number", Sum(ToNumber(:value)), 1)):n)': 1013.5,
    'Max(Derive(t, n = If(:kind == "number", Sum(ToNumber(:value), per = :kind), 1)):n)': 1012.5,
    "Count(If(Count(t) > 9, Derive(t, n = ToNumber(:value)), t))": 4,
    "If(Count(t) > 9, Sum(ToNumber(t:value)), 0)": 0,
    "Count(Join(t, Select(numbers, :key), on = :key, where = ToNumber(:value) > 20))": 1,
    'Max(t, If(:kind == "number", ToNumber(ToText(ToNumber(:value))), 0))': 1000.5,
    "Max(ToDate(numbers:day))": "2024-01-06",
    "Sum(ToNumber(t:value, otherwise = null))": 1012.5,
    "Sum(ToNumber(t:value, otherwise = 0.25))": 1012.75,
    "Count(ToNumber(t:value, otherwise = 0))": 3,
    "Min(ToDate(t:day, otherwise = @2000-01-01T10:30:00))": "2000-01-01",
    'ToDate("04/07/2017", "%F", otherwise = ToDate("04/07/2017", "%d/%m/%Y"))': "2017-07-04",
    '[ToDate("13/04/69", "%D", otherwise = null), ToDate("04/13/39", "%D")]': [None, "2039-04-13"],
    'Part(ToTime("10:30", "%R"), "minute")': 30,
    'Part(ToTime("05:30", "%M:%S"), "minute")': 5,
    'ToTime("2021-01-05 12:00 EST", "%F %R EST")': "2021-01-05T17:00:00Z",
    'ToTime("Thu Jul  1 12:00:00 +0200 2021", "%a %b %e %T %z %Y")': "2021-07-01T10:00:00Z",
    '[ToDate("2020-W53-7", "%G-W%V-%u"), ToDate("205301", "%G%V")]': ["2021-01-03", "2052-12-30"],
    '[ToNumber(""), ToNumber("  "), ToNumber(null)]': [None, None, None],
}
FAILING = {
    "Sum(ToNumber(t:value))": "heavy",
    "Count(t |> Where(ToNumber(:value) > 20))": "heavy",
    "Sum(t, ToNumber(:value) ?? 0)": "heavy",
    'Sum(t, If(:kind != "none", ToNumber(:value), 0))': "heavy",
    'Sum(t, If(:kind == "word", Sum(ToNumber(t:value)), 0))': "heavy",
    'Derive(t, n = If(:kind == "number", Sum(ToNumber(:value)), 1))': "heavy",
    "Sort(t, ToNumber(:value))": "heavy",
    "Group(t, n = ToNumber(:value))": "heavy",
    "Join(t, Select(t, n = 1), left = ToNumber(:key), right = :n)": "x",
    'Sql("select * from {Select(t, n = ToNumber(:value))}")': "heavy",
    'Take(t, ToNumber("two"))': "two",
    'ToNumber("1,5")': "1,5",
    'ToNumber("1e999")': "1e999",
    'ToNumber("a", otherwise = ToNumber("b"))': "b",
    'Max(ToDate(t:day, "%F"))': "someday",
    'ToDate("2017-02-30")': "2017-02-30",
    'ToDate("04/07/17", "%d/%m/%Y")': "04/07/17",
    'ToDate("13/04/55", "%d/%m/%y")': "13/04/55",
    'ToDate("1/2/21 1030", "%d/%m/%Y %H%M")': "1/2/21 1030",
    'ToDate("2021-53", "%G-%V")': "2021-53",
    'ToDate("202153", "%G%V")': "202153",
    'ToNumber("1e-400")': "1e-400",
    'ToDate("epoch", "%d %b")': "epoch",
    'ToDate(45000, "%Y%m%d")': "45000",
    'ToTime("2021-07-01 12:00:00 XYZ")': "2021-07-01 12:00:00 XYZ",
    'ToTime("2021-07-01 12:00 ACT", "%F %R %Z")': "2021-07-01 12:00 ACT",
}
# Noon on 1 July 2021 in each zone, in UTC.
ZONES = {
    "BST": "11:00",
    "CET": "11:00",
    "CEST": "10:00",
    "PST": "20:00",
    "pdt": "19:00",
    "EST": "17:00",
    "NPT": "06:15",
    "UTC": "12:00",
    "Z": "12:00",
    "+02": "10:00",
    "-0330": "15:30",
    "UTC-06:00": "18:00",
    "GMT+2": "10:00",
    "Europe/London": "11:00",
    "America/Port-au-Prince": "16:00",
    "America/Argentina/Buenos_Aires": "15:00",
}


@pytest.fixture(scope="module")
def readings(make_project):
    project = make_project()
    project.write("sources/S/t.csv", READINGS)
    project.write("sources/S/service.toml", '[tables.t]\ntypes = { value = "text", day = "text", key = "text" }')
    return project


@pytest.mark.parametrize(("text", "value"), GUARDED.items())
def test_a_row_that_does_not_reach_a_conversion_is_no_error(readings, text, value):
    assert readings.query(START + text) == value


@pytest.mark.parametrize(("text", "value"), FAILING.items())
def test_a_value_that_does_not_convert_is_an_error_that_quotes_it(readings, text, value):
    message = readings.query_error(START + text)
    assert f'cannot read "{value}"' in message
    assert message.startswith(f"<query>:2:{text.rindex('To') + 1}: ")
    assert "hint: " in message


def test_the_hint_does_not_advise_dropping_amounts(project):
    message = project.query_error('Sum(ToNumber(Unique(["?", "about 12"])))')
    assert '`otherwise = null` would drop values such as "about 12"' in message


@pytest.mark.parametrize("call", ["Round(:x)", "Floor(:x)", "Ceil(-:x)", "Bin(:x, 10)", "Bin(:x, 0.5)"])
def test_a_float_too_large_for_a_whole_number_is_an_error(project, call):
    project.write("sources/S/t.csv", "x\n1e1\n1e40\n")
    assert "too large to round" in project.query_error(f'Sum(Table("S.t"), {call})')
    assert abs(project.query(f'Sum(Where(Table("S.t"), :x < 99), {call})')) == 10
    assert abs(project.query(f'Sum(Table("S.t"), {call}, where = :x < 99)')) == 10


def test_milliseconds_are_not_read_as_seconds(project):
    assert "divide milliseconds by 1000" in project.query_error("Year(ToTime(1700000000000))")
    assert project.query("ToTime(1700000000000 / 1000)") == "2023-11-14T22:13:20Z"


@pytest.mark.parametrize("format_", ["%F %I:%M", "%d/%M/%Y", "%F %H:%m"])
def test_a_format_that_would_misread_is_an_error(project, format_):
    assert f'The date format "{format_}"' in project.query_error(f'ToTime("", "{format_}")')


def test_only_the_rows_of_some_page_or_state_are_converted(project):
    project.write("sources/S/t.csv", READINGS)
    pages = 'page "{kind}" at "{kind}" for kind in KINDS { Value(t |> Where(:kind == kind) |> Sum(ToNumber(:value))) }'
    choice = "input kind = Choice(KINDS)\nValue(t |> Where(:kind == kind) |> Sum(ToNumber(:value)))"
    for body in (pages, choice):
        project.write("sites/index.dm", START + body.replace("KINDS", '["number", "none"]'))
        project.build()
        assert any(b"1,012.5" in content for content in project.files().values())
        project.write("sites/index.dm", START + body.replace("KINDS", '["number", "word"]'))
        assert '"heavy"' in project.error("build")


@pytest.mark.parametrize(
    "body",
    [
        'input kind = Choice(t:kind)\nif kind == "number" { Value(total(kind)) } else { "No amounts" }',
        'input kind = Choice(t:kind)\nValue(If(kind == "number", total(kind), 0))',
        'page "{kind}" at "{kind}" for kind in Unique(t:kind) { if kind == "number" { Value(total(kind)) } }',
        'for kind in Unique(t:kind) { if kind == "number" { "Total: {total(kind)}" } }',
        'if Count(t) > 9 { Value(total("word")) } else { Value(total("number")) }',
    ],
)
def test_a_branch_that_is_not_shown_converts_nothing(project, body):
    project.write("sources/S/t.csv", READINGS)
    program = f"{START}function total(k) = Where(t, :kind == k) |> Sum(ToNumber(:value))\n{body}"
    project.write("sites/index.dm", program)
    project.build()
    assert any(re.search(rb"1,?012\.5", content) for content in project.files().values())
    project.write("sites/index.dm", program.replace('== "number"', '!= "number"').replace("> 9", "< 9"))
    assert '"heavy"' in project.error("build")


def test_a_fetchers_transformation_fails_at_its_place(project):
    project.write("sources/S/_readings.csv", READINGS)
    fetcher = '[fetchers.all]\npath = "_readings.csv"\ncategory = "reading"\nkey = "key"\n'
    fetcher += 'transform = { key = ":key", n = "ToNumber(:value%s)" }'
    project.write("sources/S/service.toml", fetcher % "")
    message = project.error("fetch")
    assert '"heavy"' in message
    assert "sources/S/service.toml:" in message
    project.write("sources/S/service.toml", fetcher % ", otherwise = null")
    assert project.run("fetch").status == 0


def test_an_input_with_very_many_states_is_checked_too(project):
    rows = "".join(f"k{n},{'heavy' if n == 7 else n}\n" for n in range(20))
    project.write("sources/S/t.csv", "kind,value\n" + rows)
    program = 'input kinds = MultiSelect(t:kind, default = ["k1"])\n'
    program += "Value(t |> Where(:kind in kinds) |> Sum(ToNumber(:value)))"
    project.write("sites/index.dm", f't = Table("S.t")\n{program}')
    assert '"heavy"' in project.error("build")


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        ("rows = ':kind == \"number\"'", "Sum(ToNumber(t:value))"),
        ("rows = ':kind == \"number\"'", 'Count(t |> Where(ToDate(:day, "%F") > @2000))'),
        ("rows = 'ToNumber(:key) < 9'", "Count(t)"),
        ('private = ["day"]', 'Count(t |> Derive(d = ToDate(:day, "%F")))'),
        ('private = ["day"]', 'Max(ToDate(t:day, "%F"))'),
        ('private = ["value"]', "Sum(ToNumber(t:value))"),
        ('private = ["kind"]', 'Count(t |> Derive(d = If(:kind == "word", ToDate(:day, "%F"), null)))'),
    ],
)
def test_whether_a_hidden_cell_converts_changes_no_output(project, settings, text):
    types = 'types = { value = "text", day = "text", key = "text" }'
    project.write("sources/S/service.toml", f"[tables.t]\n{types}\n{settings}")
    results = []
    for hidden in ("word,heavy,someday,x", "word,5,2024-01-01,77"):
        project.write("sources/S/t.csv", READINGS.replace("word,heavy,someday,x", hidden))
        results.append(project.run("query", f't = Table("S.t"); {text}'))
    assert results[0] == results[1]
    assert results[0].status == 0 or "is private" in results[0].err


@pytest.mark.parametrize("project_zone", ["UTC", "America/Chicago"])
def test_a_zone_is_its_fixed_offset(project, project_zone):
    project.write("dmgen.toml", f'timezone = "{project_zone}"')
    project.write("sources/S/t.jsonl", "\n".join(f'{{"zone": "{zone}"}}' for zone in ZONES))
    forms = [
        '"2021-07-01 12:00:00 {:zone}"',
        '"2021-07-01T12:00 {:zone}"',
        '"2021-07-01 12:00:00 {:zone}", "%Y-%m-%d %H:%M:%S %Z"',
        '"Thu Jul  1 12:00:00 {:zone} 2021", "%a %b %e %T %Z %Y"',
        '"1 July 2021, 12:00 PM ({:zone})", "%d %B %Y, %I:%M %p (%Z)"',
    ]
    for form in forms:
        rows = project.query(f'Select(Table("S.t"), :zone, m = Diff(@2021-07-01T00:00:00Z, ToTime({form}), "minute"))')
        assert {row["zone"]: f"{row['m'] // 60:02}:{row['m'] % 60:02}" for row in rows} == ZONES, form


@pytest.mark.parametrize(
    "arguments",
    [
        '"2021-07-01T12:00:00Z", "%FT%TZ"',
        '"2021-07-01T12:00:00Z", "%FT%T%z"',
        '"Thu, 01 Jul 2021 12:00:00 GMT", "%a, %d %b %Y %T GMT"',
        '"2021-07-01 20:00:00 +0800 CST", "%F %T %z %Z"',
        'Replace("2021-07-01 17:30:00 IST", "IST", "UTC+05:30")',
    ],
)
def test_a_written_zone_is_never_taken_for_the_projects(project, arguments):
    project.write("dmgen.toml", 'timezone = "Asia/Tokyo"')
    assert project.query(f"ToTime({arguments})") == "2021-07-01T21:00:00+09:00"


@pytest.mark.parametrize("format_", ["", ', "%F %T %Z"'])
@pytest.mark.parametrize("zone", ["CST", "IST", "AST"])
def test_an_ambiguous_zone_is_an_error(project, zone, format_):
    assert f"the zone {zone} is ambiguous" in project.query_error(f'ToTime("2021-07-01 12:00:00 {zone}"{format_})')
