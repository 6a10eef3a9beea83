"""The fast paths for the bulk of a large file agree with the slow ones, also on damaged files."""

from random import Random
from types import SimpleNamespace

import pytest
from formats.test_damaged_files import damaged
from support.seeds import seeds
from support.source_files import arrow

from dmgen.errors import DmError
from dmgen.formats.json import reader
from dmgen.formats.json.reader import JsonReader
from dmgen.formats.tabular import csv_body
from dmgen.formats.tabular.csv_body import CsvBody
from dmgen.formats.tabular.rows import GridLayout

FILES_PER_SEED = 40
CSV_ROW = b'1,"a, ""b""",2017-07-04, 2.5 ,"x\ny"\n'
RECORD = b'{"a": 12, "b": "x", "c": {"d": [1.25, 2.5], "e": true}, "f": 1e-3}'
# The start of a file, a row that may be damaged, the separator between rows, and the end.
LAYOUTS = {
    "csv": (b"a,b,c,d,e\n", CSV_ROW, b"", b""),
    "jsonl": (b"", RECORD, b"\n", b"\n"),
    "json": (b"[", RECORD, b",\n", b"]"),
}


@pytest.fixture
def parsed_rows(monkeypatch):
    """Count the rows that Arrow parses (`fast`) and that Python parses (`slow`), and let small files use both."""
    monkeypatch.setattr(reader, "_RECORDS_PER_CHUNK", 3)
    monkeypatch.setattr(reader, "_CELLS_PER_RUN", 30)
    monkeypatch.setattr(csv_body, "TAIL_SIZE", 200)
    monkeypatch.setattr(csv_body, "TAIL_ROWS", 2)
    counts = SimpleNamespace(fast=[], slow=[])

    def spy(owner, name, path, count_rows):
        original = getattr(owner, name)

        def counting(*arguments, **options):
            result = original(*arguments, **options)
            getattr(counts, path).append(count_rows(result, *arguments))
            return result

        monkeypatch.setattr(owner, name, counting)

    spy(csv_body.csv, "read_csv", "fast", lambda table, *_: table.num_rows)
    spy(reader, "read_with_arrow", "fast", lambda result, *_: len(result[0]["a"]) if result else 0)
    spy(GridLayout, "chunk_from_rows", "slow", lambda chunk, *_: len(chunk.row_numbers))
    spy(JsonReader, "_to_columns", "slow", lambda _, __, objects, path, *___: 0 if path else len(objects))
    return counts


def load(sources, parsed_rows, cache):
    """Return the table, or None after an error, with the numbers of rows on the fast and the slow path."""
    parsed_rows.fast, parsed_rows.slow = [], []
    try:
        table = arrow(sources.load(cache=cache))
    except DmError:
        table = None
    return table, sum(parsed_rows.fast), sum(parsed_rows.slow)


def locate_by_parsing(body, data, locate_rows=CsvBody._locate_rows):
    """Find the rows of a block as if its quoting were irregular."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_body, "_has_regular_quoting", lambda *_: False)
        return locate_rows(body, data)._replace(parsed=body._parse_whole_rows(data))


def compare_paths(sources, monkeypatch, parsed_rows, extension, middle_row):
    """Check that a file gives the same result without the fast path. Return the number of rows that took it."""
    start, row, separator, end = LAYOUTS[extension]
    sources.write(f"t.{extension}", start + separator.join([*[row] * 12, middle_row, *[row] * 12]) + end)
    # A damaged file can repeat an earlier one, and must not be taken from the cache.
    run = len(list(sources.root.glob("fast-*")))
    (sources.root / f"fast-{run}").mkdir()
    table, fast_rows, _ = load(sources, parsed_rows, f"fast-{run}")
    with monkeypatch.context() as patch:
        patch.setattr(reader, "read_with_arrow", lambda *_, **__: None)
        patch.setattr(CsvBody, "_locate_rows", locate_by_parsing)
        expected, unwanted_fast_rows, slow_rows = load(sources, parsed_rows, f"slow-{run}")
    assert unwanted_fast_rows == 0, middle_row
    if expected is None:
        assert table is None, middle_row
    else:
        assert slow_rows >= expected.num_rows > 0, middle_row
        assert table is not None and table.to_pydict() == expected.to_pydict(), middle_row
    return fast_rows


@pytest.mark.parametrize("extension", LAYOUTS)
def test_most_rows_of_a_clean_file_take_the_fast_path(sources, monkeypatch, parsed_rows, extension):
    assert compare_paths(sources, monkeypatch, parsed_rows, extension, LAYOUTS[extension][1]) > 25 / 2


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("extension", LAYOUTS)
def test_fast_and_slow_paths_agree_on_damaged_files(sources, monkeypatch, parsed_rows, extension, seed):
    random = Random(f"{extension} {seed}")
    rows = [damaged(random, LAYOUTS[extension][1]) for _ in range(FILES_PER_SEED)]
    fast_rows = [compare_paths(sources, monkeypatch, parsed_rows, extension, row) for row in rows]
    assert any(fast_rows), "no damaged file took the fast path"


@pytest.mark.parametrize("usual", ["1e-3", "2.5", "7"])
@pytest.mark.parametrize(("odd", "value"), [("1e-9999", "1e-9999"), ("3e-310", 3e-310), ("1e999", "1e999")])
def test_extreme_exponents_read_the_same_anywhere_in_a_file(sources, parsed_rows, usual, odd, value):
    for position in (0, 10):
        lines = [f'{{"a": {odd if at == position else usual}}}\n' for at in range(20)]
        assert arrow(sources.read("".join(lines), extension="jsonl"))["a"][position].as_py() == value
    assert parsed_rows.fast, "the fast path was never tried"
