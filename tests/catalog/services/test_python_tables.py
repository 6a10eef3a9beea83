"""Tables that a service.py returns."""

import pytest
from support.source_files import columns, rows


def service(sources, body, definition="def t(user)"):
    sources.write(
        "service.py", f"from dmgen import Service\nservice = Service()\n@service.table\n{definition}:\n    {body}\n"
    )


@pytest.mark.parametrize(
    "body",
    [
        "import pyarrow as pa; return pa.table({'a': [1, 2], 'b': [None, 'x']})",
        "import pandas as pd; return pd.DataFrame({'a': [1, 2], 'b': [None, 'x']})",
        "import duckdb; return duckdb.sql(\"FROM (VALUES (1, NULL), (2, 'x')) t(a, b)\")",
        "return {'a': [1, 2], 'b': [None, 'x']}",
        "return [{'a': 1}, {'a': 2, 'b': 'x'}]",
        "yield {'a': 1}; yield {'a': 2, 'b': 'x'}",
    ],
)
def test_anything_like_a_table(sources, body):
    service(sources, body)
    assert columns(sources.load()) == {"a": [1, 2], "b": [None, "x"]}


def test_the_user_is_anonymous_and_the_docstring_is_the_description(sources):
    service(sources, "'Who asks.'; return [{'who': str(user.id), 'n': len(user.groups)}]", "async def t(user)")
    table = sources.load()
    assert (rows(table), table.description) == ([("None", 0)], "Who asks.")
    assert sources.catalog().polled_ids() == ["S.t"]


def test_an_edit_to_a_helper_shows_and_equal_rows_keep_their_fingerprint(sources):
    service(sources, "import helper; return {'n': [helper.N]}")
    found = []
    for text in ("N = 1", "N = 2", "N = 1 + 1"):
        sources.write("helper.py", text)
        found.append(sources.load())
    assert [rows(table) for table in found] == [[(1,)], [(2,)], [(2,)]]
    assert found[0].fingerprint != found[1].fingerprint == found[2].fingerprint


def test_max_age_holds_until_the_code_changes(sources):
    sources.declare('max_age = "1h"')
    service(sources, "import time; return {'n': [time.time_ns()]}")
    assert rows(sources.load()) == rows(sources.load())
    service(sources, "return {'n': [0]}")
    assert rows(sources.load()) == [(0,)]


@pytest.mark.parametrize(
    ("body", "parts"),
    [
        ("return 1 / 0", ["sources/S/service.py:5:5", "ZeroDivisionError"]),
        ("return (", ["service.py:5", "SyntaxError"]),
        ("raise SystemExit(3)", ["SystemExit"]),
        ("return []", ["has no rows", "dict of lists"]),
        ("return 5", ["returned int, not a table"]),
        ("pass\n@service.message(timeout='soon')\ndef m(user): pass", ["service.py:6", "`timeout` must be"]),
    ],
)
def test_errors_have_their_location(sources, body, parts):
    service(sources, body)
    message = sources.error()
    assert [part for part in parts if part not in message] == []
