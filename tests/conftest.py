import io
import json
import os
import signal
import sys
from contextlib import redirect_stderr, redirect_stdout
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import pytest

from dmgen.cli.main import run

pytest_plugins = [
    f"support.{module}"
    for module in (
        "browser",
        "corpus",
        "fetching",
        "postgres_server",
        "mariadb_server",
        "serving",
        "sites",
        "source_files",
    )
]

# A shell's background job ignores Ctrl-C, and so would the processes that tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Result(NamedTuple):
    status: int
    out: str
    err: str


class TempProject:
    """A project in a temporary folder, and the command line run on it in this process."""

    def __init__(self, root):
        self.root = Path(root)
        self.dist = self.root / "dist"
        self.root.mkdir(parents=True, exist_ok=True)

    def write(self, path, content):
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content.encode() if isinstance(content, str) else content)
        return target

    def run(self, *arguments):
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            try:
                status = run(["-C", str(self.root), *map(str, arguments)])
            except SystemExit as stop:
                status = stop.code
        return Result(status, out.getvalue(), err.getvalue())

    def command(self, *arguments):
        """The arguments that run dmgen on this project in a process of its own."""
        return [sys.executable, "-m", "dmgen", "-C", str(self.root), *map(str, arguments)]

    def build(self, *arguments):
        """Build, and give the report."""
        report = self.root / "report.json"
        result = self.run("build", "--report", report, *arguments)
        assert result.status == 0, result.err
        return json.loads(report.read_text(encoding="utf-8"))

    def query(self, text, *arguments, exact=False):
        """The last value. With `exact`, a number with a point is a Decimal."""
        result = self.run("query", "--format", "json", *arguments, "--", text)
        assert result.status == 0, result.err
        return json.loads(result.out, parse_float=Decimal if exact else float)

    def error(self, *arguments):
        """What a command that must fail says."""
        result = self.run(*arguments)
        assert result.status == 1, result
        return result.err

    def query_error(self, text):
        return self.error("query", "--", text)

    def files(self, folder=None):
        folder = folder or self.dist
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def project(tmp_path):
    return TempProject(tmp_path / "project")


@pytest.fixture(scope="session")
def make_project(tmp_path_factory):
    """For a project that several tests share."""
    return lambda: TempProject(tmp_path_factory.mktemp("project"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark each test by the fixtures that it needs, so that no test can lack its marker."""
    markers = {
        "chromium": "browser",
        "browser_name": "browser",
        "postgres": "database",
        "mariadb": "database",
        "spark_home": "spark",
    }
    for item in items:
        for fixture, marker in markers.items():
            if fixture in item.fixturenames:
                item.add_marker(marker)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI installs everything that tests need, so there a skip is a failure. The public files cannot be installed."""
    report = yield
    if report.skipped and os.environ.get("DMGEN_NO_SKIPS") and "../shared" not in report.longrepr[2]:
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr[2]}"
    return report
