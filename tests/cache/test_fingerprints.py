import os
import random

import pytest

from dmgen.cache import digests, fingerprints
from dmgen.cache.digests import BLOCK_SIZE, hash_file
from dmgen.cache.fingerprints import cached_fingerprint
from dmgen.cache.store import CacheStore

DATA = random.Random(1).randbytes(2 * BLOCK_SIZE + 5)


@pytest.fixture
def store(tmp_path):
    return CacheStore(tmp_path / "cache", 10**6)


@pytest.mark.parametrize("size", [10, len(DATA)])
def test_a_fingerprint_depends_only_on_the_content(tmp_path, store, size):
    path, copy = tmp_path / "a", tmp_path / "b"
    for each in (path, copy):
        each.write_bytes(DATA[:size])
    before, status = cached_fingerprint(path, store), path.stat()
    path.write_bytes(b"?" + DATA[1:size])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert cached_fingerprint(copy, store) == before != cached_fingerprint(path, store)


@pytest.mark.parametrize(("settled", "reads"), [(True, 1), (False, 2)])
def test_an_untouched_file_is_read_again_only_if_it_had_just_been_written(tmp_path, store, monkeypatch, settled, reads):
    (path := tmp_path / "a").write_bytes(DATA)
    now, hashed = path.stat().st_ctime_ns + settled * 10**10, []
    monkeypatch.setattr(digests.time, "time_ns", lambda: now)
    monkeypatch.setattr(fingerprints, "hash_file", lambda *given: hashed.append(given) or hash_file(*given))
    assert (cached_fingerprint(path, store) == cached_fingerprint(path, store), len(hashed)) == (True, reads)


def test_a_file_that_shrank_after_its_size_was_read_gets_another_fingerprint(tmp_path):
    (path := tmp_path / "a").write_bytes(DATA)
    before = hash_file(path, len(DATA))
    path.write_bytes(DATA[:10])
    assert hash_file(path, len(DATA)).fingerprint != before.fingerprint
