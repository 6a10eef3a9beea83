import errno
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from dmgen.cache.store import CacheStore


def entries(folder):
    return sorted((folder / "entries").iterdir())


def add(store, data):
    return store.add_file(lambda path: path.write_bytes(data))


def test_what_was_put_is_there_for_the_next_process(tmp_path):
    store = CacheStore(tmp_path, 10**6)
    store.put("a/../b", b"")
    path = add(store, b"rows")
    later = CacheStore(tmp_path, 10**6)
    assert (later.get("a/../b"), later.get("b"), later.file(path.name), later.file("0" * 32)) == (b"", None, path, None)


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: b"", lambda data: data[:-1] + b"?"])
def test_a_truncated_or_corrupt_entry_is_a_miss(tmp_path, damage):
    store = CacheStore(tmp_path, 10**6)
    store.put("key", b"value")
    name = add(store, b"rows").name
    for path in entries(tmp_path):
        path.write_bytes(damage(path.read_bytes()))
    assert (store.get("key"), store.file(name)) == (None, None)


def test_a_full_disk_leaves_no_entry_and_the_file_goes_elsewhere(tmp_path):
    def write(path):
        path.write_bytes(b"ro")
        if path.is_relative_to(tmp_path):
            raise OSError(errno.ENOSPC, "full")
        path.write_bytes(b"rows")

    assert (CacheStore(tmp_path, 10**6).add_file(write).read_bytes(), entries(tmp_path)) == (b"rows", [])


def test_the_least_recently_used_go_first_but_never_those_in_use(tmp_path):
    first = CacheStore(tmp_path, 10**6)
    for key in "abcd":
        first.put(key, bytes(1000))
    first.trim()
    for path in entries(tmp_path):
        os.utime(path, (1, 1))
    CacheStore(tmp_path, 10**6).get("b")

    store = CacheStore(tmp_path, 3500)
    store.get("a")
    store.put("e", bytes(1000))
    store.trim()
    assert [key for key in "abcde" if CacheStore(tmp_path, 0).get(key)] == ["a", "b", "e"]
    store.limit = 0
    store.put("f", b"x")
    store.trim()
    assert [key for key in "abef" if store.get(key)] == ["f"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not remove open files anyway")
def test_a_build_does_not_evict_what_another_is_reading(tmp_path):
    reading, trimming = CacheStore(tmp_path, 10**6), CacheStore(tmp_path, 0)
    path = add(reading, b"rows")
    trimming.put("key", b"x")
    trimming.trim()
    assert path.exists()
    reading.trim()
    trimming.trim()
    assert not path.exists()


def test_without_shared_locks_recently_used_entries_are_not_evicted(tmp_path, monkeypatch):
    monkeypatch.setattr("dmgen.cache.store.sys", SimpleNamespace(platform="win32"))
    reading, trimming = CacheStore(tmp_path, 10**6), CacheStore(tmp_path, 0)
    recent, old = add(reading, b"rows"), add(reading, b"old rows")
    os.utime(old, (1, 1))
    trimming.put("key", b"x")
    trimming.trim()
    assert (recent.exists(), old.exists()) == (True, False)


WRITER = """
import sys
from pathlib import Path
from dmgen.cache.store import CacheStore

store = CacheStore(Path(sys.argv[1]), 10**9)
for turn in range(5000):
    store.put("key", bytes([turn % 256]) * 200_000)
    print(flush=True)
"""


def test_writers_that_race_and_are_killed_leave_a_complete_entry(tmp_path):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], stdout=subprocess.PIPE) for _ in range(2)]
    store, seen = CacheStore(tmp_path, 10**9), []
    for writer in writers:
        for _ in range(30):
            writer.stdout.readline()
            seen.append(store.get("key"))
        writer.kill()
        writer.communicate()
    assert {(len(data), data.count(data[0])) for data in [*seen, store.get("key")]} == {(200_000, 200_000)}


def test_what_a_killed_build_spilled_is_removed(tmp_path):
    for name in ("spill-1-1", "spill-2-2"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "block").touch()
    for path in ("spill-1-1/block", "spill-1-1", "spill-2-2"):
        os.utime(tmp_path / path, (0, 0))
    store = CacheStore(tmp_path, 10**6)
    store.put("key", b"value")
    store.trim()
    assert [path.name for path in tmp_path.glob("spill-*")] == ["spill-2-2"]
