import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def corpus(make_project):
    """A project with the tables of the corpus."""
    project = make_project()
    shutil.copytree(Path(__file__).with_name("corpus") / "sources", project.root / "sources")
    return project
