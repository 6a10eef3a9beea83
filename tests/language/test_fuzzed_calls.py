"""The manual's examples, with odd arguments or odd characters, end in a result or a located error."""

import re
import shutil
from random import Random

import pytest
from support.paths import REPOSITORY
from support.seeds import seeds

from dmgen.library.registry import BUILTINS

PROGRAMS_A_SEED = 100
OPENING = """games = Table("Trans.stats") |> Take(6)
input pick = Dropdown(games:genome); input size = Choice([1, 2]); input days = DateRange(games:played, step = "year")
"""
ODD = ["null", "[]", "[[]]", "0", "-1", "1e308", "9" * 38, '""', '"%"', "@9999", "@0001", "9999y", "0d", "true", "1..3"]
ODD += ["games", "Take(games, 0)", "games[0]", "games:score", "games:played", "[games, games]", '"{games}"', "Sum"]
ODD += [
    ":score",
    ":ship",
    ":played",
    "[:ship, :score]",
    "Desc(:score)",
    "Count()",
    "Rank()",
    "[null]",
    ":level..:score",
]
ODD += [
    "pick",
    "size",
    "days",
    "Where(games, :genome in pick)",
    "Value(1)",
    "Field(:score)",
    "@2016..@2017",
    "null..null",
]
CHARACTERS = [*'"{}()[]:;,=|>.#@$\\\n\r\t -é٣\u2028', '"""', 'r"', "else", " for ", " in ", "trigger ", "page ", "if "]
STATEMENTS = [
    'program "A"\nfunction F(a, b = 2) { if a > b { "x {a}" } else { for i in 0..b { print i } } }\nF(1)',
    'page "{x}" at "p/{x}" for x in [1, 2] {\n  Row { check x > 0 else "low {x}" }\n}',
    'trigger "T" on new games by :played { Notify("ops", "a", $New) }\ntrigger "U" every "0 8 * * mon" { print 1 }',
]
# An argument that holds no call.
ARGUMENT = re.compile(r'(?:(?<=\()|(?<=, )|(?<== ))(?:"[^"]*"|\[[^\]]*\]|[^,()="])+(?=[,)])|^games')
INTERNAL_WORDS = re.compile(r"could not be computed|dmgen_|HUGEINT|DECIMAL|VARCHAR|Binder|\0")


def with_odd_arguments(random, function):
    text = function.example
    if (names := re.findall(r"(\w+) =", function.signature)) and random.random() < 0.4:
        before, _, after = text.rpartition(")")
        text = f"{before}, {random.choice(names)} = {random.choice(ODD)}){after}"
    elif places := [found.span() for found in ARGUMENT.finditer(text)]:
        for start, end in sorted(random.sample(places, min(len(places), random.randint(1, 2))), reverse=True):
            text = text[:start] + random.choice(ODD) + text[end:]
    return text


def with_odd_characters(random, text):
    for _ in range(random.randint(1, 3)):
        start = random.randrange(len(text) + 1)
        text = text[:start] + random.choice(["", *CHARACTERS]) + text[start + random.choice([0, 1, 1, 6]) :]
    return text


def program(random):
    function = random.choice(
        [each for each in BUILTINS.values() if each.group != "Visualizations" or random.random() < 0.5]
    )
    if random.random() < 0.25:
        return with_odd_characters(random, random.choice([function.example, *STATEMENTS]))
    return with_odd_arguments(random, function)


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(2))
def test_odd_calls(project, seed):
    random, failures = Random(seed), []
    shutil.copytree(REPOSITORY / "sources" / "Trans", project.root / "sources" / "Trans")
    for _ in range(PROGRAMS_A_SEED):
        text = program(random)
        try:
            status, _, message = project.run("query", "--", OPENING + text)
        except Exception as error:
            status, message = None, repr(error)
        is_located = message.startswith(("<query>:", "error: There is no value"))
        if status != 0 and (not is_located or INTERNAL_WORDS.search(message)):
            failures.append(f"{text} -> {message.splitlines()[0]}")
    assert not failures, "\n".join(failures)
