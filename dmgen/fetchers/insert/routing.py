"""Routes a keyword mention in one entity's text to the entities of the categories that list that keyword."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from dmgen.settings.fetchers import Category

# A category and a key.
EntityId = tuple[str, str]
_Link = tuple[EntityId, EntityId]
_WORD = re.compile(r"[^\W_]+")


class KeywordMention(NamedTuple):
    """One mention of a keyword in an entity's text."""

    entity: EntityId
    tag: str
    sentence: str


class KeywordRouter:
    """Finds the entities that a mention is about, from the names in its sentence and the links between entities."""

    def __init__(self, categories: Mapping[str, Category], links: Iterable[_Link], entities: set[EntityId]) -> None:
        self._categories = categories
        self._linked_from: dict[EntityId, list[EntityId]] = defaultdict(list)
        for start, end in links:
            self._linked_from[end].append(start)
        self._members: dict[str, list[EntityId]] = defaultdict(list)
        # The entities by the words of their key, grouped by the first word.
        self._names: dict[str, dict[tuple[str, ...], list[EntityId]]] = defaultdict(dict)
        for entity in (each for each in entities if each[0] in categories):
            self._members[entity[0]].append(entity)
            # A number in a sentence is seldom the name of anything.
            if (words := _WORD.findall(entity[1].lower())) and not "".join(words).isdigit():
                self._names[words[0]].setdefault(tuple(words), []).append(entity)
        self._lengths = sorted({len(words) for names in self._names.values() for words in names}, reverse=True)
        self._nearest: dict[str, dict[EntityId, frozenset[EntityId]]] = {}

    def targets(self, mention: KeywordMention) -> list[EntityId]:
        """Return the entities that gain the mention's tag. There are none if its own category lists the keyword.

        Each category that lists the keyword contributes the entities that the sentence names, or else the nearest that
        the mentioning entity links to, or else those that link directly to it.
        """
        categories = [name for name, each in self._categories.items() if mention.tag in each.keywords]
        if mention.entity[0] in categories:
            return []
        named, found = set(self._entities_named_in(mention.sentence)), set[EntityId]()
        for category in categories:
            found |= (
                {each for each in named if each[0] == category}
                or self._nearest_in(category).get(mention.entity)
                or {each for each in self._linked_from.get(mention.entity, ()) if each[0] == category}
            )
        return sorted(found)

    def _entities_named_in(self, sentence: str) -> Iterator[EntityId]:
        words = _WORD.findall(sentence)
        for start, word in enumerate(words):
            if names := self._names.get(word):
                yield from next(filter(None, (names.get(tuple(words[start : start + n])) for n in self._lengths)), ())

    def _nearest_in(self, category: str) -> dict[EntityId, frozenset[EntityId]]:
        """Map each entity to the nearest members of a category, by a breadth-first search back from the members."""
        if category not in self._nearest:
            reached = self._nearest[category] = {each: frozenset([each]) for each in self._members[category]}
            frontier = dict(reached)
            while frontier:
                step: dict[EntityId, list[frozenset[EntityId]]] = defaultdict(list)
                for entity, ends in frontier.items():
                    for start in self._linked_from.get(entity, ()):
                        if start not in reached:
                            step[start].append(ends)
                frontier = {start: ends[0].union(*ends[1:]) if ends[1:] else ends[0] for start, ends in step.items()}
                reached |= frontier
        return self._nearest[category]
