"""How much a word tells of a text."""

from __future__ import annotations

import math
from functools import lru_cache

from textblob.en import spelling

from dmgen.fetchers.process.inflections import singular

# The counts are of about a million words of general English.
_COMMON_WORD_COUNT = 2000
# Adjectives that praise or point, and so are no part of a name.
_VAGUE_WORDS = """
    new novel different various important efficient effective powerful simple good better best main major key recent
    current existing previous proposed corresponding given called so-called considered resulting following same
    certain particular specific special typical appropriate suitable possible potential useful significant
    additional available further overall well-known few first second last latter former own present
"""
_VAGUE_ADJECTIVES = frozenset(_VAGUE_WORDS.split())


@lru_cache(maxsize=1 << 17)
def _term(word: str, letter: str) -> tuple[str, float]:
    """A word's singular, and its rarity. That goes by English at large and not by the other records, so a record's
    tags are the same however it was fetched."""
    base = singular(word) if letter == "Z" else word
    return base, max(0.1, math.log(_COMMON_WORD_COUNT / (spelling.get(base, 0) + 5)))
