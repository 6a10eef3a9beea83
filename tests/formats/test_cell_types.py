"""A column's type is inferred from all its values."""

import random
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal as D

import pyarrow as pa
import pytest
from support.source_files import columns

from dmgen.formats.arrays import string_array
from dmgen.formats.inference.value_patterns import VALUE_PATTERNS, match_first_pattern, pattern_of


def read(sources, values, settings="", separator=","):
    lines = [f'k{separator}"{value}"' for value in values]
    return sources.read("\n".join([f"k{separator}v", *lines]), f"header = 1\n{settings}")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1", "-2", "+3", "−4", "1 000", "1'000"], [1, -2, 3, -4, 1000, 1000]),
        (["12.0", "3"], [12, 3]),
        (["68,527.00", "£512.40", "(£5.00)", "-£1", "£-2"], [D("68527"), D("512.4"), D(-5), D(-1), D(-2)]),
        (["6,718", "776"], [6718, 776]),
        (["1,234,567", "1,234", "12,34,567"], [1234567, 1234, 1234567]),
        (["1.234", "5.678"], [D("1.234"), D("5.678")]),
        (["1.234,50", "2,50 €", "1.000"], [D("1234.5"), D("2.5"), D(1000)]),
        (["1\u202f234,5"], [D("1234.5")]),
        (["USD 5.10", "7 USD"], [D("5.1"), D(7)]),
        (["12%", "0.5 %", "-100%"], [D("0.12"), D("0.005"), D(-1)]),
        ([".5", "-.25"], [D("0.5"), D("-0.25")]),
        (["1e3", "2.5E-2"], [1000.0, 0.025]),
        (["2.2e-308", "5e-324", "0e-9999", "1.7e+308", "1e+0005"], [2.2e-308, 5e-324, 0.0, 1.7e308, 1e5]),
        (["5E1001", "5E309"], ["5E1001", "5E309"]),
        (["0.30000000000000004", "inf"], [0.30000000000000004, float("inf")]),
        (["9007199254740993", "-9223372036854775808"], [9007199254740993, -(2**63)]),
        (["123456789012345678901", "123456789012345678902"], [D("123456789012345678901"), D("123456789012345678902")]),
        (["9223372036854775808"], [D(2**63)]),
        (["1" * 45], ["1" * 45]),
        (["02134", "10001"], ["02134", "10001"]),
        (["+441234567890"], ["+441234567890"]),
        (["1", "NA", "n/a", "#DIV/0!", "-", "NaN", ""], [1, *[None] * 6]),
        (["NA", "EU", "null", "-"], ["NA", "EU", "null", "-"]),
        (["NA"], ["NA"]),
        (["TRUE", "false", ""], [True, False, None]),
        (["yes", "no"], ["yes", "no"]),
        (["1.2.3", "10:30", "May"], ["1.2.3", "10:30", "May"]),
        (["2010-11", "2011-12"], ["2010-11", "2011-12"]),
        (["2024-03", "Apr 2024"], [date(2024, 3, 1), date(2024, 4, 1)]),
        (["03/04/2017", "13/04/2017"], [date(2017, 4, 3), date(2017, 4, 13)]),
        (["3/4/17", "4/13/99"], [date(2017, 3, 4), date(1999, 4, 13)]),
        (["2017-07-04", "2017-07-04 10:30"], [datetime(2017, 7, 4), datetime(2017, 7, 4, 10, 30)]),
        (
            ["7/14/2017 12:05 AM", "7/14/2017 12:05:09 PM"],
            [datetime(2017, 7, 14, 0, 5), datetime(2017, 7, 14, 12, 5, 9)],
        ),
        (["2017-07-04T10:30:00.1234567"], [datetime(2017, 7, 4, 10, 30, 0, 123456)]),
        (
            ["2017-07-04T14:30:00+02:00", "2017-07-04 12:30:00 UTC", "Tue, 04 Jul 2017 07:00:00 -0530"],
            [datetime(2017, 7, 4, 12, 30, tzinfo=UTC)] * 3,
        ),
    ],
    ids=str,
)
def test_values(sources, values, expected):
    found = columns(read(sources, values))["v"]
    assert found == expected
    assert [*map(type, found)] == [*map(type, expected)]


def test_codes_are_plain_text(sources):
    assert read(sources, ["02134", "10001", "K1A 0B1"]).ambiguities == {}


def test_one_fraction_after_many_whole_numbers(sources):
    assert sum(columns(sources.read("v\n" + "1\n" * 25_000 + "2.5\n"))["v"]) == D("25002.5")


def test_a_marker_that_is_read_as_empty_is_reported(sources):
    assert read(sources, ["1", "n/a"]).notes == ("1 cell with a marker such as n/a read as empty",)


@pytest.mark.parametrize(
    ("values", "separator", "ambiguous", "parts"),
    [
        (["03/04/2017", "05/06/2017"], ",", True, ["ambiguous", "`03/04/2017`", "line 2", 'date_format = "%d/%m/%Y"']),
        (["1.234", "5"], ";", True, ["`1.234`", 'decimal = ","', "[tables.t] in sources/S/service.toml"]),
        (["1,234", "5.678"], ",", True, ["decimal"]),
        (["2017-01-05"] * 9000 + ["2017-02-30"] + ["2017-01-05"] * 9000, ",", False, ["`2017-02-30`", "line 9002"]),
        (["2017-01-05", "2017-01-06", "2O17-01-07"], ",", False, ["`2O17-01-07`", "sources/S/t.csv, line 4"]),
        (["1/13/2017", "1/14/2017", "15/1/2017"], ",", False, ["`15/1/2017`", "month first"]),
        (["1", "2", "about 3"], ",", False, ["`about 3`", "Correct the value, or set `types"]),
        (["1", "2", "unknown"], ",", False, ["`unknown`", 'null = ["unknown"]']),
        (["1e-3", "1e-400"], ",", False, ["`1e-400`", "line 3", "outside the range of a float"]),
        (["1e-3", "-9e308"], ",", False, ["`-9e308`", "outside the range of a float"]),
        (["13/04/17", "13/04/55"], ",", True, ["century", "`13/04/55`", "line 3", "earliest_year"]),
        (["4-Jul-40"], ",", True, ["century"]),
        (["1.5", "2.5", "3,5"], ",", False, ["`3,5`", "decimal point"]),
        (["$5", "€5"], ",", False, ["`$5`", "`€5`", "different units"]),
        (["5%", "0.05"], ",", False, ["different units"]),
        (["17-01-31"], ",", False, ["date_format"]),
        (["1500", "07"], ",", False, ["`07`", "starts with a zero"]),
    ],
    ids=lambda value: str(value[-1]) if isinstance(value, list) else "",
)
def test_an_ambiguous_column_stays_text_and_says_why(sources, values, separator, ambiguous, parts):
    table = read(sources, values, separator=separator)
    assert columns(table)["v"] == values
    assert table.ambiguities["v"].is_unusable == ambiguous
    assert [part for part in parts if part not in table.ambiguities["v"].message] == []


def test_one_column_shows_how_another_is_written(sources):
    table = sources.read("a;b;c;d\n03/04/2017;13/04/2017;1.234;2,50\n")
    assert columns(table) == {"a": [date(2017, 4, 3)], "b": [date(2017, 4, 13)], "c": [1234], "d": [D("2.5")]}


@pytest.mark.parametrize(
    ("values", "settings", "expected"),
    [
        (["03/04/2017"], 'date_format = "%m/%d/%Y"', [date(2017, 3, 4)]),
        (
            ["03/04/2017 10:30", "2017-01-02"],
            'date_format = "%d/%m/%Y"',
            [datetime(2017, 4, 3, 10, 30), datetime(2017, 1, 2)],
        ),
        (["20170704"], 'date_format = "%Y%m%d"', [date(2017, 7, 4)]),
        (["7", "20170704", "9"], 'date_format = "%Y%m%d"', [7, 20170704, 9]),
        (["17-01-31"], 'date_format = "%y-%m-%d"', [date(2017, 1, 31)]),
        (
            ["42920", "42920.4375"],
            'date_format = { v = "excel" }',
            [datetime(2017, 7, 4), datetime(2017, 7, 4, 10, 30)],
        ),
        (["1499164200", "1499164200000"], 'date_format = { v = "%s" }', [datetime(2017, 7, 4, 10, 30, tzinfo=UTC)] * 2),
        (["1.234"], 'decimal = ","', [1234]),
        (["1", "?", "-99"], 'null = ["?", -99]', [1, None, None]),
        (["1e-400", "2"], 'types = { v = "float" }', [0.0, 2.0]),
        (["x", "NA"], 'null = "NA"', ["x", None]),
        (["1", "NA"], 'types = { v = "text" }', ["1", "NA"]),
        (["007", "-01"], 'types = { V = "int" }', [7, -1]),
        (["1.5"], 'types = { v = "float" }', [1.5]),
        (["0.123456789012345678"], 'types = { v = "decimal" }', [D("0.123456789012345678")]),
        (["Yes", "0", ""], 'types = { v = "bool" }', [True, False, None]),
        (["2017-07-04"], 'types = { v = "time" }', [datetime(2017, 7, 4)]),
        ([""], 'types = { v = "date" }', [None]),
    ],
    ids=str,
)
def test_settings(sources, values, settings, expected):
    assert columns(read(sources, values, settings))["v"] == expected


def test_a_declared_type_that_a_value_does_not_fit_is_an_error(sources):
    assert "`x` (sources/S/t.csv, line 3) is not a number" in sources.error("v\n1\nx\n", 'types = { v = "int" }')
    assert "do not all fit `int`" in sources.error("v\n1\n1.5\n", 'types = { v = "int" }')
    assert "did you mean `value`" in sources.error("value\n1\n", 'types = { valeu = "int" }')


def test_a_column_with_no_values_has_the_null_type(sources):
    assert sources.read("a,b\n").schema.types == [pa.null(), pa.null()]


def test_a_time_with_no_zone_among_zoned_ones_is_in_the_project_zone(sources):
    (sources.root / "dmgen.toml").write_text('timezone = "Europe/Berlin"')
    found = columns(read(sources, ["2017-07-04T12:00:00Z", "2017-07-04 14:00"]))["v"]
    assert found == [datetime(2017, 7, 4, 12, tzinfo=UTC)] * 2


DATE_PATTERNS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d %b %Y", "%d-%b-%Y"]
DATE_PATTERNS += ["%B %d, %Y", "%A, %d %B %Y", "%Y年%m月%d日"]


@pytest.mark.parametrize("pattern", DATE_PATTERNS)
@pytest.mark.parametrize("clock", [" %H:%M:%S", " %I:%M:%S %p"])
def test_what_strftime_writes_is_read_back(sources, pattern, clock):
    rng = random.Random(pattern)
    times = [datetime(1900, 1, 1) + timedelta(seconds=rng.randrange(6 * 10**9)) for _ in range(200)]
    assert columns(read(sources, [time.strftime(pattern + clock) for time in times]))["v"] == times


@pytest.mark.parametrize("seed", range(12))
def test_what_format_writes_is_read_back(sources, seed):
    rng = random.Random(seed)
    point, group = rng.choice([(".", ","), (".", ""), (",", "."), (",", "\u00a0"), (".", "'"), (",", "")])
    dress, scale = rng.choice(["{}", "${}", "{} €"]), rng.choice([1, 2, 3, 4])
    numbers = [D(rng.randint(-(10 ** rng.randint(1, 16)), 10**9)).scaleb(-scale) for _ in range(200)]
    written = [dress.format(f"{number:,}".translate({ord(","): group, ord("."): point})) for number in numbers]
    assert columns(read(sources, written, separator=";"))["v"] == numbers


@pytest.mark.slow
def test_no_value_matches_two_patterns_and_the_shortcuts_agree():
    rng, patterns = (
        random.Random(1),
        {name: re.compile(pattern, re.ASCII) for name, pattern in VALUE_PATTERNS.items()},
    )
    pieces = [" ", *re.split(" ", "0 1 12 234 2017 . , - / e $ R$ kr zł % May TUE NA n/a inf x é")]
    values = ["".join(rng.choices(pieces, k=rng.randint(0, 6))) for _ in range(60_000)]
    expected = {}
    for value in values:
        (expected[value],) = [name for name, pattern in patterns.items() if pattern.fullmatch(value)] or ["text"]
    assert [value for value in values if pattern_of(value) != expected[value]] == []
    for first in {pattern_name: value for value, pattern_name in expected.items()}.values():
        pattern_name, mask = match_first_pattern(string_array([first, *values]))
        assert {expected[value] for value, shares in zip([first, *values], mask, strict=True) if shares} == {
            pattern_name
        }


@pytest.mark.parametrize("zero", ["0000-00-00", "0000-00-00 00:00:00", "0000-00-00 00:00:00.000"])
def test_a_zero_date_is_empty_after_a_time_with_a_fraction(sources, zero):
    table = sources.read(f"k,at\na,2020-01-02 10:00:00.5\nb,{zero}\n")
    assert columns(table)["at"] == [datetime(2020, 1, 2, 10, 0, 0, 500_000), None]
