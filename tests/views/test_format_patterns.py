"""Number and date patterns give the same text in SQL, in Python and in the page script.

The fixed cases are in format_cases.json. These tests add random ones, and compare with strftime and Babel.
"""

import json
import random
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from babel.numbers import format_currency
from scripts.node import call_page_function

from dmgen.plan import types
from dmgen.plan.number_format import parse_number_format
from dmgen.plan.types import Field
from dmgen.plan.value_format import display_formatter
from dmgen.views.columns import describe_column
from dmgen.views.locales import load_locale
from dmgen.views.view_data import json_row_converter

CASES = json.loads(Path(__file__).with_name("format_cases.json").read_text(encoding="utf-8"))["cases"]
FORMATS = [case["format"] for case in CASES if case["format"] and "number" in case["column"]]


def type_and_literal(value):
    if isinstance(value, datetime):
        return types.TIME, f'ToTime("{value.isoformat()}")'
    if isinstance(value, Decimal):
        return types.decimal(-value.as_tuple().exponent), f"{value:f}"
    return (types.FLOAT, f"{value:.11e}") if isinstance(value, float) else (types.INT, str(value))


@pytest.fixture
def format_everywhere(project):
    """Return a function that formats values, and asserts that SQL, Python and JavaScript agree."""

    def write(cases, name):
        locale, calls, described = load_locale(name), [], []
        for value, format_ in cases:
            type_, literal = type_and_literal(value)
            calls.append(f"Format({literal}, {json.dumps(format_)})")
            style = format_ if type_.is_temporal else parse_number_format(format_, locale["currency"])
            field = Field("a", type_)
            described.append([json_row_converter([field])([(value,)])[0][0], describe_column(field, format_=style)])
        project.write("dmgen.toml", f'locale = "{name}"')
        in_sql = project.query(f"[{', '.join(calls)}]")
        in_page = call_page_function("format.js", "formatValue", [(*each, locale) for each in described])
        in_python = [display_formatter(column, locale)(value) for value, column in described]
        assert list(zip(calls, in_sql, strict=True)) == list(zip(calls, in_python, strict=True))
        assert list(zip(calls, in_page, strict=True)) == list(zip(calls, in_python, strict=True))
        return in_sql

    return write


@pytest.mark.slow
@pytest.mark.parametrize("locale", ["en-US", "fr", "de-CH"])
def test_random_numbers_are_written_alike(format_everywhere, locale):
    generator, cases = random.Random(locale), []
    for _ in range(120):
        whole = int(generator.uniform(-1, 1) * 10 ** generator.randrange(12))
        value = generator.choice([whole, Decimal(whole).scaleb(-3), whole / 10 ** generator.randrange(9)])
        cases.append((value, generator.choice(FORMATS)))
    assert len(format_everywhere(cases, locale)) == len(cases)


@pytest.mark.slow
def test_dates_are_written_as_strftime_does(format_everywhere):
    pattern = "%Y %y %G %g %m %b %B %V %U %W %d %j %a %A %u %w %H %I %p %M %S %f %% %-m"
    times = [datetime(2019, 12, 25) + timedelta(days=365 * (n // 14) + n % 14, seconds=n * 997.25) for n in range(84)]
    times = [time.fromisoformat(f"{time.isoformat()}Z") for time in times]
    assert format_everywhere([(time, pattern) for time in times], "en-US") == [f"{time:{pattern}}" for time in times]


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata"])
def test_format_knows_the_codes_that_are_short_for_others(project, zone):
    project.write("dmgen.toml", f'timezone = "{zone}"')
    time = datetime.fromisoformat("2021-07-14T16:05:09" + ("+00:00" if zone == "UTC" else "+05:30"))
    pattern = "%F|%T|%D|%R|%r|%h|%e|%C|%P|%z|%n%t"
    found = project.query(f'Format(@{time.isoformat()}, "{pattern}|%s|%Z|%x")')
    assert found == f"{time:{pattern}}|{time.timestamp():.0f}|{zone}|Jul 14, 2021"


@pytest.mark.parametrize("locale", ["en-GB", "de-DE", "fr-FR", "nl-NL", "pt-BR"])
def test_a_currency_symbol_goes_where_the_unicode_locale_data_puts_it(project, locale):
    project.write("dmgen.toml", f'locale = "{locale}"')
    assert project.query('Format(12345.5, "eur")') == format_currency(12345.5, "EUR", locale=locale.replace("-", "_"))


def test_a_page_shows_format_and_its_option_alike(project):
    project.write("dmgen.toml", 'locale = "de-DE"')
    views = 'Value(1234.5, format = "eur"); Value(@2017-07-04, format = "%F"); Value(-7, format = "0;(0)")'
    project.write("sites/index.dm", views + '\n"Sum: {Format(2345.5, "eur")}"')
    project.build()
    html = (project.dist / "index.html").read_text(encoding="utf-8")
    assert [text for text in (">1.234,50\xa0€<", "2.345,50\xa0€", ">2017-07-04<", ">(7)<") if text not in html] == []


@pytest.mark.parametrize(
    "format_",
    [
        "usd0m",
        "usd0",
        "num0k",
        "pct1",
        "N0",
        "0.0a",
        ".0e",
        ",.0f;",
        "$0.0M",
        "0,00",
        "#.##0,00",
        "0.0E+00",
        "[>99]0,;0",
        '0"',
        "# ?/?",
    ],
)
def test_an_unknown_format_is_an_error(project, format_):
    assert "is not a number format" in project.query_error(f"Format(1234567, {json.dumps(format_)})")
