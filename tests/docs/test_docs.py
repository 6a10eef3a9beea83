"""The manual is current, and its programs run. A block fenced as `dm error` must fail instead."""

import re
import shutil
import subprocess
import sys

import pytest
from support.paths import REPOSITORY

from dmgen.language import limits
from dmgen.library.registry import BUILTINS
from dmgen.settings.project import load_settings
from dmgen.settings.service import load_service_settings

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
GAMES = '\ngames = Table("Trans.stats")\n'


def blocks(page):
    text = page.read_text(encoding="utf-8")
    for block in re.finditer(r"^```dm( error)?\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        program = block[2] if re.search(r"^games *=", block[2], re.MULTILINE) else block[2] + GAMES
        yield text.count("\n", 0, block.start()) + 1, program, bool(block[1])


@pytest.fixture
def examples(project):
    shutil.copytree(REPOSITORY / "sources", project.root / "sources")
    for shared in (REPOSITORY / "sites").glob("_*/"):
        shutil.copytree(shared, project.root / "sites" / shared.name)
    project.write("dmgen.toml", '[notify]\nops = "${OPS_URL}"\n')
    return project


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if any(blocks(page))], ids=lambda page: page.name)
def test_programs_run(examples, page):
    """Those of functions.md are the examples in the functions' docstrings."""
    for line, program, fails in blocks(page):
        path = examples.write(f"sites/docs/line{line}.dm", program)
        if fails:
            assert f"line{line}.dm" in examples.error("run", path)
            path.unlink()
    assert examples.build()["pages"] >= sum(not fails for _, _, fails in blocks(page))


def test_the_function_reference_is_current():
    made = subprocess.run([sys.executable, "-m", "dmgen.library.reference"], capture_output=True, check=True).stdout
    written = (REPOSITORY / "docs" / "functions.md").read_text(encoding="utf-8")
    assert written == made.decode(), "run: python -m dmgen.library.reference > docs/functions.md"


def test_each_function_has_a_description_and_an_example():
    assert [each.name for each in BUILTINS.values() if not each.description or each.name not in each.example] == []


def test_each_limit_is_stated():
    table = (REPOSITORY / "docs" / "limits.md").read_text(encoding="utf-8").partition("## Pages")[0]
    stated = re.findall(r"\| ([\d,]+) \|$", table, re.MULTILINE)
    # That one is among the limits on pages, which tests/site/test_limits.py checks.
    names = [name for name in vars(limits) if name.isupper() and name != "LOOP_ITERATIONS"]
    assert sorted(stated) == sorted(f"{getattr(limits, name):,}" for name in names)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```toml" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_settings_are_valid(project, page):
    """A block is part of the file that its first line names, or else of a service.toml or one of its tables."""
    for text in re.findall(r"(?ms)^```toml\n(.*?)^```$", page.read_text(encoding="utf-8")):
        if text.startswith("# dmgen.toml"):
            load_settings(project.write("dmgen.toml", text).parent)
        elif not text.startswith("[project."):
            whole = text if text.startswith(("#", "[")) else f"[tables.t]\n{text}"
            load_service_settings(project.write("sources/S/service.toml", whole).parent)
