"""The `publish` statement, and the consent that it gives to pages."""

import pytest

from dmgen.errors import DmErrors
from dmgen.language.editor.highlighting import highlight
from dmgen.plan.nodes import Consent
from dmgen.project.console import ConsoleSession
from dmgen.project.project import Project
from dmgen.project.run import ProjectRun

NONE, GROUPS, ROWS = Consent.NONE, Consent.ALL_GROUPS, Consent.ROWS


def consents(project, text):
    path = project.write("sites/a.dm", text)
    with ProjectRun(Project(project.root)) as run:
        return [page.consent for page in run.programs([path])[0].pages]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('1\npage "A" { 1 }', [NONE, NONE]),
        ('1\npage "A" { 1 }\npublish "rows"', [ROWS, ROWS]),
        ('1\npage "A" { publish "all groups"; 1 }\npage "B" { 1 }', [NONE, GROUPS, NONE]),
        ('publish "all groups"\npage "A" { 1; publish "rows" }\npage "B" { 1 }', [ROWS, GROUPS]),
        ('publish "rows"\npage "{n}" for n in [1, 2] { publish "all groups"; n }', [ROWS]),
        ('publish "rows"; publish "all groups"; 1', [ROWS]),
    ],
)
def test_it_covers_its_program_or_its_page(project, text, expected):
    assert consents(project, text) == expected


def test_an_import_gives_no_consent(project):
    project.write("sites/_lib.dm", 'publish "rows"\nx = 1\npage "Other" { publish "rows"; x }')
    assert consents(project, 'import "_lib.dm"\nx\npage "A" { x }') == [NONE, NONE]


@pytest.mark.parametrize(
    "block",
    [
        "if true { %s }",
        "if true { 1 } else if false { 2 } else { %s }",
        'if "ops" in $User.groups { %s }',
        "for n in [1] { %s }",
        "function Unused() { %s }",
        "Row { %s; 1 }",
        'page "A" { Row { %s; 1 } }',
        'trigger "T" when true { %s }',
    ],
)
def test_it_is_an_error_in_any_other_block(project, block):
    project.write("sites/a.dm", block % 'publish "rows"')
    message = project.error("check")
    assert f"sites/a.dm:1:{block.index('%') + 1}: error: `publish` covers whole pages" in message
    assert "hint: move it to the top" in message


@pytest.mark.parametrize("level", ['"row"', '"Rows"', '"{1}"', '""', "rows", "all groups"])
def test_an_unknown_level_is_an_error(project, level):
    message = project.query_error(f"publish {level}")
    assert message.startswith("<query>:1:9: error: ")
    assert '`publish "rows"` or `publish "all groups"`' in message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("publish = 3\npublish", 3),
        ("publish = 3\npublish - 1", 2),
        ("publish = [3]\npublish[0]", 3),
        ("publish = 3\npublish in [3]", True),
        ("publish = true\npublish and false", False),
        ("function publish(x) = x\npublish(3)", 3),
        ('publish = 3\npublish "rows"\npublish # "rows"', 3),
        ('x = 3\npublish "rows"', 3),
    ],
)
def test_it_is_still_a_name_and_does_nothing_in_a_query(project, text, expected):
    assert project.query(text) == expected


def test_a_console_accepts_it(project):
    with ProjectRun(Project(project.root)) as run:
        session = ConsoleSession(run, None, [])
        assert session.evaluate('publish "rows"') == ([], False, [])
        with pytest.raises(DmErrors):
            session.evaluate('publish "row"')


def test_it_is_highlighted_only_as_a_statement():
    kinds = [kind for kind, text in highlight('publish "rows"\npublish = 1') if "publish" in text]
    assert kinds == ["keyword", ""]
