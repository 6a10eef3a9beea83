"""Snapshots of whole error messages. errors.txt has each program, `---`, the output of `dmgen check`, and `===`.

With DMGEN_REWRITE=1 the test rewrites the snapshots, so that you can review them in the diff.
"""

import json
from pathlib import Path

import pytest
from support.snapshots import assert_snapshot

from dmgen.language.syntax.quoting import text_literal

SNAPSHOTS = Path(__file__).with_name("errors.txt")


def test_messages(corpus):
    stored, actual = SNAPSHOTS.read_text(encoding="utf-8"), []
    for case in stored.split("===\n")[:-1]:
        program = case.partition("---\n")[0]
        path = corpus.write("sites/a.dm", f't = Table("T.sales")\n{program}')
        actual.append(f"{program}---\n{corpus.error('check')}===\n")
        path.unlink()
    assert_snapshot(SNAPSHOTS, "".join(actual))


def places(message):
    return [line.partition(": error")[0] for line in message.splitlines() if ": error: " in line]


def test_check_reports_each_error_of_each_file_once(project):
    project.write("sites/_lib.dm", "broken = 1 +* 2\nwrong = Uper(1)\nfunction Unused(a) = b\nfine = 1")
    project.write("sites/a.dm", 'import "_lib.dm"\nprint broken + wrong\nprint wrong\nprint fine + "a"')
    project.write("sites/b.dm", 'import "_lib.dm"\npage "B" {\n  Value(broken)\n  Value(1 2)\n  Value(nope)\n}')
    assert places(project.error("check")) == [
        *("sites/_lib.dm:1:13", "sites/_lib.dm:2:9", "sites/_lib.dm:3:22"),
        *("sites/a.dm:4:7", "sites/b.dm:4:11", "sites/b.dm:5:9"),
    ]


def test_a_failed_import_hides_only_the_names_that_it_might_have_defined(project):
    project.write("sites/_common.dm", "x = 1")
    project.write("sites/a.dm", 'import "_comon.dm"\nprint x\nprint 1 + "a"')
    message = project.error("check")
    assert places(message) == ["sites/a.dm:1:8", "sites/a.dm:3:7"]
    assert "did you mean `_common.dm`?" in message


def test_imports_nest_and_may_share_a_file(project):
    project.write("sites/_lib/base.dm", "unit = 10\nfunction Shown(x) { print x * unit }")
    project.write("sites/_lib/left.dm", 'import "base.dm"\nleft = unit + 1')
    project.write("sites/_lib/deep/right.dm", 'import "../base.dm"\nright = unit + 2\nprint "not brought"')
    project.write("sites/x/a.dm", 'import "../_lib/left.dm"\nimport "../_lib/deep/right.dm"\nShown(left + right)')
    assert project.run("run", "x/a").out == "230\n"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a": 'import "_b.dm"', "_b": 'import "_c.dm"', "_c": 'import "_b.dm"'}, "leads back to sites/_b.dm"),
        ({"a": 'import "a.dm"'}, "leads back to sites/a.dm"),
        ({"a": 'import "../outside.dm"', "../outside": "x = 1"}, "must stay inside sites/"),
        ({"a": 'import "_b.dm"\nimport "_c.dm"', "_b": "x = 1", "_c": "x = 2"}, "the first `x` is at sites/_b.dm:1:1"),
        ({"a": 'import "_b.dm"\nx = 2', "_b": "x = 1"}, "the first `x` is at sites/_b.dm:1:1"),
        ({"a": 'import "_b.dm"\ny = 1\nprint x', "_b": "x = y"}, "sites/_b.dm:1:5: error: `y` is not defined"),
    ],
)
def test_errors_of_imports(project, files, cause):
    for name, text in files.items():
        project.write(f"sites/{name}.dm", text)
    message = project.error("run", "a")
    assert cause in message and len(places(message)) == 1
    assert cause in project.error("check")


def test_an_error_in_a_user_defined_visualization_names_the_call(project):
    project.write("sites/a.dm", 'function Tile(x) {\n  Value(x + 1)\n}\npage "A" {\n  Tile(1)\n  Tile("a")\n}')
    message = project.error("check")
    assert places(message) == ["sites/a.dm:2:9"]
    assert "in the call of `Tile` at sites/a.dm:6:3" in message


def test_an_error_in_a_definition_is_not_blamed_on_a_call_that_uses_it(project):
    assert "in the call" not in project.query_error('t = Table("No.such")\nfunction F(a) = Count(a)\nprint F(t)')


@pytest.mark.parametrize("name", ['size "in"', "size {cm}", "size\\m", "größe", "e\u0301size"])
def test_a_column_in_a_hint_can_be_pasted(project, name):
    project.write("sources/T/t.json", json.dumps([{name: 7}]))
    typo = text_literal(name + "x")
    hinted = project.query_error(f'Table("T.t"):{typo}').partition("did you mean `")[2].partition("`?")[0]
    assert project.query(f'Sum(Table("T.t"){hinted})') == 7
