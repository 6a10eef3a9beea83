"""The limits of files that docs/limits.md states, as far as they are quick to reach."""

import gzip
import json

import openpyxl
import pytest


def nested(levels, value=1):
    return nested(levels - 1, {"a": value}) if levels else value


@pytest.mark.parametrize(
    ("extension", "content", "limit"),
    [
        ("csv", lambda: ",".join(f"c{number}" for number in range(20_001)), "20,000 columns"),
        ("csv", lambda: '"a",' * 5_000_000, "20,000 columns"),
        ("csv", lambda: "a,b\n" + "1,2\n" * 200 + "3," * 50_000 + "\n5,6\n", "line 202 has over 20,000 cells"),
        ("json", lambda: json.dumps([{f"c{number}": 1 for number in range(20_001)}]), "20,000 different keys"),
        ("xlog", lambda: "\t".join(f"c{number}=1" for number in range(2_001)) + "\n", "2,000 keys"),
        ("csv.gz", lambda: gzip.compress(b"a,b\n1," + b"x" * (64 << 20) + b"\n", 1), "64 MB"),
        ("json", lambda: json.dumps([nested(16 + 162)]), "160 levels"),
    ],
)
def test_exceeding_a_limit_is_an_error(sources, extension, content, limit):
    assert limit in sources.error(content(), extension=extension)


def test_a_worksheet_with_one_distant_cell(sources):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["CV1000001"] = "a", "b"
    book.save(sources.path("t.xlsx"))
    assert "max 100000000" in sources.error()


@pytest.mark.parametrize(("keys", "is_text"), [(1_000, False), (1_001, True)])
def test_an_object_with_many_keys_is_text(sources, keys, is_text):
    table = sources.read(json.dumps([{"a": {f"k{number}": 1 for number in range(keys)}}]), extension="json")
    assert (table.schema.field("a").type == "string") == is_text


def test_the_sixteenth_level_is_text(sources):
    kind = sources.read(json.dumps([nested(20)]), extension="json").schema.field("a").type
    for _ in range(15):
        kind = kind.field("a").type
    assert kind == "string"
