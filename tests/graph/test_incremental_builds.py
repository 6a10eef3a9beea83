"""After any edits, an incremental build equals a clean one, byte for byte."""

import os
import random
import shutil

import pytest
from support.seeds import seeds

VIEWS = [
    "Value(Sum(shown:amount))",
    "Value(Half(Count(shown)))",
    "Bar(Distinct(shown:item))",
    "Grid(shown |> Top(2, by = :amount))",
    '"Mean: {Mean(shown:amount)}"',
    'Line(Table("S.hits") |> Group(hour = Hour(:time), hits = Count()))',
    'Value(Count(Table("S.hits")))',
]


def sales(project, rng):
    rows = "".join(f"{rng.choice('abcd')},{rng.randrange(10)}\n" for _ in range(8))
    path = project.write("sources/S/sales.csv", "item,amount\n" + rows)
    os.utime(path, (1e9, 1e9))


def hit(project, rng):
    with (project.root / "sources/S/hits.log").open("a") as log:
        log.write(f'192.0.2.1 - - [04/Jul/2017:{rng.randrange(24):02}:00:00 +0000] "GET / HTTP/1.1" 200 5\n')


def library(project, rng):
    project.write("sites/_lib.dm", f'sales = Table("S.sales")\nfunction Half(x) = x / {rng.randrange(2, 5)}')


def program(project, rng):
    body = "\n".join(rng.sample(VIEWS, 3))
    forms = [
        f"shown = sales\n{body}",
        f"input item = Dropdown(sales:item)\nshown = Where(sales, :item in item)\n{body}",
        f'page "{{i}}" at "items/{{i}}" for i in Unique(sales:item) {{\nshown = Where(sales, :item == i)\n{body}\n}}',
    ]
    project.write(f"sites/{rng.choice(['index', 'a', 'b'])}.dm", f'import "_lib.dm"\n{rng.choice(forms)}')


def removal(project, rng):
    programs = sorted((project.root / "sites").glob("[!_]*.dm"))
    if len(programs) > 1:
        rng.choice(programs).unlink()


def settings(project, rng):
    zone, locale = rng.choice(["UTC", "Asia/Kolkata"]), rng.choice(["en-US", "de"])
    project.write("dmgen.toml", f'title = "Site"\ntimezone = "{zone}"\nlocale = "{locale}"')


def description(project, rng):
    project.write("sources/S/service.toml", f'[tables.sales]\ndescription = "Synthetic, no. {rng.randrange(9)}"')


def template(project, rng):
    footer = f"{{% block footer %}}{rng.randrange(9)}{{% endblock %}}"
    project.write("templates/base.html", '{% extends "dmgen/base.html" %}' + footer)


EDITS = [sales, hit, library, program, removal, settings, description, template]


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(2))
def test_an_incremental_build_equals_a_clean_one(project, make_project, seed):
    rng = random.Random(seed)
    for edit in (sales, hit, library, program, settings):
        edit(project, rng)
    for _ in range(10):
        project.build()
        clean = make_project()
        ignored = shutil.ignore_patterns(".dmgen", "dist")
        shutil.copytree(project.root, clean.root, ignore=ignored, dirs_exist_ok=True)
        clean.build()
        assert project.files() == clean.files()
        for edit in rng.sample(EDITS, rng.choice([1, 1, 2])):
            edit(project, rng)
