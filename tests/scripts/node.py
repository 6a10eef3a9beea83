"""Runs the page's JavaScript in Node, for tests that compare it with the Python that does the same at build time."""

import json
import shutil
import subprocess

import pytest
from support.paths import REPOSITORY

LOGIC = REPOSITORY / "templates" / "scripts" / "page" / "logic"

_CALL = """
import { json } from "node:stream/consumers";
const { url, name, calls } = await json(process.stdin);
const module = await import(url);
console.log(JSON.stringify(calls.map((parameters) => module[name](...parameters))));
"""


def run_node(*arguments, stdin=""):
    """Returns Node's output. The test is skipped if Node is missing, and fails if Node does."""
    node = shutil.which("node") or pytest.skip("Node is not on PATH")
    result = subprocess.run([node, *arguments], input=stdin, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def call_page_function(module, name, calls):
    """Calls a function of a module in templates/scripts/page/logic/ with each list of arguments, for the results."""
    request = {"url": (LOGIC / module).as_uri(), "name": name, "calls": list(calls)}
    return json.loads(run_node("--input-type=module", "--eval", _CALL, stdin=json.dumps(request)))
