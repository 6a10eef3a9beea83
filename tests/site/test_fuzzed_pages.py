"""Any visualization of any columns, with any options, builds or gives a located error."""

import json
import re
from random import Random

import pytest
from support.seeds import seeds

PROGRAMS_A_SEED = 40
ROWS = [
    {"n": 1, "m": 1.5, "f": 1e-320, "big": 10**30, "s": "a", "d": "2017-07-04", "at": "2017-07-04T10:30:00", "b": True},
    {"n": -2, "m": 0.25, "f": 1.7e308, "big": 1, "s": "", "d": "0001-01-01", "at": "9999-12-31T23:59:59", "b": False},
    {
        "n": 0,
        "m": -3,
        "f": -1.7e308,
        "s": "<i>\n{",
        "d": "2017-08-04",
        "list": [1, None],
        "row": {"a": 1},
        "none": None,
    },
    {"s": "a", "n": 5},
]
OPENING = """t = Table("T.t") |> Derive(span = :n * 1d, months = :n * 1mo, nothing = null)
input one = Dropdown(t:s)
input many = MultiSelect(1..15)
input steps = Range(t:m)
input flag = Toggle()
"""
TABLES = ["t"] * 4 + ["Take(t, 0)", "Take(t, 1)", "Where(t, :s in one)", "Where(t, :n in many)", "Where(t, flag)"]
TABLES += ["Where(t, :m in steps)", "Where(t, :n == 5)"]
NUMBERS = [":n", ":n", ":m", ":m", ":f", ":big", ":span", ":months", ":none", ":nothing"]
COLUMNS = [*NUMBERS, ":s", ":s", ":s", ":d", ":at", ":b", ":list", ":row", "Month(:d)", "Hour(:at)", "null", "1"]
CHANNELS = [*COLUMNS, "Count()", "Sum(:m)", "Mean(:n)", "Max(:d)", "Mean(:span)", "[:n, :m]", "Sum(:n) + :m"]
FORMATS = ['"percent"', '"compact"', '"$,.2f"', '"%b %Y"', '"0.0 kg"', '"%-d %q"']
RANGES = ["0..10", "5..5", "9..1", "@2016..@2018", "[1, @2017]", "0s..2d"]
FLAGS = ["true", "false"]
AXES = {"x": CHANNELS, "y": CHANNELS}
LOOK = {
    "format": FORMATS,
    "select": ["one", "many", "steps", "flag"],
    "palette": ['"blues"', '["red"]'],
    "legend": FLAGS,
}
PLOT = LOOK | {"log": ["true"], "x_log": ["true"], "x_range": RANGES, "y_range": RANGES, "x_format": FORMATS}
SERIES = PLOT | {"color": CHANNELS, "facet": COLUMNS}
STACK = {"stack": ['"grouped"', '"percent"', '"overlaid"']}
BINS = {"bins": ["1", "1_000_000_000"]}
# The arguments that each chart mostly gets, and those that it sometimes gets.
LAYERS = {
    "Bar": (AXES, SERIES | STACK | {"horizontal": FLAGS, "labels": FLAGS, "tooltip": CHANNELS}),
    "Line": (AXES, SERIES | {"labels": FLAGS, "zero": FLAGS, "axis": ['"right"']}),
    "Area": (AXES, SERIES | STACK),
    "Scatter": (AXES, SERIES | {"size": CHANNELS, "label": COLUMNS}),
    "Histogram": ({"x": NUMBERS}, SERIES | BINS | {"step": ["0.5", "1e-300", "1e300"]}),
    "Heatmap": (AXES, PLOT | BINS | {"color": CHANNELS, "labels": FLAGS}),
    "Box": (AXES, PLOT | {"horizontal": FLAGS}),
    "Rule": ({"y": [*CHANNELS, ":n..:m", *RANGES]}, {"label": COLUMNS, "format": FORMATS}),
}
CHARTS = LAYERS | {
    "Pie": (AXES, LOOK),
    "Funnel": (AXES, LOOK),
    "Calendar": ({"x": [":d", ":at", ":none", "Month(:d)"], "y": CHANNELS}, LOOK),
    "Sankey": ({"source": COLUMNS, "target": COLUMNS, "value": CHANNELS}, LOOK),
    "Map": ({"lon": NUMBERS, "lat": NUMBERS}, LOOK | {"color": CHANNELS, "size": CHANNELS, "label": COLUMNS}),
}
CELLS = ['"bar"', '"scale"', '"change"', '"link"', '"image"']
FIELD = {"format": FORMATS, "total": ["true", *CHANNELS], "link": ['"?a={:s}"', '"https://a/{:list}"']}
NOT_THE_USERS_WORDS = re.compile(r"cannot be drawn|could not be computed|SQL|dmgen_|HUGEINT|DECIMAL|Binder|\0")


def call(random, name, first, usual, rare):
    chosen = [each for each in usual if random.random() < 0.9] + random.sample(sorted(rare), random.randint(0, 2))
    return f"{name}({', '.join([first, *(f'{each} = {random.choice((usual | rare)[each])}' for each in chosen)])})"


def chart(random, kinds):
    name = random.choice(sorted(kinds))
    return call(random, name, random.choice(TABLES), *kinds[name])


def view(random):
    table = random.choice(TABLES)
    values = [f"{random.choice(['Max', 'First', 'Sum'])}({table}, {each})" for each in random.choices(COLUMNS, k=3)]
    field = call(random, "Field", random.choice(COLUMNS), {"cell": CELLS}, FIELD)
    trends = [f"Select({table}, v = {random.choice(NUMBERS)})"]
    return random.choice(
        [
            chart(random, CHARTS),
            chart(random, CHARTS),
            f"Layer({chart(random, LAYERS)}, {chart(random, LAYERS)})",
            f"Grid({table}, {field}, totals = {random.choice(FLAGS)})",
            call(random, "Value", values[0], {}, {"compare": values, "format": FORMATS, "trend": trends}),
            f"input own = {random.choice(['Dropdown', 'MultiSelect', 'Choice', 'Range', 'DateRange'])}"
            f'(Select({table}, v = {random.choice(COLUMNS)}):v)\n"{{own}} [a](?b={{{values[0]}}})"',
            f'page "{{v}}" for v in Unique(Select(t, v = {random.choice(COLUMNS)}):v) {{ v }}',
        ]
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(3))
def test_random_views(project, seed):
    random, errors, built = Random(seed), [], 0
    project.write("sources/T/t.json", json.dumps(ROWS))
    for _ in range(PROGRAMS_A_SEED):
        written = view(random)
        used = [line for line in OPENING.splitlines() if re.search(rf"\b{line.split('=')[0].split()[-1]}\b", written)]
        project.write("sites/index.dm", "\n".join([*used, written]))
        try:
            status, _, message = project.run("build")
        except Exception as error:
            status, message = None, repr(error)
        built += status == 0
        if status != 0 and (not message.startswith("sites/index.dm:") or NOT_THE_USERS_WORDS.search(message)):
            errors.append(f"{written} -> {message.splitlines()[0]}")
    assert not errors, "\n".join(errors)
    assert built > PROGRAMS_A_SEED / 4
