from datetime import UTC, date, datetime

import pytest
from support.source_files import arrow, columns

FIELDS = "version=3.6|points=972|deathdate=20191206|name=123|death=killed by a=b|conduct=0xf80|starttime=1575647272"
GAME = {
    "version": "3.6",
    "points": 972,
    "deathdate": date(2019, 12, 6),
    "name": "123",
    "death": "killed by a=b",
    "conduct": "0xf80",
    "starttime": datetime(2019, 12, 6, 15, 47, 52, tzinfo=UTC),
}


@pytest.mark.parametrize("separator", "\t:")
def test_nethacks_fields(sources, separator):
    line = FIELDS.replace("|", separator)
    assert arrow(sources.read(f"{line}\r\n\r\n{line}", extension="xlog")).to_pylist() == [GAME, GAME]


def test_both_separators_colons_in_values_and_late_keys(sources):
    table = sources.read("at=2017-07-04T10:30:00:why=a: b\nwhy=c:d=e\twhile=asleep\tat=\n", extension="xlog")
    assert columns(table) == {
        "at": [datetime(2017, 7, 4, 10, 30), None],
        "why": ["a: b", "c:d=e"],
        "while": [None, "asleep"],
    }


def test_malformed_lines_are_reported(sources):
    table = sources.read("a=1\tb=x\tc=1\nnoise\na=2\tb=ya=3\tb=z\tc=1\na=4\tb=w\tc=1\na=5\tb=", extension="xlog")
    assert columns(table)["a"] == [1, 4]
    assert table.notes == (
        "t.xlog: the last line is incomplete, and is left out",
        "t.xlog: skipped 2 lines that could not be read (the first is line 2)",
    )


def test_a_file_of_something_else_is_an_error(sources):
    assert "line 1 is not `key=value` fields" in sources.error("a,b\n1,2\n", extension="xlog")
