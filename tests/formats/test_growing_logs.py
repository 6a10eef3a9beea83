"""A log that grows and rotates gives each hit once, and only its new lines are parsed."""

import gzip
import random
import shutil

import pytest
from support.source_files import columns

from dmgen.formats.logs import access_log
from dmgen.formats.logs.parser import LogParser


def lines(start, stop):
    agent = "Agent " * 100
    return "".join(
        f'192.0.2.1 - - [04/Jul/2017:12:30:00 +0000] "GET / HTTP/1.1" 200 {n} "-" "{agent}"\n'
        for n in range(start, stop)
    )


def append(path, text):
    with path.open("a", newline="") as file:
        file.write(text)


def sizes(sources):
    return columns(sources.load())["bytes"]


def test_build_build_append_build(sources):
    path = sources.write("t.log", lines(0, 3))
    first, second = sources.load(), sources.load()
    append(path, lines(3, 4))
    assert [len(columns(table)["bytes"]) for table in (first, second, sources.load())] == [3, 3, 4]
    assert (first.was_parsed, second.was_parsed, first.fingerprint) == (True, False, second.fingerprint)


@pytest.mark.parametrize("cut", [5, 60, 66, 68, 72, 100, -3])
def test_a_line_that_is_being_written_counts_once_it_is_complete(sources, cut):
    path, last = sources.write("t.log", lines(0, 2)), lines(1234, 1235)
    append(path, last[:cut])
    assert (sizes(sources), sources.load().notes) == (
        [0, 1],
        ("t.log: the last line is incomplete, and is left out",),
    )
    append(path, last[cut:])
    assert (sizes(sources), sources.load().notes) == ([0, 1, 1234], ())


def test_only_the_end_is_parsed_again(sources, monkeypatch):
    path = sources.write("t.log", lines(0, 8000))
    sources.load()
    parsed, parse = [], LogParser.parse
    monkeypatch.setattr(LogParser, "parse", lambda *given: parsed.append(found := parse(*given)) or found)
    append(path, lines(8000, 8010))
    assert sizes(sources) == list(range(8010))
    assert 10 <= sum(each.total for each in parsed) < 1600


def test_an_edit_in_the_middle_shows_even_with_an_append(sources):
    path = sources.write("t.log", lines(0, 8000))
    sources.load()
    path.write_text(lines(0, 8001).replace(" 200 3000 ", " 200 9999 "))
    assert sizes(sources)[2999:3002] == [2999, 9999, 3001]


def test_a_skipped_line_is_numbered_across_segments(sources):
    sources.write("t.log", lines(0, 5000) + "torn\n" + lines(0, 10))
    assert sources.load().notes == ("t.log: skipped 1 line that could not be read (the first is line 5001)",)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_each_hit_once_at_every_step_of_any_rotation(sources, monkeypatch, seed):
    monkeypatch.setattr(access_log, "SEGMENT_SIZE", 2 * access_log.BLOCK_SIZE)
    rng, count = random.Random(seed), 0
    live, second = sources.write("logs/access.log", ""), sources.path("logs/access.log.1")
    sources.declare('path = "logs/access.log*"')

    def check():
        assert sizes(sources) == list(range(count))

    for _ in range(4):
        for _ in range(2):
            added = rng.choice([1, 5, 2500])
            append(live, lines(count, count := count + added))
            check()
        for age in range(5, 1, -1):
            if (old := sources.path(f"logs/access.log.{age}.gz")).exists():
                old.rename(sources.path(f"logs/access.log.{age + 1}.gz"))
        if second.exists():
            plain = second.rename(sources.path("logs/access.log.2"))
            packed = gzip.compress(plain.read_bytes(), 1)
            sources.write("logs/access.log.2.gz", packed[: len(packed) // 2])
            check()
            sources.write("logs/access.log.2.gz", packed)
            plain.unlink()
        if rng.random() < 0.5:
            live.rename(second)
        else:
            second.write_bytes(live.read_bytes()[:-300])
            check()
            shutil.copy(live, second)
        check()
        live.write_bytes(b"")
        check()
    clean = sources.catalog(cache="clean").load("S.t")
    assert [part.name for part in clean.data] == [part.name for part in sources.load().data]
