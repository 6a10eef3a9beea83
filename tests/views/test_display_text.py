"""How values are written, at build time and by the page script, which must agree."""

import random
from datetime import date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from babel.numbers import format_decimal

from dmgen.errors import DmError
from dmgen.plan import types
from dmgen.plan.number_format import parse_number_format
from dmgen.plan.types import Duration, Field
from dmgen.plan.value_format import axis_value, display_formatter, label_formatter, plain_text
from dmgen.site.templating import BUILT_IN_TEMPLATES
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


def on_the_wire(value, type_):
    return json_row_converter([Field("a", type_)])([(value,)])[0][0]


def written(value, type_, format_=None, locale="en-US", name="a"):
    style = format_ and (format_ if type_.is_temporal else parse_number_format(format_))
    return display_formatter(describe_column(Field(name, type_), format_=style), load_locale(locale))(
        on_the_wire(value, type_)
    )


@pytest.mark.parametrize(
    ("value", "type_", "format_", "text"),
    [
        (1234567, types.INT, None, "1,234,567"),
        (9007199254740993, types.INT, None, "9,007,199,254,740,993"),
        (Decimal("12345678901234567.80"), types.decimal(2), None, "12,345,678,901,234,567.80"),
        (201073.46, types.FLOAT, None, "201,073"),
        (3.14159, types.FLOAT, None, "3.14"),
        (0.00012345, types.FLOAT, None, "0.000123"),
        (float("nan"), types.FLOAT, None, "–"),
        (2.675, types.FLOAT, "0.00", "2.68"),
        (-0.001, types.FLOAT, "0.0", "0.0"),
        (-1234.5, types.FLOAT, "usd", "-$1,234.50"),
        (0.1234, types.FLOAT, "percent", "12.3%"),
        (999_960, types.INT, "compact", "1M"),
        (999_000, types.INT, "compact", "999k"),
        (999, types.INT, "compact", "999"),
        (date(2017, 7, 1), types.period_type("month"), None, "Jul 2017"),
        (date(2017, 7, 1), types.period_type("quarter"), None, "Q3 2017"),
        (date(2017, 7, 4), types.DATE, "%a %d.%m.", "Tue 04.07."),
        (datetime(2017, 7, 4, 23, 30, tzinfo=BERLIN), types.TIME, None, "Jul 4, 2017 23:30:00"),
        (Duration(days=2, microseconds=90_000_000), types.DURATION, None, "2d 1min 30s"),
        (["a", "b"], types.list_of(types.TEXT), None, "a, b"),
    ],
)
def test_values_are_readable(value, type_, format_, text):
    assert written(value, type_, format_) == text


def test_years_and_ids_get_no_digit_groups():
    assert [written(2017, types.INT, name=name) for name in ("year", "order_id", "paid")] == ["2017", "2017", "2,017"]


def test_the_locale_decides_signs_and_names():
    assert written(1234.5, types.FLOAT, "#,##0.00", "de") == "1.234,50"
    assert written(date(2017, 3, 4), types.DATE, locale="de") == "4. März 2017"
    assert written(date(2017, 3, 4), types.DATE, locale="ja") == "2017年3月4日"
    with pytest.raises(DmError, match='locale "xx-YY" is not known'):
        load_locale("xx-YY")


@pytest.mark.parametrize("locale", ["en-US", "de", "fr", "hi-IN"])
def test_digit_groups_are_those_of_the_unicode_locale_data(locale):
    chance = random.Random(1)
    for number in (chance.randrange(-(10**digits), 10**digits) for digits in range(1, 25)):
        assert written(number, types.INT, locale=locale) == format_decimal(number, locale=locale.replace("-", "_"))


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


def random_cases(chance):
    formats = [None, "usd", "percent", "compact", "+,.3f", "03d", "0.0#", "#,##0 kg", "number", "plain", ".3s"]
    for _ in range(400):
        size = 10 ** chance.randrange(-9, 25)
        for value, type_ in (
            (chance.uniform(-1, 1) * size, types.FLOAT),
            (chance.choice([0.5, 2.5, 999.95, 999.5, 1e21, 0.0, 1e-7, 99.995]), types.FLOAT),
            (int(chance.uniform(-1, 1) * size), types.INT),
            (Decimal(int(chance.uniform(-1, 1) * size)).scaleb(-3), types.decimal(3)),
        ):
            format_ = chance.choice(formats)
            yield value, type_, format_ and parse_number_format(format_)
    for _ in range(60):
        at = datetime.fromtimestamp(chance.randrange(-(10**9), 2 * 10**9) // 900 * 900 + 2 * 10**9, BERLIN)
        yield at, types.TIME, chance.choice([None, "%-d %B %y, %I:%M %p %% %A"])
        yield at.date(), types.period_type(chance.choice(types.GRAINS[1:])), None
        yield Duration(chance.randrange(30), chance.randrange(9), chance.randrange(10**10)), types.DURATION, None
    yield from ((text, types.TEXT, None) for text in ODD_TEXTS)
    yield from ((True, types.BOOL, None), (None, types.TEXT, None), ([1, None], types.list_of(types.INT), None))


@pytest.mark.parametrize("name", ["en-US", "de", "hi-IN"])
def test_the_page_script_writes_what_the_build_writes(visit, name):
    locale = load_locale(name)
    cases = [
        (on_the_wire(value, type_), describe_column(Field("a", type_), format_=format_))
        for value, type_, format_ in random_cases(random.Random(7))
    ]
    source = "".join(
        (BUILT_IN_TEMPLATES / "scripts" / file).read_text(encoding="utf-8") for file in ("readable.js", "links.js")
    )
    page = visit("data:text/html,<script>dmgen = {ready() {}}</script>")
    script = f"""([model, cases]) => {{
        {source}
        const size = (v, c) => (c.number || c.grain || c.kind === "duration" ? magnitude(v, c) : null);
        return cases.map(([v, c]) => [write(v, c), writeLabel(v, c), slug(v, c), size(v, c)]);
    }}"""
    found = page.evaluate(script, [{"locale": locale}, [list(case) for case in cases]])
    for (value, column), in_page in zip(cases, found, strict=True):
        measured = "number" in column or "grain" in column or column["kind"] == "duration"
        size = pytest.approx(axis_value(value, column)) if measured else None
        assert in_page == [
            display_formatter(column, locale)(value),
            label_formatter(column, locale)(value),
            slug(value, column),
            size,
        ]


def test_plain_text_has_no_exponent_and_keeps_a_decimals_places():
    assert plain_text(1e-7, describe_column(Field("a", types.FLOAT))) == "0.0000001"
    assert plain_text(1.5, describe_column(Field("a", types.decimal(2)))) == "1.50"


@pytest.mark.parametrize(
    ("name", "text"), [("TrackId", "31001"), ("customerID", "31001"), ("fips", "31001"), ("PAID", "31,001")]
)
def test_a_whole_number_that_names_something_has_no_digit_groups(name, text):
    assert display_formatter(describe_column(Field(name, types.INT)), load_locale("en-US"))(31001) == text
