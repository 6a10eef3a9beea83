"""Extracts tags from free text. Listed keywords give `known` tags, and other key phrases give `tentative` ones."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from textblob.en import spelling

from dmgen.fetchers.process.inflections import inflections, singular
from dmgen.fetchers.process.phrases import NounPhrase, SentenceAnalysis
from dmgen.fetchers.process.sentences import Sentence, sentences
from dmgen.settings.fetchers import Keywords

# A phrase's nouns without its adjectives are a tag too, which ranks below the whole phrase.
_CORE_WEIGHT = 0.1
_SINGLE_WORD_WEIGHT = 0.5
_MAX_PHRASE_WORDS = 6
# A word that occurs this often in textblob's million words of general English has the lowest rarity.
_COMMON_WORD_COUNT = 2000
# Adjectives that only praise or refer, and so are not a part of a name.
_VAGUE_WORDS = """
    new novel different various important efficient effective powerful simple good better best main major key recent
    current existing previous proposed corresponding given called so-called considered resulting following same
    certain particular specific special typical appropriate suitable possible potential useful significant
    additional available further overall well-known few first second last latter former own present
"""
_VAGUE_ADJECTIVES = frozenset(_VAGUE_WORDS.split())
# A word's singular, and its rarity.
_Term = tuple[str, float]


class KeywordTag(NamedTuple):
    # `known`, `tentative`, or `routed` for one mention of a category's keyword. Only the last has a `sentence`.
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


@dataclass(slots=True)
class _TagMentions:
    """All the mentions of one tag in one record."""

    name: str
    terms: list[_Term]
    weight: float = 0.0
    # What the sentences say about it, as an ordered set.
    context: dict[str, None] = field(default_factory=dict)


class Tagger:
    """Tags texts with a fetcher's keywords, and with those of the categories, whose mentions are routed later."""

    def __init__(self, fetcher_keywords: Keywords, routed: Iterable[Keywords]) -> None:
        # By each form of a keyword's last word: the words before it, the tag, and whether a category lists it.
        self._keywords: dict[str, dict[tuple[tuple[str, ...], str, bool], None]] = {}
        for keywords, is_routed in [(fetcher_keywords, False), *((each, True) for each in routed)]:
            for tag, keyword in ((tag, keyword) for tag, listed in keywords.items() for keyword in listed):
                *first, last = [word for each in sentences(keyword) for word in each.lower] or [""]
                for form in inflections(last):
                    self._keywords.setdefault(form, {})[tuple(first), tag, is_routed] = None
                    if first:
                        self._keywords.setdefault("-".join([*first, form]), {})[(), tag, is_routed] = None

    def tags(self, texts: Iterable[str]) -> list[KeywordTag]:
        """Return the known tags and then the tentative ones, each by descending score, and last the routed mentions."""
        counts: Counter[str] = Counter()
        known: dict[str, _TagMentions] = {}
        tentative: dict[tuple[str, ...], _TagMentions] = {}
        routed: list[tuple[str, str, str]] = []
        for sentence in (each for text in texts for each in sentences(text)):
            analysis, terms = SentenceAnalysis(sentence), list(map(_term, sentence.lower, sentence.letters))
            counts.update([base for base, _ in terms])
            mentions = list(self._mentions(sentence)) if not self._keywords.keys().isdisjoint(sentence.lower) else []
            for start, end, tag, is_routed in mentions:
                enclosing = next((each for each in analysis.phrases if each.core < end <= each.end), None)
                if enclosing and sentence.letters[end - 1] != "J":
                    context = analysis.noun_context(enclosing, start, end)
                else:
                    context = analysis.word_context(start, end)
                found = known.setdefault(tag, _TagMentions(tag, []))
                found.terms, found.weight = list(dict.fromkeys([*found.terms, *terms[start:end]])), 1.0
                found.context |= dict.fromkeys(context)
                routed += [(tag, ", ".join(context), " ".join(sentence.lower))] if is_routed else []
            heads = {mention.end for mention in mentions}
            for phrase in analysis.phrases:
                if phrase.end not in heads:
                    _add_phrase(phrase, analysis, terms, tentative)

        def score(found: _TagMentions) -> float:
            total = sum([math.sqrt(counts[base]) * rarity for base, rarity in found.terms])
            return round(total * found.weight * (1 if found.terms[1:] else _SINGLE_WORD_WEIGHT), 4)

        def ranked(group: str, found: Iterable[_TagMentions]) -> list[KeywordTag]:
            tags = [KeywordTag(group, each.name, ", ".join(each.context), score(each)) for each in found]
            return sorted(tags, key=lambda tag: -tag.score)

        tags = ranked("known", known.values()) + ranked("tentative", tentative.values())
        return tags + [KeywordTag("routed", tag, content, score(known[tag]), words) for tag, content, words in routed]

    def _mentions(self, sentence: Sentence) -> Iterator[_Mention]:
        """Find the keywords. Of those that end at one word, such as `drive` and `jump drive`, the longest counts."""
        words = sentence.lower
        for end, word in enumerate(words, 1):
            if listed := self._keywords.get(word):
                matches = [each for each in listed if tuple(words[max(0, end - 1 - len(each[0])) : end - 1]) == each[0]]
                longest = max((len(first) for first, _, _ in matches), default=0)
                for first, tag, is_routed in matches:
                    if len(first) == longest:
                        yield _Mention(end - 1 - longest, end, tag, is_routed)


def _add_phrase(
    phrase: NounPhrase, analysis: SentenceAnalysis, terms: list[_Term], tentative: dict[tuple[str, ...], _TagMentions]
) -> None:
    """Count a noun phrase as a tentative tag, both whole and without its adjectives."""
    sentence, end = analysis.sentence, phrase.end
    whole = max(phrase.core, end - _MAX_PHRASE_WORDS)
    while sentence.lower[whole] in _VAGUE_ADJECTIVES and sentence.letters[whole] == "J":
        whole += 1
    nouns = max(whole, sentence.letters.rfind("J", whole, end) + 1)
    context = dict.fromkeys(analysis.noun_context(phrase, nouns, end))
    for start in {whole, nouns}:
        key = tuple([base for base, _ in terms[start:end]])
        if not (found := tentative.get(key)):
            found = tentative[key] = _TagMentions(" ".join(sentence.lower[start:end]), terms[start:end])
        found.weight = max(found.weight, 1.0 if start == whole else _CORE_WEIGHT)
        found.context |= context


@lru_cache(maxsize=1 << 17)
def _term(word: str, letter: str) -> _Term:
    """Return a word's singular and its rarity in general English, so that a record's tags depend on no other record."""
    base = singular(word) if letter == "Z" else word
    return base, max(0.1, math.log(_COMMON_WORD_COUNT / (spelling.get(base, 0) + 5)))
