"""Finds what a sentence says about each of its nouns: the adjectives before it, and the predicates of its verbs.

The regular expressions here match the part-of-speech letters that sentences.py defines.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from dmgen.fetchers.process.sentences import Sentence

# The adjectives before a noun.
_ADJECTIVES = r"(?:R*J(?:,?[AY]|,)?(?=[XR]*J)X?){0,8}"
_PHRASE = re.compile(rf"(X?R?D?X?)(C*)({_ADJECTIVES}R{{0,3}})((?:J+(?=[NZ])|[NZ])+)")
_VERBS = re.compile(r"[XR]{0,4}(?:(?:H[XR]*)*(?:B[XR]*)*B(?:[XR]*E)?|(?:H[XR]*)*[VE]|H+)(?:[XR]*G)?")
_QUALITY = r"[XR]*D?[XR]*[JERC]+(?![JNZ])"
_THING = rf"[XR]*D?C*{_ADJECTIVES}R*[JNZS]*[NZ]"
_MORE_QUALITIES = r"(?:(?:,?[AY]|,)[XR]*(?:[JR]|E(?![DO]))+(?![JNZ]))*"
_COMPLEMENT = re.compile(
    rf"{_THING}(?:(?:,?A|,){_THING}(?![JR]))*|{_QUALITY}{_MORE_QUALITIES}|[XR]*P{_THING}|O(?:{_THING}|[JR])?|X|(?<=E){_MORE_QUALITIES}"
)
_TRAILING_ADJECTIVES = re.compile(rf":?((?:[XR]*J)+{_MORE_QUALITIES})(?=[U,]|$)")
_ABSENCE = frozenset(("without", "lack", "lacks", "lacked", "lacking"))
_STOP_WORDS = frozenset(("a", "an", "the", "also"))


class NounPhrase(NamedTuple):
    """The word indexes at which the parts of a noun phrase start: "not a | two | very big and | heavy ion drive"."""

    start: int
    adjectives: int
    core: int
    end: int


class SentenceAnalysis:
    """The noun phrases of one sentence, and what its clauses say about each of them."""

    def __init__(self, sentence: Sentence) -> None:
        self.sentence = self._words, self._lower, self._letters = sentence
        self.phrases = [self._phrase(found) for found in _PHRASE.finditer(self._letters)]
        self._ending_at = {phrase.end: phrase for phrase in self.phrases}
        self._predicates: dict[NounPhrase, list[str]] = {}
        # The phrases that a negation elsewhere in the sentence applies to.
        self._negated: set[NounPhrase] = set()
        self._read_clauses()

    def noun_context(self, phrase: NounPhrase, start: int, end: int) -> list[str]:
        """Return what the sentence says about the words from `start` to `end` of a phrase, negated where needed."""
        before = self._text(phrase.adjectives, start)
        after, predicates = self._text(end, phrase.end), self._predicates.get(phrase, [])
        pieces = [piece for piece in (before, after, self._trailing_description(phrase), *predicates) if piece]
        if not self._is_negated(phrase):
            return pieces
        if predicates:
            return [*pieces[: -len(predicates)], *(f"not {piece}" for piece in predicates)]
        return [f"not {piece}" for piece in pieces] or ["no"]

    def word_context(self, start: int, end: int) -> list[str]:
        """Return the context of a verb or an adjective: its adverbs and its object."""
        first = start
        while start and self._letters[start - 1] in "XR":
            start -= 1
        found = _COMPLEMENT.match(self._letters, end) if self._letters[end - 1] in "VEG" else None
        pieces = (self._text(start, first), self._text(end, found.end()) if found else "")
        return [joined] if (joined := " ".join(filter(None, pieces))) else []

    def _phrase(self, found: re.Match[str]) -> NounPhrase:
        start, adjectives, core = found.start(), found.start(2), found.start(4)
        # In "is thin and strong beams hold it", only the last adjective is the noun's.
        if not found[1] and self._letters[:start].rstrip("XR").endswith("B") and (cut := found[3].rfind("A")) >= 0:
            start = adjectives = found.start(3) + cut + 1
        while core > adjectives and self._letters[core - 1] == "J":
            core -= 1
        return NounPhrase(start, adjectives, core, found.end())

    def _read_clauses(self) -> None:
        letters, clauses = self._letters, []
        subjects: list[NounPhrase] = []
        was_relative, last_end = False, 0
        for verbs in _VERBS.finditer(letters):
            start = verbs.start()
            # "to reduce noise" has no subject.
            if start and letters[start - 1] == "P":
                continue
            is_relative = letters[start - 1 : start] == "W"
            found = self._subjects(start - 1 - letters.endswith(",W", 0, start), None) if is_relative else None
            if found is None and start and letters[start - 1] not in ",AY":
                found = self._subjects(start, last_end)
                # "The engine that drives the fan is loud."
                if was_relative and not re.search("[,AYU]", letters[last_end:start]):
                    found = None
            subjects = subjects if found is None else found
            clauses.append((verbs, subjects, found[-1].start if found and not is_relative else start))
            was_relative, last_end = is_relative or (verbs[0] == "E" and letters[verbs.end() :][:1] == "P"), verbs.end()
        for index, (verbs, subjects, _) in enumerate(clauses):
            self._predicate(verbs, subjects, clauses[index + 1][2] if index + 1 < len(clauses) else len(letters))

    def _subjects(self, end: int, last_verb: int | None) -> list[NounPhrase]:
        """Return the subjects of a verb, the last one first. In "the armor of the ship is thin", it is the armor."""
        letters, found = self._letters, list[NounPhrase]()
        if end and letters[end - 1] == "U" and (bracket := letters.rfind(":", 0, end)) > 0:
            end = bracket
        while phrase := self._ending_at.get(end):
            before = letters[phrase.start - 1] if phrase.start else ""
            if last_verb is not None and before == "P" and phrase.start - 1 in self._ending_at and not found:
                end = phrase.start - 1
                continue
            if found and (before == "P" or (last_verb and not re.search("[UY]", letters[last_verb : phrase.start]))):
                break
            found.append(phrase)
            if last_verb is None or before not in ("A", ","):
                break
            end = phrase.start - 1 - letters.endswith(",A", 0, phrase.start)
        if len(found) > 1 and "X" in letters[found[-1].start : found[-1].adjectives]:
            self._negated.update(found)
        return found

    def _predicate(self, verbs: re.Match[str], subjects: list[NounPhrase], limit: int) -> None:
        found = _COMPLEMENT.match(self._letters, verbs.end(), max(limit, verbs.end()))
        end = found.end() if found else verbs.end()
        negates = "X" in self._letters[verbs.start() : verbs.end() + 1] or self._lower[verbs.end() - 1] in _ABSENCE
        for phrase in self.phrases if found and negates else ():
            has_determiner = "D" in self._letters[phrase.start : phrase.adjectives]
            is_definite = has_determiner and self._lower[phrase.adjectives - 1] not in ("a", "an", "any")
            if verbs.end() <= phrase.start < end and not is_definite:
                self._negated.add(phrase)
        if subjects:
            is_copula = "B" in verbs[0]
            indexes = (each for each in range(verbs.start(), end) if not (is_copula and self._letters[each] in "BH"))
            predicate = _join_words([self._words[each] for each in indexes if self._lower[each] not in _STOP_WORDS])
            for subject in subjects if predicate else ():
                self._predicates.setdefault(subject, []).append(predicate)

    def _trailing_description(self, phrase: NounPhrase) -> str:
        """Return a description that follows a phrase, as in "armor: thin" and "an engine with high thrust"."""
        end, letters = phrase.end, self._letters
        if end >= len(letters):
            return ""
        if found := _TRAILING_ADJECTIVES.match(letters, end):
            return self._text(*found.span(1))
        if self._lower[end] == "with" or (self._lower[end] == "of" and not letters.startswith("D", end + 1)):
            return next((self._text(end, each.end) for each in self.phrases if each.start == end + 1), "")
        return ""

    def _is_negated(self, phrase: NounPhrase) -> bool:
        follows_absence = phrase.start > 0 and self._lower[phrase.start - 1] in _ABSENCE
        has_negation = "X" in self._letters[phrase.start : phrase.adjectives]
        return has_negation or follows_absence or phrase in self._negated

    def _text(self, start: int, end: int) -> str:
        if start >= end:
            return ""
        words = [self._lower[0], *self._words[1:end]] if start == 0 else self._words[start:end]
        return _join_words([word for word in words if word not in _STOP_WORDS])


def _join_words(words: list[str]) -> str:
    return " ".join(words).replace(" ,", ",").replace(" ʼs", "'s").strip(", ")
