"""The F1 of the ten best tentative tags, through `dmgen fetch`, against the key phrases that indexers chose.

python benchmarks/keyphrases.py FILE

FILE has a JSON object on each line, with `name`, `title`, `abstract` and `keywords` (parted by `;`), such as the Inspec
abstracts. Phrases match if their Porter stems do. A chosen phrase that is not in the text counts as missed.
"""

import json
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import DMGEN
from nltk.stem import PorterStemmer

FETCHER = '[fetchers.papers]\npath = "_papers.json"\ncategory = "paper"\nkey = "name"\nprocess = { text = ["text"] }\n'
QUERY = 'Table("Inspec.tags") |> Where(:group == "tentative") |> Top(10, by = :score, per = :entity)'


def stems(phrases):
    return {" ".join(map(PorterStemmer().stem, phrase.lower().split())) for phrase in phrases}


def best_tags(papers):
    # A long title may run on into the abstract.
    records = [
        {"name": p["name"], "text": p["title"] + (". " if p["abstract"][:1].isupper() else " ") + p["abstract"]}
        for p in papers
    ]
    with tempfile.TemporaryDirectory() as root:
        (folder := Path(root, "sources", "Inspec")).mkdir(parents=True)
        (folder / "service.toml").write_text(FETCHER)
        (folder / "_papers.json").write_text(json.dumps(records))
        subprocess.run([*DMGEN, "-C", root, "fetch"], check=True)
        rows = json.loads(subprocess.check_output([*DMGEN, "-C", root, "query", "--format", "json", QUERY]))
    found = defaultdict(list)
    for row in rows:
        found[row["entity"]].append(row["tag"])
    return found


def f1(counts):
    return 2 * sum(hits for hits, _ in counts) / sum(both for _, both in counts)


def main():
    papers = [json.loads(line) for line in Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()]
    found, counts = best_tags(papers), []
    for paper in papers:
        chosen, given = stems(paper["keywords"].split(";")), found[paper["name"]]
        counts.append((len(chosen & stems(given)), len(chosen) + len(given)))
    chance = random.Random(1)
    resampled = sorted(f1(chance.choices(counts, k=len(counts))) for _ in range(1000))
    print(f"F1@10 on {len(papers)} abstracts: {f1(counts):.3f} (95%: {resampled[25]:.3f} to {resampled[974]:.3f})")
    print(f"the mean of each abstract's F1: {sum(f1([each]) for each in counts) / len(counts):.3f}")


if __name__ == "__main__":
    main()
