import random

import pytest
from prompt_toolkit.document import Document

from dmgen.cli.prompt import _ConsoleCompleter
from dmgen.errors import SourceText
from dmgen.language.editor.highlighting import highlight
from dmgen.project.completion import complete
from dmgen.project.console import ConsoleSession
from dmgen.project.project import Project
from dmgen.project.run import ProjectRun

GAMES = 'games = Table("Trans.stats")\n'
COLUMNS = ["ship", "score", '"Pilot name"']


@pytest.fixture(scope="module")
def root(make_project):
    project = make_project()
    project.write("dmgen.toml", '[notify]\nops = "${OPS_URL}"\n')
    project.write("sources/Trans/stats.csv", "ship,score,Pilot name\nWolfen,3,Ann\nSapphire,5,Bo\n")
    project.write("sources/Trans/ships.csv", "ship,mass\nWolfen,30\n")
    project.write("sites/_lib/common.dm", "function Doubled(x, by = 2) = x * by\n")
    project.write("sites/games.dm", GAMES + 'page "A" {\n  best = Take(games, 1)\n  Card { Console() }\n}')
    return project.root


def offered(root, text):
    """The cursor is at `¦`."""
    with ProjectRun(Project(root)) as run:
        found = complete(run, SourceText("sites/a/b.dm", text.replace("¦", "")), text.index("¦"))
    assert text.partition("¦")[0].endswith(found.typed)
    return [each.text for each in found.candidates]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("games:¦", COLUMNS),
        ("games:sc¦", ["score"]),
        ('games:"pi¦', ['"Pilot name"']),
        ('Count(games:"pi¦lot") + 1', ['"Pilot name"']),
        ("games |> Where(:¦", COLUMNS),
        ("games |> Where(:¦) |> Take(1)", COLUMNS),
        ("games |> Group(:ship, n = Count())\n  |> Sort(Desc(:¦\nx = 1", ["ship", "n"]),
        ('games |> Where(:ship in Table("Trans.ships"):¦', ["ship", "mass"]),
        ('page "A" {\n  few = Select(games, :ship, two = 2 * :score)\n  Bar(few, x = :¦\n}', ["ship", "two"]),
        ('"{Sum(Select(games, a = :score):¦', ["a"]),
        ("if Sum(Select(games, a = :score):¦", ["a"]),
        ("function F(t) = Where(t, :¦)\nprint F(Select(games, a = :score))", ["a"]),
        ("function Unused(t) = Where(t, :¦)", COLUMNS),
        ('page "{r:¦}" for r in Select(games, :ship) { }', ["ship"]),
        ('trigger "A" on new Select(games, :ship) by :¦', ["ship"]),
        ('x = Table("tr¦', ["Trans.ships", "Trans.stats"]),
        ('x = Table("Trans.st¦")', ["Trans.stats"]),
        ('import "co¦', ["../_lib/common.dm"]),
        ('trigger "A" when true { Notify("¦', ["ops"]),
        ("gam¦", ["games"]),
        ("games |> Whe¦", ["Where"]),
        ("games |> gam¦", []),
        ('import "../_lib/common.dm"\nprint Doub¦', ["Doubled"]),
        ("function F(zebra) = zeb¦", ["zebra"]),
        ('page "A" for zebra in [1] {\n  zebu = 1\n  Row { zeb¦', ["zebu", "zebra"]),
        ('page "A" { zebu = 1 }\npage "B" { zeb¦ }', []),
        ("Top(games, 3, tie¦", ["ties = "]),
        ("Bar(games, subti¦", ["subtitle = "]),
        ("trig¦", ["trigger"]),
        ("publ¦", ["publish"]),
        ("input when = Range(games:score)\nprint Previous(when):¦", ["start", "end"]),
        ("$User.g¦", ["$User.groups"]),
        ("# gam¦", []),
        ('"gam¦', []),
        ("12¦", []),
    ],
)
def test_candidates(root, text, expected):
    assert offered(root, GAMES + text) == expected


def test_a_console_completes_from_its_program_its_page_and_earlier_entries(root):
    with ProjectRun(Project(root)) as run:
        session = ConsoleSession(run, root / "sites/games.dm", ["bestest = Select(best, points = :score)"])
        assert sorted(each.text for each in session.complete("bes", 3).candidates) == ["best", "bestest"]
        assert [each.text for each in session.complete("bestest:", 8).candidates] == ["points"]


def test_each_highlighted_token_gets_its_kind():
    text = 'trigger "A {n}" on new t by :"a b" { by = Sum(t:on) ?? 2d } # done\nprint $Now ~ "open\nRow {'
    assert [(kind, part) for kind, part in highlight(text) if kind] == [
        *(("keyword", "trigger"), ("text", '"A '), ("special", "{"), ("special", "}"), ("text", '"')),
        *(("keyword", "on"), ("keyword", "new"), ("keyword", "by"), ("column", ':"a b"'), ("operator", "=")),
        *(("function", "Sum"), ("column", ":on"), ("operator", "??"), ("literal", "2d"), ("comment", "# done")),
        *(("keyword", "print"), ("special", "$Now"), ("error", "~"), ("text", '"open'), ("function", "Row")),
    ]


@pytest.mark.slow
def test_any_text_is_highlighted_whole_and_completed_without_an_error(root):
    pieces = [*'"{}()[]:\\#\n ,$@.é😀\0', '"""', "r", "games", "Table(", "|>", "Where(", "page ", "function ", "=", "1"]
    generator = random.Random(8)
    with ProjectRun(Project(root)) as run:
        for _ in range(1500):
            text = "".join(generator.choices(pieces, k=generator.randrange(14)))
            assert "".join(part for _, part in highlight(text)) == text
            position = len(GAMES) + generator.randint(0, len(text))
            typed = complete(run, SourceText("sites/a.dm", GAMES + text), position).typed
            assert (GAMES + text)[:position].endswith(typed)


def test_the_terminal_does_not_repeat_the_rest_of_a_word(root):
    class Terminal:
        def complete(self, text, position):
            with ProjectRun(Project(root)) as run:
                return ConsoleSession(run, root / "sites/games.dm", []).complete(text, position)

    [completion] = _ConsoleCompleter(Terminal()).get_completions(Document("games:scre", len("games:sc")), None)
    assert completion.text == "sco"
