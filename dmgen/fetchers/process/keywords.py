"""Free text to tags: the keywords that are listed are known, and other key phrases are tentative."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from textblob.en import spelling

from dmgen.fetchers.process.inflections import inflections, singular
from dmgen.fetchers.process.phrases import NounPhrase, SentenceAnalysis
from dmgen.fetchers.process.sentences import Sentence, sentences
from dmgen.settings.fetchers import Keywords

# MERGED: How much a word tells of a text.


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


# The nouns of a phrase, without its adjectives, are a tag as well, which ranks below the whole phrases.
_CORE_SHARE = 0.1
_LONE_WORD_SHARE = 0.5
_MAX_PHRASE_WORDS = 6


class KeywordTag(NamedTuple):
    # `known`, `tentative`, or `routed` for one mention of a category's keyword, which then has its sentence.
    group: str
    tag: str
    content: str
    score: float
    sentence: str | None = None


class _Mention(NamedTuple):
    start: int
    end: int
    tag: str
    is_routed: bool


class _TagMentions:
    """All the mentions of one tag in one record."""

    __slots__ = ("context", "name", "share", "terms")

    def __init__(self, name: str, terms: list[tuple[str, float]]) -> None:
        self.name = name
        self.terms = terms
        self.share = 0.0
        self.context: dict[str, None] = {}


class Tagger:
    def __init__(self, own: Keywords, routed: Iterable[Keywords]) -> None:
        # By the last word: the words before it, the tag, and whether a category lists it.
        self._keywords: dict[str, dict[tuple[tuple[str, ...], str, bool], None]] = {}
        for keywords, is_routed in [(own, False), *((each, True) for each in routed)]:
            for tag, keyword in ((tag, keyword) for tag, listed in keywords.items() for keyword in listed):
                *first, last = [word for each in sentences(keyword) for word in each.lower] or [""]
                for form in inflections(last):
                    self._keywords.setdefault(form, {})[tuple(first), tag, is_routed] = None
                    if first:
                        self._keywords.setdefault("-".join([*first, form]), {})[(), tag, is_routed] = None

    def tags(self, texts: Iterable[str]) -> list[KeywordTag]:
        """The known tags, and then the tentative, each by falling score."""
        counts: Counter[str] = Counter()
        known: dict[str, _TagMentions] = {}
        tentative: dict[tuple[str, ...], _TagMentions] = {}
        routed: list[tuple[str, str, Sentence]] = []
        for sentence in (each for text in texts for each in sentences(text)):
            reading, terms = SentenceAnalysis(sentence), list(map(_term, sentence.lower, sentence.letters))
            counts.update([base for base, _ in terms])
            mentions = list(self._mentions(sentence)) if not self._keywords.keys().isdisjoint(sentence.lower) else []
            for start, end, tag, is_routed in mentions:
                holder = next((each for each in reading.phrases if each.core < end <= each.end), None)
                context = (
                    reading.noun_context(holder, start, end)
                    if holder and sentence.letters[end - 1] != "J"
                    else reading.word_context(start, end)
                )
                found = known.setdefault(tag, _TagMentions(tag, []))
                found.terms, found.share = list(dict.fromkeys([*found.terms, *terms[start:end]])), 1.0
                found.context |= dict.fromkeys(context)
                routed += [(tag, ", ".join(context), sentence)] if is_routed else []
            heads = {mention.end for mention in mentions}
            for phrase in reading.phrases:
                if phrase.end not in heads:
                    self._add_phrase(phrase, sentence, reading, terms, tentative)

        def score(found: _TagMentions) -> float:
            total = sum([math.sqrt(counts[base]) * rarity for base, rarity in found.terms])
            return round(total * found.share * (1 if found.terms[1:] else _LONE_WORD_SHARE), 4)

        def ranked(group: str, found: Iterable[_TagMentions]) -> list[KeywordTag]:
            tags = [KeywordTag(group, each.name, ", ".join(each.context), score(each)) for each in found]
            return sorted(tags, key=lambda tag: -tag.score)

        passed_on = [
            KeywordTag("routed", tag, content, score(known[tag]), " ".join(each.lower)) for tag, content, each in routed
        ]
        return [*ranked("known", known.values()), *ranked("tentative", tentative.values()), *passed_on]

    def _mentions(self, sentence: Sentence) -> Iterator[_Mention]:
        """Where keywords end together, as `drive` and `jump drive` do, only the longest counts."""
        for end, word in enumerate(sentence.lower, 1):
            if listed := self._keywords.get(word):
                fitting = [
                    each
                    for each in listed
                    if tuple(sentence.lower[max(0, end - 1 - len(each[0])) : end - 1]) == each[0]
                ]
                longest = max((len(first) for first, _, _ in fitting), default=0)
                for first, tag, is_routed in fitting:
                    if len(first) == longest:
                        yield _Mention(end - 1 - longest, end, tag, is_routed)

    def _add_phrase(
        self,
        phrase: NounPhrase,
        sentence: Sentence,
        reading: SentenceAnalysis,
        terms: list[tuple[str, float]],
        tentative: dict[tuple[str, ...], _TagMentions],
    ) -> None:
        end = phrase.end
        whole = max(phrase.core, end - _MAX_PHRASE_WORDS)
        while sentence.lower[whole] in _VAGUE_ADJECTIVES and sentence.letters[whole] == "J":
            whole += 1
        nouns = max(whole, sentence.letters.rfind("J", whole, end) + 1)
        context = dict.fromkeys(reading.noun_context(phrase, nouns, end))
        for start in {whole, nouns}:
            key = tuple([base for base, _ in terms[start:end]])
            if not (found := tentative.get(key)):
                found = tentative[key] = _TagMentions(" ".join(sentence.lower[start:end]), terms[start:end])
            found.share = max(found.share, 1.0 if start == whole else _CORE_SHARE)
            found.context |= context
