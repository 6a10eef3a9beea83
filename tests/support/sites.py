"""Fixtures that build a site from one program."""

import json
import textwrap

import pytest


def _write(project, program, files, t):
    if t is not None:
        name, content = ("t.csv", t) if isinstance(t, str) else ("t.json", json.dumps(t))
        project.write(f"sources/T/{name}", content)
    if program is not None:
        project.write("sites/index.dm", textwrap.dedent(program) + ('\nt = Table("T.t")' if t is not None else ""))
    for path, content in (files or {}).items():
        project.write(path, content)


@pytest.fixture
def build(project):
    """Builds sites/index.dm, where `t` is a table of CSV text or of dicts, and returns the site's folder."""

    def run_build(program, files=None, *, t=None, flags=()):
        _write(project, program, files, t)
        result = project.run("build", *flags)
        assert result.status == 0, result.err
        return project.dist

    return run_build


@pytest.fixture
def build_error(project):
    """Like `build`, for a build that must fail. It returns the error text."""

    def failing_build(program, files=None, *, t=None):
        _write(project, program, files, t)
        return project.error("build")

    return failing_build
