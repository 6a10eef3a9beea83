"""`dmgen fetch` against bare scripts, on synthetic data. Each time is of a whole process, start-up included.

python benchmarks/fetching.py
"""

import json
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path

from harness import DMGEN, medians, timed

RECORDS, TEXTS, ROUNDS = 100_000, 3_000, 5
FETCHER = """
[fetchers.ships]
path = "_ships.json"
records = "results"
category = "ship"
key = "name"
"""
STRUCTURED = """
transform = { name = ":title", mass = "ToNumber(:mass_tons)", maker = ":builder", crew = ":crew", built = ":built" }
links = { maker = { category = "company", as = "builds" } }
"""
TEXT = """
transform = { name = ":title", about = ":body" }
process = { text = ["about"], keywords = { engine = ["engine", "drive"], armor = ["armor"] } }
"""
LOAD = "import json, sqlite3, sys\nrecords = json.load(open(sys.argv[1]))['results']\n"
INSERT = """
with sqlite3.connect(sys.argv[2]) as db:
    db.execute("create table ship (name text primary key, mass, maker, crew, built)")
    rows = [(r["title"], float(r["mass_tons"]), r["builder"], r["crew"], r["built"]) for r in records]
    db.executemany("insert into ship values (?, ?, ?, ?, ?)", rows)
"""
INSERT_TAGS = """
    db.execute("create table tags (category, entity, tag, content, source)")
    names = ("name", "mass", "maker", "crew", "built")
    tags = [("ship", row[0], name, str(value), "ships") for row in rows for name, value in zip(names, row)]
    tags += [("company", row[2], "builds", row[0], "ships") for row in rows]
    db.executemany("insert into tags values (?, ?, ?, ?, ?)", tags)
"""
TAG = "from textblob.en import parse\nfor record in records: parse(record['body'])"
NOUNS = ("engine", "armor", "hull", "cargo hold", "sensor array", "reactor", "cockpit", "fuel tank", "ion drive")
QUALITIES = ("powerful", "thin", "reliable", "old", "quiet", "expensive", "heavy", "experimental", "fragile")
SENTENCES = (
    "It has a {q} {n} and a {q} {n}.",
    "The {n} of the {q} {n} is not {q}, although many pilots think otherwise.",
    "Its {n} was replaced after the war, when the yard could no longer supply a {q} {n}.",
    "Crews who serve on long patrols often say that the {n} is {q} but {q}.",
)


def record(number, chance):
    return {
        "title": f"Ship {chance.getrandbits(32):x}-{number}",
        "mass_tons": str(chance.randrange(100, 90_000) / 10),
        "builder": f"Yard {chance.randrange(500)}",
        "crew": chance.randrange(1, 400),
        "built": f"{chance.randrange(1990, 2020)}-0{chance.randrange(1, 10)}-1{chance.randrange(10)}",
    }


def prose(chance):
    text = " ".join(chance.choices(SENTENCES, k=10))
    while "{" in text:
        text = text.replace("{q}", chance.choice(QUALITIES), 1).replace("{n}", chance.choice(NOUNS), 1)
    return text


def both_times(*command):
    before, wall = sum(os.times()[2:4]), timed(*command).seconds
    return {"wall": wall, "CPU": sum(os.times()[2:4]) - before}


def compare(title, records, settings, floors):
    with tempfile.TemporaryDirectory() as name:
        root, runs = Path(name), []
        (folder := root / "sources" / "Wiki").mkdir(parents=True)
        (folder / "service.toml").write_text(FETCHER + settings)
        (data := folder / "_ships.json").write_text(json.dumps({"results": records}))
        for _ in range(ROUNDS):
            for each in ("data", ".dmgen"):
                shutil.rmtree(root / each, ignore_errors=True)
            run = {"dmgen fetch": both_times(*DMGEN, "-C", root, "fetch")}
            for floor, script in floors.items():
                (root / "bare.sqlite").unlink(missing_ok=True)
                run[floor] = both_times(sys.executable, "-c", LOAD + script, data, root / "bare.sqlite")
            runs.append(run)
    for clock in ("wall", "CPU"):
        (_, own), *others = medians([{name: times[clock] for name, times in run.items()} for run in runs]).items()
        print(f"{title}, {clock} time: {own:.2f} s")
        for floor, seconds in others:
            print(f"  {own / seconds:.2f} times {floor} ({seconds:.2f} s)")


def main():
    chance = random.Random(1)
    floors = {"a bare insert of the records": INSERT, "a bare insert of the records and tags": INSERT + INSERT_TAGS}
    compare(f"{RECORDS:,} records", [record(each, chance) for each in range(RECORDS)], STRUCTURED, floors)
    texts = [{"title": f"Ship {each}", "body": prose(chance)} for each in range(TEXTS)]
    compare(f"{TEXTS:,} texts", texts, TEXT, {"the tagger alone": TAG})


if __name__ == "__main__":
    main()
