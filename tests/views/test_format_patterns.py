"""One table of cases holds `Format` in SQL, `format =` at build time and the page's script to the same text."""

import json
import random
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest
from babel.numbers import format_currency

from dmgen.plan import types
from dmgen.plan.number_format import parse_number_format
from dmgen.plan.types import Field
from dmgen.plan.value_format import display_formatter
from dmgen.site.templating import BUILT_IN_TEMPLATES
from dmgen.views.columns import describe_column
from dmgen.views.locales import load_locale
from dmgen.views.view_data import json_row_converter

ACCOUNTING = '_($* #,##0.00_);_($* (#,##0.00);_($* "-"??_);_(@_)'
CASES = {
    "en-US": [
        (1234567, '$#,##0.0,,"M"', "$1.2M"),
        (-1250000, "0.0,,M", "-1.3M"),
        (1234567, "#,##0,", "1,235"),
        (-400, "0,K", "0K"),
        (12345678901234567890123, "0.000000,,,,", "12345678901.234568"),
        (5, "#,##0;(#,##0)", "5"),
        (-5, "#,##0;(#,##0)", "(5)"),
        (0, "#,##0;(#,##0)", "0"),
        (0, '0;-0;"none; really"', "none; really"),
        (-5, "0;;", ""),
        (3, "+0;-0;0", "+3"),
        (-3, "+0;-0;0", "-3"),
        (-5, "#,##0;[Red]#,##0", "-5"),
        (-5, "#,##0;[Red](#,##0)", "(5)"),
        (Decimal("-1234.50"), ACCOUNTING, "$(1,234.50)"),
        (0, ACCOUNTING, "$-"),
        (-1234.5, "($,.2f", "($1,234.50)"),
        (-0.125, "0.0%;(0.0%)", "(12.5%)"),
        (0.125, "0.0 %", "12.5 %"),
        (12, '0"%"', "12%"),
        (1.0, "0.0#", "1.0"),
        (1.256, "0.0#", "1.26"),
        (0.5, ".00", "0.50"),
        (1234.5, "#,##0.0 kg", "1,234.5 kg"),
        (1234, "[$€-407] #,##0", "€ 1,234"),
        (1234, "$ #,##0", "$ 1,234"),
        (1234, ",.0f per 100", "1,234 per 100"),
        (-1.5e25, "0;(0)", "(15000000000000000000000000)"),
        (1e21, "0%", "100000000000000000000000%"),
        (7, r"\#000", "#007"),
        (Decimal("1.50"), "number", "1.50"),
        (999_960, "compact", "1M"),
        (1234.5, "eur", "€1,234.50"),
        (date(2021, 1, 3), "%G-W%V-%u %j %-j %U %W %w Q%q", "2020-W53-7 003 3 01 00 0 Q1"),
        (date(2024, 12, 30), "%g/%-V", "25/1"),
    ],
    "de-DE": [
        (1234.5, ",.2f", "1.234,50"),
        (-1234.5, "eur", "-1.234,50\xa0€"),
        (1234.5, "€,.0f", "1.235\xa0€"),
        (1234.5, "$#,##0.00", "$1.234,50"),
        (0.1234, "percent", "12,3\xa0%"),
        (1234567, "compact", "1,2M"),
        (date(2017, 3, 4), "%A, %-d. %B %Y", "Samstag, 4. März 2017"),
    ],
    "hi-IN": [(123456789, "integer", "12,34,56,789")],
}
FORMATS = [format_ for cases in CASES.values() for value, format_, _ in cases if not isinstance(value, date)]


def type_and_literal(value):
    if isinstance(value, datetime):
        return types.TIME, f'ToTime("{value.isoformat()}")'
    if isinstance(value, date):
        return types.DATE, f"@{value}"
    if isinstance(value, Decimal):
        return types.decimal(-value.as_tuple().exponent), f"{value:f}"
    return (types.FLOAT, f"{value:.11e}") if isinstance(value, float) else (types.INT, str(value))


@pytest.fixture
def written_everywhere(project, visit):
    """Return the texts of some values and formats, once SQL, Python and JavaScript agree on them."""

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
        source = (BUILT_IN_TEMPLATES / "scripts" / "readable.js").read_text(encoding="utf-8")
        page = visit("data:text/html,<script>dmgen = {ready() {}}</script>")
        script = f"([model, cases]) => {{ {source}\n return JSON.parse(cases).map(([v, c]) => write(v, c)); }}"
        in_page = page.evaluate(script, [{"locale": locale}, json.dumps(described)])
        in_python = [display_formatter(column, locale)(value) for value, column in described]
        assert list(zip(calls, in_sql, strict=True)) == list(zip(calls, in_python, strict=True))
        assert list(zip(calls, in_page, strict=True)) == list(zip(calls, in_python, strict=True))
        return in_sql

    return write


@pytest.mark.parametrize("locale", CASES)
def test_the_table_of_cases(written_everywhere, locale):
    assert written_everywhere([case[:2] for case in CASES[locale]], locale) == [case[2] for case in CASES[locale]]


@pytest.mark.parametrize("locale", ["en-US", "fr", "de-CH"])
def test_random_numbers_are_written_alike(written_everywhere, locale):
    chance, cases = random.Random(locale), []
    for _ in range(120):
        whole = int(chance.uniform(-1, 1) * 10 ** chance.randrange(12))
        value = chance.choice([whole, Decimal(whole).scaleb(-3), whole / 10 ** chance.randrange(9)])
        cases.append((value, chance.choice(FORMATS)))
    assert len(written_everywhere(cases, locale)) == len(cases)


def test_dates_are_written_as_strftime_does(written_everywhere):
    pattern = "%Y %y %G %g %m %b %B %V %U %W %d %j %a %A %u %w %H %I %p %M %S %f %% %-m"
    times = [datetime(2019, 12, 25) + timedelta(days=365 * (n // 14) + n % 14, seconds=n * 997.25) for n in range(84)]
    times = [time.fromisoformat(f"{time.isoformat()}Z") for time in times]
    assert written_everywhere([(time, pattern) for time in times], "en-US") == [f"{time:{pattern}}" for time in times]


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata"])
def test_format_knows_the_codes_that_are_short_for_others(project, zone):
    project.write("dmgen.toml", f'timezone = "{zone}"')
    time = datetime.fromisoformat("2021-07-14T16:05:09" + ("+00:00" if zone == "UTC" else "+05:30"))
    pattern = "%F|%T|%D|%R|%r|%h|%e|%C|%P|%z|%n%t"
    found = project.query(f'Format(@{time.isoformat()}, "{pattern}|%s|%Z|%x")')
    assert found == f"{time:{pattern}}|{time.timestamp():.0f}|{zone}|Jul 14, 2021"


@pytest.mark.parametrize("locale", ["en-GB", "de-DE", "fr-FR", "nl-NL", "pt-BR"])
def test_a_currency_stands_where_the_unicode_locale_data_puts_it(project, locale):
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
