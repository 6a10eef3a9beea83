"""Folders of the checkout that tests read."""

from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
DOCS = REPOSITORY / "docs"
TESTS = REPOSITORY / "tests"
