"""Valid programs, mutated, end in a result or a located error."""

import re
from random import Random

import pytest
from language.test_corpus import TABLES, cases
from support.seeds import seeds

from dmgen.library.registry import BUILTINS

CASES_PER_SEED = 125
PAGES = [
    'input s = Dropdown(t:shop)\npage "A" {\n  Row { Value(Count(Where(t, :shop in s))) }\n  "a {1}"\n}\n1',
    "function Tile(x, n = 2) {\n  if Count(x) > n { print 1 } else { for i in 0..n { print i } }\n}\nTile(t)\n2",
    'program "A"\ncheck Count(t) > 1 else "few"\npage "{x}" at "p/{x}" for x in Unique(t:id) { x }\n3',
]
PROGRAMS = [case.values[0] for case in cases() if case.values[1] == ">" and "Sql" not in case.values[0]] + PAGES * 10
TOKEN = re.compile(r'"[^"{}\n]*"|:\w+|@[\w:-]+|\w+(?:\.\d+)?|\|>|\.\.|[=!<>]=|\?\?|\s+|.')
ODD = [
    "null",
    "[]",
    "0",
    "-1",
    "1e308",
    "0.000000000000000000001",
    "9" * 38,
    '""',
    "@9999",
    "@0001",
    "9999y",
    "t",
    "\n",
]
OPERANDS = [
    ":id",
    ":price",
    ":note",
    ":day",
    ":at",
    ":none",
    ":user",
    ":user:tags",
    "(:id / 3)",
    "(:id > 2)",
    "Year(:at)",
]
OPERANDS += [
    "(:at - :day)",
    "(:id * 1mo)",
    "[:id, 1.5]",
    "[:day]",
    "t:id",
    '"month"',
    '"a("',
    "2",
    "0.5",
    "7d",
    *ODD[:-2],
]
GROUPS = ("Aggregates", "Windows", "Dates", "Choosing", "Numbers", "Text", "Conversions")
FUNCTIONS = [name for name, function in BUILTINS.items() if function.group in GROUPS]
INTERNAL_WORDS = re.compile(r"could not be computed|SQL|dmgen_|HUGEINT|DECIMAL|VARCHAR|Binder|\\x00|\0|[A-Z]+_[A-Z]+")


def kind(token):
    return token[0].isupper(), token[0] == ":" or token[0].isdigit() or token[0] in '"@', token[0].islower()


def mutated(random, words):
    tokens = TOKEN.findall(random.choice(PROGRAMS))
    for _ in range(random.choice([1, 1, 2, 3])):
        place = random.choice([place for place, token in enumerate(tokens) if token.strip()] or [0])
        if random.random() < 0.2 or not tokens:
            tokens[place : place + random.randint(0, 3)] = random.sample(words, random.randint(0, 2))
            continue
        # A word of the same kind gets past the parser.
        place = random.choice([place for place, token in enumerate(tokens) if any(kind(token))] or [place])
        alike = [word for word in words if kind(word) == kind(tokens[place])]
        tokens[place] = random.choice(ODD if random.random() < 0.3 and not tokens[place][0].isupper() else alike)
    return "".join(tokens)


def misapplied(random):
    """A function or an operator on values of any type, whether or not it takes them."""
    a, b, c = random.choices(OPERANDS, k=3)
    further = random.choice(["", "", f", {b}", f", {b}", f", {b}, {c}", f", per = {b}", f", order = {b}"])
    call = f"{random.choice(FUNCTIONS)}({a}{further})"
    operator = random.choice(["+", "-", "*", "/", "%", "==", "<", "in", "??"])
    value = random.choice([call, call, f"{a} {operator} {b}", f"ToText({a} {operator} {b})", f"{a} in {b}..{c}"])
    step = random.choice(["Select(x = {})"] * 3 + ["Group(x = {})", "Sort({})", "Join(wide, on = {}) |> Count()"])
    return f'wide = Join(t, odd, kind = "cross") |> Derive(none = null)\nwide |> {step.format(value)}'


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(4))
def test_mutated_programs(corpus, seed):
    random, failures = Random(seed), []
    words = sorted({token for program in PROGRAMS for token in TOKEN.findall(program)})
    for _ in range(CASES_PER_SEED):
        program = misapplied(random) if seed % 2 else mutated(random, words)
        try:
            status, _, message = corpus.run("query", "--format", "json", "--", TABLES + program)
        except Exception as error:
            status, message = None, repr(error)
        is_located = message.startswith(("<query>:", "error: There is no value"))
        if status != 0 and (not is_located or INTERNAL_WORDS.search(message)):
            failures.append(f"{program} -> {message.splitlines()[0]}")
    assert not failures, "\n".join(failures)
