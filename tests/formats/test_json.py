import json
import random
from datetime import date
from decimal import Decimal as D

import pytest
from support.source_files import arrow, columns

from dmgen.formats import blocks
from dmgen.formats.json import reader, records

TWO = {"a": [1, 2], "b": ["x", "y"]}


@pytest.mark.parametrize(
    "content",
    [
        '[{"a": 1, "b": "x"}, {"b": "y", "a": 2}]',
        '\ufeff[\r\n{"a": 1, "b": "x"},\r\n{"a": 2, "b": "y"},\r\n]',
        '{"a": 1, "b": "x"}\n\n{"a": 2, "b": "y"}',
        '{"count": 2, "errors": [], "results": [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]}',
        '{"reply": {"ships": [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]}}',
        '{"a": [1, 2], "b": ["x", "y"]}',
        '[["a", "b"], [1, "x"], [2, "y"]]',
    ],
)
def test_the_usual_shapes(sources, content):
    assert columns(sources.read(content, extension="json")) == TWO


def test_a_list_in_a_jsonl_file(sources):
    assert columns(sources.read('[{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]', extension="jsonl")) == TWO


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("123456789012345678901, 1", [D("123456789012345678901"), 1]),
        ("0.10, 1.234", [D("0.1"), D("1.234")]),
        ("1e2, NaN", [100.0, None]),
        ('"12", "007"', ["12", "007"]),
        ('12, "13", "", null', [12, 13, None, None]),
        ('"", null, " x "', ["", None, " x "]),
        ('"2017-07-04", ""', [date(2017, 7, 4), None]),
        ("true, false, null", [True, False, None]),
        ('"true", "NA"', ["true", "NA"]),
        ("[1, 2], null, [], [2.5]", [[1, 2], None, [], [D("2.5")]]),
        (
            '{"x": 1}, null, {"y": [{"z": "2017-07-04"}]}',
            [{"x": 1, "y": None}, None, {"x": None, "y": [{"z": date(2017, 7, 4)}]}],
        ),
        ('{"x": 1.50}, "none", [true]', ['{"x":1.50}', "none", "[true]"]),
        ('"\\ud83d\\ude00", "\\ud83d"', ["😀", "\\ud83d"]),
        ("{}, []", ["{}", "[]"]),
    ],
)
def test_values(sources, values, expected):
    assert columns(sources.read(f"[{values}]".join(['{"v": ', "}"]), extension="json"))["v"] == expected


def test_a_key_or_a_shape_that_first_appears_late(sources, monkeypatch):
    monkeypatch.setattr(reader, "_RECORDS_PER_CHUNK", 10)
    lines = '{"a": {"b": 1}, "c": 1}\n' * 50 + '{"a": {"late": true}, "c": {"x": 1}, "new": 2.5}\n'
    found = arrow(sources.read(lines, extension="jsonl")).to_pylist()
    assert found[0] == {"a": {"b": 1, "late": None}, "c": "1", "new": None}
    assert found[-1] == {"a": {"b": None, "late": True}, "c": '{"x":1}', "new": D("2.5")}


def test_a_stray_value_in_a_nested_field_has_its_line(sources):
    table = sources.read('{"a": {"n": 1}}\n\n{"a": {"n": 2}}\n{"a": {"n": "?"}}\n', extension="jsonl")
    assert "`?` (sources/S/t.jsonl, line 4)" in table.ambiguities["a.n"].message


def test_several_lists_need_a_setting(sources):
    content = '{"ships": [{"a": 1}], "ports": [{"a": 2}]}'
    assert 'records = "ships"' in sources.error(content, extension="json")
    assert columns(sources.read(content, 'records = "ports"', "json")) == {"a": [2]}


def test_no_records(sources):
    assert "types" in sources.error("[]", extension="json")
    assert columns(sources.read("[]", 'types = { a = "int" }', "json")) == {"a": []}


@pytest.mark.parametrize(
    ("content", "part"),
    [
        ('[{"a": 1},\n{"a": 2}', "line 2 is not valid JSON: the list is cut short"),
        ('{"a": 1}\n{"a": oops}\n', "line 2 is not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ('{"a":' * 400 + "1" + "}" * 400, "levels deep"),
        ("", "is empty"),
    ],
    ids=range(5),
)
def test_errors(sources, content, part):
    assert part in sources.error(content, extension="json")


@pytest.mark.parametrize("seed", range(10))
def test_what_python_writes_is_read_back_with_any_block_size(sources, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(blocks, "BLOCK_SIZE", rng.choice([7, 100, 1000]))
    monkeypatch.setattr(reader, "_RECORDS_PER_CHUNK", 17)

    def maybe(value):
        return None if rng.random() < 0.2 else value

    def record():
        user = {
            "name": maybe("k" + rng.choice('"\n\\é東,]')),
            "tags": maybe([maybe(n) for n in range(rng.randrange(3))]),
        }
        return {
            "n": maybe(rng.randint(-(2**63), 2**63 - 1)),
            "user": maybe(user),
            "ok": maybe(rng.random() < 0.5),
        }

    records = [record() for _ in range(100)]
    content = json.dumps(records, indent=rng.choice([None, 1])) if seed % 2 else "\n".join(map(json.dumps, records))
    assert arrow(sources.read(content, extension="json")).to_pylist() == records


ODD_VALUES = [
    "1.239",
    "0.0000000001",
    "1" * 25,
    '"x"',
    '"2017-07-04"',
    '"o\\u0308"',
    '"\\ud83d"',
    "NaN",
    "true",
    "null",
]
ODD_VALUES += ['{"new": 1}', "[1]", "[" * 50 + "]" * 50, '1, "late": 2', "0.30000000000000004", "-0.5", "7"]


@pytest.mark.parametrize("odd", ODD_VALUES, ids=lambda odd: odd[:12])
@pytest.mark.parametrize("usual", ["1", "1.25", "0.12345678", '"2017-07-05"', "false", "null", '{"n": [1.5]}'])
def test_the_fast_path_changes_nothing(sources, monkeypatch, usual, odd):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 400)
    monkeypatch.setattr(records, "_MIN_RUN_SIZE", 100)
    monkeypatch.setattr(reader, "_RECORDS_PER_CHUNK", 5)
    lines = [f'{{"id": {n}, "v": {odd if n == 30 else usual}}}' for n in range(50)]
    sources.write("t.json", "[" + ",\n".join(lines) + "]" if len(usual + odd) % 2 else "\n".join(lines))
    read_with_arrow, runs = reader.read_with_arrow, []
    monkeypatch.setattr(
        reader, "read_with_arrow", lambda *a, **k: runs.append(found := read_with_arrow(*a, **k)) or found
    )
    fast = sources.load()
    monkeypatch.setattr(reader, "read_with_arrow", lambda *a, **k: None)
    slow = sources.load(cache="other")
    assert (arrow(fast), fast.ambiguities, fast.notes) == (arrow(slow), slow.ambiguities, slow.notes)
    assert any(runs)
