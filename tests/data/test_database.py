"""The stores in data/."""

import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from dmgen.data.database import Database
from dmgen.errors import DmError
from dmgen.project.privacy import named_owner, private_to, with_owner_line, without_owner_line

FIRST = Database("test", ["create table t (n); insert into t values (0)"])
SECOND = Database("test", [*FIRST.formats, "alter table t add column word default 'new'"])


def test_an_older_format_is_brought_up_to_date_and_a_newer_refused(tmp_path):
    assert FIRST.rows(tmp_path, "select * from t") == []
    assert not (tmp_path / "data").exists()
    with FIRST.writing(tmp_path) as store:
        store.execute("update t set n = 1")
    assert SECOND.rows(tmp_path, "select * from t") == [(1, "new")]
    with pytest.raises(DmError, match="has format 2, and this dmgen reads up to 1"):
        FIRST.rows(tmp_path, "select * from t")
    FIRST.path(tmp_path).write_text("damaged " * 100)
    with pytest.raises(DmError, match="cannot be used"):
        FIRST.rows(tmp_path, "select * from t")


def test_a_write_is_whole_or_not_at_all_and_writers_take_turns(tmp_path):
    def count(_):
        with FIRST.writing(tmp_path) as store:
            store.execute("update t set n = ?", [store.execute("select n from t").fetchone()[0] + 1])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(count, range(40)))
    with pytest.raises(ZeroDivisionError), FIRST.writing(tmp_path) as store:
        store.execute("update t set n = 0")
        store.execute("update t set n = ?", [1 / 0])
    assert FIRST.rows(tmp_path, "select n from t") == [(40,)]


def test_data_is_private_and_never_in_git(tmp_path):
    with FIRST.writing(tmp_path):
        subprocess.run(["git", "init", "-q", tmp_path], check=True)
    assert subprocess.check_output(["git", "-C", tmp_path, "status", "--porcelain"]) == b""
    assert (tmp_path / "data").stat().st_mode & 0o077 == FIRST.path(tmp_path).stat().st_mode & 0o077 == 0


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
