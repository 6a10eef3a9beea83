"""Tells columns of people and of identifiers from those of places and things, by their names and values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache

from babel import Locale

from dmgen.project.scaffold.dashboard import vocabulary
from dmgen.project.scaffold.dashboard.wording import name_words

# An email or IP address, a long number, a token, or a password of mixed letters and digits.
_IDENTIFIER = re.compile(
    r"\S@\S|\d+\.\d+\.\d+\.\d|(?:\d\D{0,2}){9}|^(?=.*\d)[\w:+/=-]{16,}$|^(?=.*\d)(?=.*[a-z])(?=.*[A-Z])\S{8,}$",
    re.ASCII,
)
_US_STATES = re.compile(
    "alabama|alaska|arizona|arkansas|california|colorado|connecticut|delaware|florida|georgia|hawaii|idaho|illinois"
    "|indiana|iowa|kansas|kentucky|louisiana|maine|maryland|massachusetts|michigan|minnesota|mississippi|missouri"
    "|montana|nebraska|nevada|new (?:hampshire|jersey|mexico|york)|(?:north|south) (?:carolina|dakota)|ohio|oklahoma"
    "|oregon|pennsylvania|rhode island|tennessee|texas|utah|vermont|(?:west )?virginia|washington|wisconsin|wyoming",
    re.IGNORECASE,
)
_US_STATE_CODES = re.compile(
    "a[klrz]|c[aot]|d[ce]|fl|ga|hi|i[adln]|k[sy]|la|m[adeinost]|n[cdehjmvy]|o[hkr]|p[ar]|ri|s[cd]|t[nx]|ut|v[at]|w[aivy]",
    re.IGNORECASE,
)
_FULL_NAME = re.compile(r"[^\W\d_][\w'.-]*,?(?: [^\W\d_][\w'.-]*){1,3}")


def holds_identifiers(name: str, texts: Sequence[str]) -> bool:
    return name in vocabulary.SECRET or 2 * sum(bool(_IDENTIFIER.search(text)) for text in texts) >= len(texts)


def holds_people(name: str, texts: Sequence[str]) -> bool:
    """Return whether the column's name suggests people, or its values look like full names and not common words."""
    if name in vocabulary.PERSON:
        # A `name` may be a country's, but an `employee` called Georgia is no place.
        return not (name_words(name) == "name" and holds_places(texts))
    kinds = (vocabulary.PLACE, vocabulary.GROUP, vocabulary.THING, vocabulary.UNIT)
    return not holds_places(texts) and not any(words.ends(name) for words in kinds) and _are_full_names(texts)


def holds_countries(texts: Sequence[str]) -> bool:
    return len(texts) > 1 and 2 * sum(text.casefold() in _countries() for text in texts) > len(texts)


def holds_places(texts: Sequence[str]) -> bool:
    """Return whether most values are the names of countries, of regions of the world or of US states."""
    states = sum(bool(_US_STATES.fullmatch(text)) for text in texts)
    return holds_countries(texts) or (len(texts) > 1 and 2 * states > len(texts))


def lists_places(name: str, texts: Sequence[str]) -> bool:
    """Return whether a column holds places by name or, under a heading such as `state`, US states by their codes."""
    codes = sum(bool(_US_STATE_CODES.fullmatch(text)) for text in texts)
    return holds_places(texts) or ("state" in name_words(name).split() and len(texts) > 2 and codes >= 0.8 * len(texts))


def holds_groups(name: str, texts: Sequence[str]) -> bool:
    """Return whether each value is a place or a group."""
    return vocabulary.PLACE.ends(name) or vocabulary.GROUP.ends(name) or holds_places(texts)


def is_impersonal(name: str, texts: Sequence[str]) -> bool:
    """Return whether there is evidence that no value stands for a person, a home or a client.

    Ordinary words are no evidence, since `Mark` and `Rose` are among them.
    """
    if lists_places(name, texts) or vocabulary.names_measures(texts):
        return True
    return vocabulary.names_series(name) and not _are_full_names(texts)


def _are_full_names(texts: Sequence[str]) -> bool:
    """Return whether the values look like `Mark Novak`, and not like `First Class`."""
    names = [
        text for text in filter(_FULL_NAME.fullmatch, texts) if text[0].isupper() and text.split()[-1][0].isupper()
    ]
    if len(names) < 0.8 * len(texts):
        return False
    return 2 * sum(not all(map(_is_common_word, name_words(text).split())) for text in names) >= len(names)


def _is_common_word(word: str) -> bool:
    from textblob.en import lexicon  # noqa: PLC0415 (slow to load, and few columns get this far)

    return bool(lexicon.get(word, "NNP") != "NNP")


@cache
def _countries() -> frozenset[str]:
    return frozenset(name.casefold() for name in Locale("en").territories.values())
