"""Tells columns of people and of identifiers from those of places and things, by their names and values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache

from babel import Locale

from dmgen.project.scaffold.dashboard import vocabulary
from dmgen.project.scaffold.dashboard.wording import name_words

# An email or IP address, a long number or a token.
_IDENTIFIER = re.compile(r"\S@\S|\d+\.\d+\.\d+\.\d|(?:\d\D{0,2}){9}|^(?=.*\d)[\w:+/=-]{16,}$", re.ASCII)
_FULL_NAME = re.compile(r"[^\W\d_][\w'.-]*,?(?: [^\W\d_][\w'.-]*){1,3}")


def holds_identifiers(name: str, texts: Sequence[str]) -> bool:
    return name in vocabulary.SECRET or 2 * sum(bool(_IDENTIFIER.search(text)) for text in texts) >= len(texts)


def holds_people(name: str, texts: Sequence[str]) -> bool:
    """Return whether the column's name suggests people, or its values look like full names and not common words."""
    if holds_countries(texts):
        return False
    if name in vocabulary.PERSON:
        return True
    names = [
        text for text in filter(_FULL_NAME.fullmatch, texts) if text[0].isupper() and text.split()[-1][0].isupper()
    ]
    is_other = any(name in words for words in (vocabulary.PLACE, vocabulary.GROUP, vocabulary.THING, vocabulary.UNIT))
    if is_other or len(names) < 0.8 * len(texts):
        return False
    return 2 * sum(not _is_common_word(name_words(text).split()[0]) for text in names) >= len(names)


def holds_countries(texts: Sequence[str]) -> bool:
    return len(texts) > 1 and 2 * sum(text.casefold() in _countries() for text in texts) > len(texts)


def holds_groups(name: str, texts: Sequence[str]) -> bool:
    """Return whether each value is a place or a group, whose figures are statistics."""
    return name in vocabulary.PLACE or name in vocabulary.GROUP or holds_countries(texts)


def is_impersonal(name: str, texts: Sequence[str]) -> bool:
    """Return whether there is evidence that a column's values do not stand for people. `Anna` and `E17` might."""
    if holds_groups(name, texts) or name in vocabulary.THING or name in vocabulary.UNIT or name_words(name) == "series":
        return True
    first_words = [name_words(text).partition(" ")[0] for text in texts]
    common = (word for word in first_words if len(word) > 2 and word not in vocabulary.PERSON and _is_common_word(word))
    return len(list(common)) >= 0.8 * len(texts)


def _is_common_word(word: str) -> bool:
    from textblob.en import lexicon  # noqa: PLC0415 (slow to load, and few columns get this far)

    return bool(lexicon.get(word, "NNP") != "NNP")


@cache
def _countries() -> frozenset[str]:
    return frozenset(name.casefold() for name in Locale("en").territories.values())
