"""Runs the JavaScript unit tests in this folder, and checks the imports of the modules.

`node --test tests/scripts/*.test.js` runs the unit tests without pytest.
"""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from scripts.node import run_node
from support.paths import REPOSITORY


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*.test.js")), ids=lambda path: path.name)
def test_in_node(path):
    output = run_node("--test-reporter=tap", path)
    assert re.search(r"^# pass [1-9]", output, re.MULTILINE), output


@pytest.mark.parametrize("folder", ["templates/scripts", "dmgen/server/assets"])
def test_modules_have_no_import_cycles(folder):
    imports = {}
    for path in (REPOSITORY / folder).rglob("*.js"):
        names = re.findall(r'^import [^;]*?"([^"]+)";', path.read_text(encoding="utf-8"), re.MULTILINE)
        imports[path] = [(path.parent / name).resolve() for name in names]
    assert any(imports.values())
    # Sorting raises CycleError, which names the modules in the cycle.
    assert set(TopologicalSorter(imports).static_order()) == set(imports)
