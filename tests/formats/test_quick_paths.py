"""The quick readers for the bulk of a large file agree with the careful ones, also on damaged files."""

from random import Random

import pytest
from formats.test_damaged_files import damaged
from support.seeds import seeds
from support.source_files import arrow

from dmgen.errors import DmError
from dmgen.formats.json import reader
from dmgen.formats.tabular import csv_reader

FILES_A_SEED = 40
CSV_ROW = b'1,"a, ""b""",2017-07-04, 2.5 ,"x\ny"\n'
RECORD = b'{"a": 12, "b": "x", "c": {"d": [1.25, 2.5], "e": true}, "f": 1e-3}'
# The start of a file, a row that may be damaged, what stands between rows, and the end.
LAYOUTS = {
    "csv": (b"a,b,c,d,e\n", CSV_ROW, b"", b""),
    "jsonl": (b"", RECORD, b"\n", b"\n"),
    "json": (b"[", RECORD, b",\n", b"]"),
}


def outcome(sources, cache):
    try:
        table = arrow(sources.load(cache=cache))
    except DmError:
        return "refused"
    return table.to_pydict()


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("extension", LAYOUTS)
def test_quick_and_careful_agree(sources, monkeypatch, extension, seed):
    random, (start, row, between, end) = Random(f"{extension} {seed}"), LAYOUTS[extension]
    monkeypatch.setattr(reader, "_RECORDS_PER_CHUNK", 3)
    monkeypatch.setattr(reader, "_CELLS_PER_RUN", 30)
    monkeypatch.setattr(csv_reader, "TAIL_SIZE", 200)
    monkeypatch.setattr(csv_reader, "TAIL_ROWS", 2)
    for _ in range(FILES_A_SEED):
        odd = damaged(random, row)
        sources.write(f"t.{extension}", start + between.join([*[row] * 8, odd, *[row] * 12]) + end)
        quick = outcome(sources, "quick")
        with monkeypatch.context() as slowed:
            slowed.setattr(reader, "read_with_arrow", lambda *_, **__: None)
            slowed.setattr(csv_reader.CsvBody, "_split_fast", lambda *_: None)
            assert outcome(sources, "careful") == quick, odd


@pytest.mark.parametrize("usual", ["1e-3", "2.5", "7"])
@pytest.mark.parametrize(("odd", "value"), [("1e-9999", "1e-9999"), ("3e-310", 3e-310), ("1e999", "1e999")])
def test_far_exponents_read_alike_anywhere_in_a_file(sources, monkeypatch, usual, odd, value):
    monkeypatch.setattr(reader, "_RECORDS_PER_CHUNK", 3)
    for place in (0, 10):
        lines = [f'{{"a": {odd if at == place else usual}}}\n' for at in range(20)]
        assert arrow(sources.read("".join(lines), extension="jsonl"))["a"][place].as_py() == value
