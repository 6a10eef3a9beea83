"""Keywords and their context. The sentences and their right values are model-written."""

import random

import pytest

from dmgen.fetchers.process.inflections import inflections
from dmgen.fetchers.process.keywords import Tagger

TAGGER = Tagger({"engine": ["engine", "drive"], "armor": ["armor"], "hold": ["cargo hold"], "jump": ["jump drive"]}, [])
SAID = """
It has a powerful engine. | engine=powerful
Its armor is thin. | armor=thin
The engine is not fast. | engine=not fast
The engine isn’t very fast. | engine=not very fast
The engine is no longer reliable. | engine=no longer reliable
The engine is neither fast nor quiet. | engine=neither fast nor quiet
Neither the engine nor the armor is strong. | engine=not strong; armor=not strong
The engine is not only fast but also quiet. | engine=fast but quiet
None of its engines are fast. | engine=not fast
The engine is far from fast, and the armor is anything but thick. | engine=not fast; armor=not thick
The engine is by no means quiet. | engine=not quiet
The engine is far from major ports. | engine=far
Its armor is thin, so it is fast. | armor=thin
The armor is thin so the engine is so loud. | armor=thin; engine=so loud
The engine is powerful and burns hydrogen. | engine=powerful, burns hydrogen
The armor is thin and drives are loud. | armor=thin; engine=loud
THE ENGINE IS NOT FAST. | engine=not fast
It doesn't have a powerful engine. | engine=not powerful
The ship has no armor. | armor=no
It lacks armor. | armor=no
A ship without an engine is doomed. | engine=no
It is not armored. | armor=not
It is not fast but has a powerful engine. | engine=powerful
It has a powerful engine and thin armor. | engine=powerful; armor=thin
It has a powerful engine and its armor is thin. | engine=powerful; armor=thin
The armor is not thick, but the engine is powerful. | armor=not thick; engine=powerful
The engine is loud, the armor thick. | engine=loud; armor=thick
Despite its thin armor, the engine is strong. | armor=thin; engine=strong
The hull is thin and powerful engines are rare. | engine=powerful, rare
The engine and the armor are new. | engine=new; armor=new
The armor of the engine is thin. | armor=thin; engine=
The engine, which is old, is loud. | engine=old, loud
The engine was damaged. | engine=damaged
The drive burns antimatter. | engine=burns antimatter
The engine runs on hydrogen. | engine=runs on hydrogen
It mounts a rugged but slow drive. | engine=rugged but slow
The ship is fast. It has an engine. | engine=
The ship's ENGINES are weak! Its drives are loud? | engine=weak, loud
Armor: thin. Engine: powerful. | armor=thin; engine=powerful
<p>Thin <b>armor</b></p><p>Old engine</p> | armor=thin; engine=old
It has a cramped cargo hold. | hold=cramped
Its cargo holds are huge. | hold=huge
The jump drive is slow. | jump=slow
The engineer is a careful driver. |
"""


@pytest.mark.parametrize("line", SAID.strip().splitlines())
def test_context(line):
    text, _, contexts = line.partition(" |")
    wanted = dict(each.strip().split("=") for each in contexts.split(";") if each)
    assert {tag.tag: tag.content for tag in TAGGER.tags([text]) if tag.group == "known"} == wanted


@pytest.mark.parametrize(
    ("keyword", "forms", "others"),
    [
        ("engine", "engine engines engined", "engineer engineering"),
        ("drives", "drive driving drove driven", "driver"),
        ("battery", "batteries", "batter"),
        ("torpedo", "torpedoes", "torpid"),
        ("mice", "mouse", "mic"),
        ("analysis", "analyses", "analyst"),
        ("pin", "pins pinned pinning", "pined pines pine"),
        ("heavy", "heavier heaviest", "heave"),
    ],
)
def test_inflections(keyword, forms, others):
    assert inflections(keyword) >= set(forms.split())
    assert inflections(keyword).isdisjoint(others.split())


def test_other_phrases_are_tentative_and_ranked():
    text = "The plasma turret is new. Plasma turrets need a reactor. It has a sturdy hull and a powerful engine."
    tentative = [tag for tag in TAGGER.tags([text]) if tag.group == "tentative"]
    assert tentative[0][1:3] == ("plasma turret", "new, need reactor")
    assert {tag.tag: tag.content for tag in tentative[1:]} == {"sturdy hull": "sturdy", "hull": "sturdy", "reactor": ""}
    assert [tag.score for tag in tentative] == sorted((tag.score for tag in tentative), reverse=True)


def test_any_jumble_of_words_is_read():
    chance = random.Random(1)
    words = [*SAID.split(), "'", "'s", "(", ")", "-", "\n\n", "東京", "\x00", "İ", "which", "not", "and", ",", "very"]
    for _ in range(3000):
        text = " ".join(chance.choices(words, k=chance.randrange(15)))
        assert all(tag.tag and tag.score > 0 for tag in TAGGER.tags([text])), text


@pytest.mark.parametrize(
    "piece", ["very ", "big ", "big and ", "very big, ", "not ", "ship ", "ship and ", "is ", "<a ", "a-", "\n "]
)
def test_a_long_run_of_one_kind_takes_linear_time(piece):
    """A pattern that backtracks would not end."""
    tags = TAGGER.tags([f"It is {piece * 5000}. The armor is thin."])
    assert ("armor", "thin") in [tag[1:3] for tag in tags]
