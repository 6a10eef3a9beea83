"""Compares text with a file in the repository."""

import os


def assert_snapshot(path, actual):
    """With DMGEN_REWRITE=1, the file is rewritten instead, so that you can review the change in the diff."""
    if os.environ.get("DMGEN_REWRITE"):
        path.write_text(actual, encoding="utf-8")
    assert actual == path.read_text(encoding="utf-8")
