"""The project that the cases of the language corpus run in."""

import shutil

import pytest
from support.paths import TESTS


@pytest.fixture(scope="session")
def corpus(make_project):
    """A project with the tables of the corpus."""
    project = make_project()
    shutil.copytree(TESTS / "language/corpus/sources", project.root / "sources")
    return project
