"""The stores in data/."""

import queue
import random
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from watchdog.events import FileSystemEventHandler
from watchdog.observers import Observer

from dmgen.errors import DmError
from dmgen.project.program_access import named_owner, private_to, with_owner_line, without_owner_line
from dmgen.state.database import StateDatabase

FIRST = StateDatabase("test", ["create table t (n); insert into t values (0)"])
SECOND = StateDatabase("test", [*FIRST.migrations, "alter table t add column word default 'new'"])


def test_an_older_format_is_brought_up_to_date_and_a_newer_rejected(tmp_path):
    assert FIRST.rows(tmp_path, "select * from t") == []
    assert not (tmp_path / "data").exists()
    with FIRST.writing(tmp_path) as store:
        store.execute("update t set n = 1")
    assert SECOND.rows(tmp_path, "select * from t") == [(1, "new")]
    assert FIRST.rows(tmp_path, "select * from t") == [(1,)]
    with SECOND.writing(tmp_path) as store:
        assert store.execute("select * from t").fetchall() == [(1, "new")]
    with pytest.raises(DmError, match="has format 2, and this dmgen reads up to 1"):
        FIRST.rows(tmp_path, "select * from t")
    FIRST.path(tmp_path).write_text("damaged " * 100)
    with pytest.raises(DmError, match="cannot be used"):
        FIRST.rows(tmp_path, "select * from t")


def test_a_write_is_atomic_and_writers_wait_for_each_other(tmp_path):
    def count(_):
        with FIRST.writing(tmp_path) as store:
            store.execute("update t set n = ?", [store.execute("select n from t").fetchone()[0] + 1])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(count, range(40)))
    with pytest.raises(ZeroDivisionError), FIRST.writing(tmp_path) as store:
        store.execute("update t set n = 0")
        store.execute("update t set n = ?", [1 / 0])
    assert FIRST.rows(tmp_path, "select n from t") == [(40,)]


@pytest.mark.parametrize("store", [FIRST, SECOND], ids=["current", "older"])
def test_a_read_opens_no_file_for_writing(tmp_path, store):
    root = tmp_path / "what? 100% #1"
    root.mkdir()
    with FIRST.writing(root):
        pass
    events = queue.Queue()
    handler, observer = FileSystemEventHandler(), Observer()
    handler.on_any_event = events.put
    observer.schedule(handler, str(root / "data"))
    observer.start()
    try:
        assert store.rows(root, "select n from t") == [(0,)]
        (root / "data/end").mkdir()
        kinds = set()
        while not (event := events.get(timeout=60)).src_path.endswith("end"):
            kinds.add(event.event_type)
    finally:
        observer.stop()
    assert kinds <= {"opened", "closed_no_write"}


def test_a_read_recovers_from_a_writer_that_was_killed(tmp_path):
    with FIRST.writing(tmp_path):
        pass
    writer = """import os, sqlite3, sys
store = sqlite3.connect(sys.argv[1])
store.execute("pragma cache_size = 1")
store.executemany("insert into t values (?)", [["x" * 1000]] * 1000)
os._exit(0)"""
    subprocess.run([sys.executable, "-c", writer, FIRST.path(tmp_path)], check=True)
    assert (tmp_path / "data/test.sqlite-journal").exists()
    assert FIRST.rows(tmp_path, "select n from t") == [(0,)]


def test_a_database_of_the_projects_own_is_never_written(tmp_path):
    (tmp_path / "data").mkdir()
    with closing(sqlite3.connect(FIRST.path(tmp_path))) as own:
        own.execute("create table t (mine)")
    before = FIRST.path(tmp_path).read_bytes()
    assert FIRST.rows(tmp_path, "select n from t") == [(0,)]
    with pytest.raises(DmError, match="is not dmgen's"), FIRST.writing(tmp_path):
        pass
    assert FIRST.path(tmp_path).read_bytes() == before


def test_no_text_changes_whose_a_program_is():
    pieces = [b"\n", b"\r\n", b"\r", b" ", b"a", b"\xef\xbb\xbf", b"# dmgen: private to bob", b"# dmgen: private to "]
    pieces += [b"# dmgen: shared by bob", b"# dmgen: shared by "]
    generator = random.Random(8)
    for _ in range(5000):
        text = b"".join(generator.choices(pieces, k=generator.randint(0, 8)))
        private, shared = (with_owner_line(text, "alice", private=each) for each in (True, False))
        assert (private_to(private), private_to(shared)) == ("alice", None), text
        assert named_owner(private) == named_owner(shared) == "alice", text
        assert named_owner(with_owner_line(text, "owner", private=False)) is None, text
        if b"dmgen" not in text and not text.endswith(b"\r"):
            assert without_owner_line(private) == without_owner_line(shared) == text
