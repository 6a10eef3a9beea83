import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

pytestmark = pytest.mark.slow

PROGRAM = """games = Table("Trans.stats")
function Commonest(column, n = 10) = Distinct(column) |> Take(n)
input least = Choice([4, 0])
good = games |> Where(:score >= least)
broken = Table("Trans.missing")
check false else "never run"
print "never printed"
"""
SLOW = 't = Select(0..1_000_000, x = :value); Sql("select sum(hash(a.x * b.x)) as n from {t} a, {t} b")'


@pytest.fixture(scope="module")
def games(make_project):
    project = make_project()
    project.write("sources/Trans/stats.csv", "ship,score\nWolfen,3\nSapphire,5\nWolfen,9\n")
    project.write("sites/games.dm", PROGRAM)
    project.write("sites/_lib/common.dm", "function Doubled(x) = 2 * x\n")
    return project


def piped(project, text, *arguments):
    return subprocess.run(project.command("console", *arguments), input=text, capture_output=True, encoding="utf-8")


def test_a_pipe_gets_values_and_nothing_else(games):
    text = """Count(games)
Count(good)
best = games
  # a comment between the steps
  |> Sort(Desc(:score))

best |> Take(
  1)
function Half(x) =
  x / 2
import "_lib/common.dm"
Half(Doubled(best[0]:score)); "two values"
for ship in Unique(games:ship) {
  if ship == "Wolfen" { "the {ship}" }
  else { ship }
}
Commonest
exit
"after the end"
"""
    result = piped(games, text, "games")
    lines = ["3", "2", "ship    score", "------  -----", "Wolfen      9", "9", "two values", "Sapphire", "the Wolfen"]
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines() == [*lines, "Commonest(column, n = 10)"]


def test_a_name_can_be_defined_again_and_earlier_uses_keep_its_old_value(games):
    text = "x = 1\ny = x * 10\nx = x + 1\n[x, y]\ngames = games |> Take(1)\nCount(games)\nclear\nCount(games)"
    assert piped(games, text, "games").stdout.splitlines() == ["[2, 10]", "1", "3"]


def test_an_error_is_located_and_the_session_goes_on(games):
    text = 'x = 1\nx = Sum(games:scor)\nx\nbroken\n1 +* 2\npage "A" { }\ncheck x == 2 else "not two"\nx + 1\n(1'
    result = piped(games, text, "games")
    assert (result.returncode, result.stdout) == (1, "1\n2\n")
    places = re.findall(r"^(\S+): error", result.stderr, re.MULTILINE)
    assert places == ["<console>:1:15", "sites/games.dm:5:16", *(f"<console>:1:{column}" for column in (4, 1, 7, 1))]


def test_a_large_table_is_truncated_and_says_so(games):
    lines = piped(games, "0..5_000_000").stdout.splitlines()
    assert (len(lines), lines[-1]) == (1003, "(the first 1,000 of more than 1,000 rows)")


def test_a_chart_gives_its_rows_and_a_page(games):
    result = piped(games, "Bar(good, x = :ship, y = [Sum(:score) / Count(), Max(:score) - Min(:score)])", "games")
    assert re.split("  +", result.stdout.splitlines()[0]) == [
        "ship",
        "Sum(:score) / Count()",
        "Max(:score) - Min(:score)",
    ]
    page = Path(urlsplit(result.stderr.split()[-1]).path).read_text(encoding="utf-8")
    assert "<svg" in page
    assert "Sapphire" in page


def test_a_chart_gives_its_empty_periods_too(project):
    project.write("sources/S/t.csv", "day\n2024-01-05\n2024-03-05\n")
    result = piped(project, 'Line(Table("S.t"), x = Month(:day), y = Count())')
    assert result.stdout.split()[-6:] == ["2024-01", "1", "2024-02", "0", "2024-03", "1"]


def test_a_program_that_waits_for_each_result_gets_it(games):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(games.command("console", "games"), **pipes) as console:
        for text, expected in (("Count(games)", "3"), ("0 - 4", "-4"), ("x = -7\nx", "-7"), ("|> Abs()", "7")):
            print(text, file=console.stdin, flush=True)
            assert console.stdout.readline() == f"{expected}\n"


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_a_terminal_has_completion_history_and_ctrl_c(games, monkeypatch):
    import pexpect

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PROMPT_TOOLKIT_NO_CPR", "1")

    def started():
        command, *arguments = games.command("console", "games")
        console = pexpect.spawn(command, arguments, encoding="utf-8", timeout=60)
        console.expect("›")
        return console

    def enter(keys, expected):
        console.send(keys)
        console.expect_exact(expected)
        console.expect("›")

    with started() as console:
        console.send(f"{SLOW}\r")
        # Bracketed paste is turned off when the prompt gives the terminal back.
        console.expect_exact("\x1b[?2004l")
        console.expect(pexpect.TIMEOUT, timeout=2)
        console.sendintr()
        console.expect("Stopped")
        console.expect("›")
        console.send("1000 + Sum(games:sc\t")
        console.expect("ore")
        enter("\r)\r", "1017")
        console.sendeof()
        console.expect(pexpect.EOF)
    assert console.exitstatus == 0
    with started() as console:
        enter("\x1b[A\r", "1017")
