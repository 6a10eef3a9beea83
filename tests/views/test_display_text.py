"""Default formats, titles and slugs, at build time and in the page script. See format_cases.json for more cases."""

import random
from datetime import date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from babel.numbers import format_decimal
from scripts.node import call_page_function

from dmgen.errors import DmError
from dmgen.plan import types
from dmgen.plan.number_format import parse_number_format
from dmgen.plan.types import Duration, Field
from dmgen.plan.value_format import axis_value, display_formatter, label_formatter, plain_text
from dmgen.views.columns import default_title, describe_column
from dmgen.views.links import slug
from dmgen.views.locales import load_locale
from dmgen.views.view_data import json_row_converter

BERLIN = ZoneInfo("Europe/Berlin")
ODD_TEXTS = [
    "a b",
    "a/b",
    "A B",
    "a-b",
    "..",
    "Köln",
    "Koln",
    "東京",
    "大阪",
    "",
    "con",
    "none--0",
    "x" * 300,
    "x" * 301,
    "😀",
    "İ",
]


def json_value(value, type_):
    return json_row_converter([Field("a", type_)])([(value,)])[0][0]


def displayed(value, type_, format_=None, locale="en-US", name="a"):
    column = describe_column(Field(name, type_), format_=format_ and parse_number_format(format_))
    return display_formatter(column, load_locale(locale))(json_value(value, type_))


def test_nan_is_displayed_as_null():
    assert displayed(float("nan"), types.FLOAT) == "–"


def test_years_and_ids_get_no_digit_groups():
    assert [displayed(2017, types.INT, name=name) for name in ("year", "order_id", "paid")] == ["2017", "2017", "2,017"]


def test_the_locale_decides_signs_and_names():
    assert displayed(1234.5, types.FLOAT, "#,##0.00", "de") == "1.234,50"
    assert displayed(date(2017, 3, 4), types.DATE, locale="de") == "4. März 2017"
    assert displayed(date(2017, 3, 4), types.DATE, locale="ja") == "2017年3月4日"
    with pytest.raises(DmError, match='locale "xx-YY" is not known'):
        load_locale("xx-YY")


@pytest.mark.parametrize("locale", ["en-US", "de", "fr", "hi-IN"])
def test_digit_groups_are_those_of_the_unicode_locale_data(locale):
    generator = random.Random(1)
    for number in (generator.randrange(-(10**digits), 10**digits) for digits in range(1, 25)):
        assert displayed(number, types.INT, locale=locale) == format_decimal(number, locale=locale.replace("-", "_"))


def test_titles_come_from_names():
    names = {"mean_score": "Mean score", "url": "URL", "sepalLength": "sepalLength", "a.b": "a.b", "x[0]": "x[0]"}
    assert {name: default_title(name) for name in names} == names


def test_slugs_are_safe_distinct_and_stable():
    column = describe_column(Field("a", types.TEXT))
    slugs = [slug(text, column) for text in [*ODD_TEXTS, None]]
    assert len(set(slugs)) == len(slugs)
    assert all(
        each == each.lower() and each.replace("-", "").isalnum() and each.isascii() and len(each) < 64 for each in slugs
    )
    assert [slug(text, column) for text in ("ship-0731", "Köln")] == ["ship-0731", "koln--2f6835fb51dae8bd"]


def random_cases(generator):
    formats = [None, "usd", "percent", "compact", "+,.3f", "03d", "0.0#", "#,##0 kg", "number", "plain", ".3s"]
    for _ in range(400):
        size = 10 ** generator.randrange(-9, 25)
        for value, type_ in (
            (generator.uniform(-1, 1) * size, types.FLOAT),
            (generator.choice([0.5, 2.5, 999.95, 999.5, 1e21, 0.0, 1e-7, 99.995]), types.FLOAT),
            (int(generator.uniform(-1, 1) * size), types.INT),
            (Decimal(int(generator.uniform(-1, 1) * size)).scaleb(-3), types.decimal(3)),
        ):
            format_ = generator.choice(formats)
            yield value, type_, format_ and parse_number_format(format_)
    for _ in range(60):
        at = datetime.fromtimestamp(generator.randrange(-(10**9), 2 * 10**9) // 900 * 900 + 2 * 10**9, BERLIN)
        yield at, types.TIME, generator.choice([None, "%-d %B %y, %I:%M %p %% %A"])
        yield at.date(), types.period_type(generator.choice(types.GRAINS[1:])), None
        yield (
            Duration(generator.randrange(30), generator.randrange(9), generator.randrange(10**10)),
            types.DURATION,
            None,
        )
    yield from ((text, types.TEXT, None) for text in ODD_TEXTS)
    yield from ((True, types.BOOL, None), (None, types.TEXT, None), ([1, None], types.list_of(types.INT), None))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["en-US", "de", "hi-IN"])
def test_the_page_script_writes_what_the_build_writes(name):
    locale = load_locale(name)
    cases = [
        (json_value(value, type_), describe_column(Field("a", type_), format_=format_))
        for value, type_, format_ in random_cases(random.Random(7))
    ]
    for function, formatter in (("formatValue", display_formatter), ("formatLabel", label_formatter)):
        in_page = call_page_function("format.js", function, [(*case, locale) for case in cases])
        assert in_page == [formatter(column, locale)(value) for value, column in cases]
    assert call_page_function("links.js", "slug", cases) == [slug(*case) for case in cases]
    measured = [case for case in cases if case[1]["kind"] not in ("text", "bool", "list")]
    in_page = call_page_function("format.js", "axisValue", measured)
    assert in_page == pytest.approx([axis_value(*case) for case in measured])


def test_plain_text_has_no_exponent_and_keeps_a_decimals_places():
    assert plain_text(1e-7, describe_column(Field("a", types.FLOAT))) == "0.0000001"
    assert plain_text(1.5, describe_column(Field("a", types.decimal(2)))) == "1.50"


@pytest.mark.parametrize(
    ("name", "text"), [("TrackId", "31001"), ("customerID", "31001"), ("fips", "31001"), ("PAID", "31,001")]
)
def test_an_identifier_has_no_digit_groups(name, text):
    assert display_formatter(describe_column(Field(name, types.INT)), load_locale("en-US"))(31001) == text
