"""The user's cache folder, which holds files that are made once for an installation."""

import os

from dmgen.site.user_cache import cached_locale, user_cache_folder


def test_caching_a_file_removes_the_old_ones(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    old, recent = user_cache_folder() / "locale-de-old.json", user_cache_folder() / "locale-de-recent.json"
    old.touch()
    recent.touch()
    os.utime(old, (0, 0))
    assert cached_locale("de")["decimal"] == ","
    assert (old.exists(), recent.exists()) == (False, True)
