"""The faults of the anonymous reader's site that have not been mended, and telling the terminal of them."""

from __future__ import annotations

from collections.abc import Callable


class StandingFaults:
    def __init__(self, tell: Callable[[str], None]) -> None:
        # By program.
        self.texts: dict[str, str] = {}
        self._tell = tell
        # The programs whose fault only building the whole site showed, so that only that can clear it.
        self._found_by_whole: set[str] = set()

    def record(self, outcomes: dict[str, str], *, is_whole: bool) -> None:
        """`outcomes` has each program that a build ran, with its fault or an empty text."""
        unsettled = (name for name in self.texts if name not in outcomes or name in self._found_by_whole)
        texts = {} if is_whole else {name: self.texts[name] for name in unsettled}
        texts |= {name: text for name, text in outcomes.items() if text}
        news = {name: text for name, text in texts.items() if text != self.texts.get(name)}
        for text in dict.fromkeys(news.values()):
            self._tell(text)
        if self.texts and not texts:
            self._tell("The error is mended.")
        self._found_by_whole = (
            self._found_by_whole - news.keys() | (news.keys() if is_whole else set())
        ) & texts.keys()
        self.texts = texts
