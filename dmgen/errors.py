"""Faults in a project or its data, and how they are shown to its author."""

from __future__ import annotations

import difflib
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

_EXCERPT_WIDTH = 120
_MAX_NAMES_LISTED = 12


class SourceText(NamedTuple):
    """A file that a person wrote, with its path as messages show it."""

    path: str
    text: str


class Span(NamedTuple):
    """The characters of a source from `start` up to `end`."""

    source: SourceText
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    def through(self, last: Span) -> Span:
        return Span(self.source, self.start, last.end)

    def __str__(self) -> str:
        return f"{self.source.path}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        """The first line of the span, with the place underlined."""
        offset = self.column - 1
        line = self.source.text[self.start - offset :].partition("\n")[0]
        line = "".join(character if character.isprintable() else " " for character in line[: offset + _EXCERPT_WIDTH])
        if offset > _EXCERPT_WIDTH:
            line, offset = "…" + line[offset - 40 :], 41
        marked = line[offset : offset + self.end - self.start]
        gutter = " " * len(str(self.line))
        underline = " " * display_width(line[:offset]) + "^" * max(1, display_width(marked))
        return f" {self.line} | {line}\n {gutter} | {underline}"


class DmError(Exception):
    """One fault: its cause in the user's words, its place, and a hint that names the cure."""

    def __init__(self, message: str, span: Span | None = None, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.span = span
        self.hint = hint
        self.context: list[str] = []

    def sort_key(self) -> tuple[str, int]:
        """A key that sorts faults as they stand in the files."""
        return (self.span.source.path, self.span.start) if self.span else ("", 0)

    def __str__(self) -> str:
        lines = [f"error: {self.message}"]
        if self.span:
            lines = [f"{self.span}: {lines[0]}", self.span.excerpt()]
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return "\n".join([*lines, *(f"  note: {note}" for note in self.context)])


class AccessDenied(DmError):
    """The viewer may not read a table or a program, though another viewer might."""


class DmErrors(Exception):
    """Several faults, reported at once. Each shows once, however often it was met."""

    def __init__(self, errors: Iterable[DmError]) -> None:
        self.errors = list({(error.span, error.message): error for error in errors}.values())
        super().__init__(self.errors)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.errors))


@contextmanager
def error_location(span: Span | None) -> Iterator[None]:
    """Give this place to any fault that has none of its own."""
    try:
        yield
    except DmError as error:
        error.span = error.span or span
        raise


@contextmanager
def collect_errors(errors: list[DmError]) -> Iterator[None]:
    """Add any faults to the list, and go on."""
    try:
        yield
    except DmError as error:
        errors.append(error)
    except DmErrors as several:
        errors += several.errors


def closest_name(name: str, names: Iterable[str]) -> str | None:
    """The name that `name` is most likely a misspelling of, or the end of."""
    by_folded = {candidate.casefold(): candidate for candidate in names}
    folded = name.casefold()[:200]
    matches = [each for each in by_folded if each.endswith(f".{folded}")]
    matches = matches or difflib.get_close_matches(folded, by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def suggest(name: str, names: Iterable[str], plural: str | None = None) -> str | None:
    """A hint with the nearest name or, given what the names are called, with a list of them."""
    known = list(names)
    if match := closest_name(name, known):
        return f"did you mean `{match}`?"
    if not plural or not known:
        return None
    more = f" and {len(known) - _MAX_NAMES_LISTED} more" if len(known) > _MAX_NAMES_LISTED else ""
    return f"the {plural} are {', '.join(f'`{each}`' for each in known[:_MAX_NAMES_LISTED])}{more}"


def display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(bool(unicodedata.combining(character)) for character in text)


def pluralize(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else noun.replace('query', 'querie') + 's'}"
