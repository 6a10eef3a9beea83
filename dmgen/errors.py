"""The errors that dmgen reports about a project or its data, with their locations and hints."""

from __future__ import annotations

import difflib
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

_EXCERPT_WIDTH = 120
_MAX_NAMES_LISTED = 12


class SourceText(NamedTuple):
    """The text of a file that a person wrote, with its path as error messages show it."""

    path: str
    text: str


class Span(NamedTuple):
    """A range of characters in a source file, from `start` up to but not including `end`."""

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
        """Return the span from the start of this one to the end of `last`."""
        return Span(self.source, self.start, last.end)

    def __str__(self) -> str:
        return f"{self.source.path}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        """Return the first line of the span, numbered and with the span underlined."""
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
    """An error that the user can fix: a message, its location if known, and a hint that says what to change.

    `context` holds further lines of explanation, which are printed below the hint.
    """

    def __init__(self, message: str, span: Span | None = None, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.span = span
        self.hint = hint
        self.context: list[str] = []

    def sort_key(self) -> tuple[str, int]:
        """Return a key that sorts errors by file and position."""
        return (self.span.source.path, self.span.start) if self.span else ("", 0)

    def __str__(self) -> str:
        lines = [f"error: {self.message}"]
        if self.span:
            lines = [f"{self.span}: {lines[0]}", self.span.excerpt()]
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return "\n".join([*lines, *(f"  note: {note}" for note in self.context)])


class AccessDenied(DmError):
    """The viewer has no permission to read a table or a program, though another viewer might."""


class ResultTooLarge(DmError):
    """A plan has too many states, options or rows, or needs more rows than a page may hold."""


class DmErrors(Exception):
    """Several errors that are reported together. Duplicates are dropped."""

    def __init__(self, errors: Iterable[DmError]) -> None:
        self.errors = list({(error.span, error.message): error for error in errors}.values())
        super().__init__(self.errors)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.errors))


@contextmanager
def error_location(span: Span | None) -> Iterator[None]:
    """Attach this location to any error from the block that has none yet."""
    try:
        yield
    except DmError as error:
        error.span = error.span or span
        raise


@contextmanager
def collect_errors(errors: list[DmError]) -> Iterator[None]:
    """Append any errors from the block to the list, instead of raising them."""
    try:
        yield
    except DmError as error:
        errors.append(error)
    except DmErrors as several:
        errors += several.errors


def closest_name(name: str, names: Iterable[str]) -> str | None:
    """Return the name that `name` most likely misspells, or is the last dotted part of."""
    by_folded = {candidate.casefold(): candidate for candidate in names}
    folded = name.casefold()[:200]
    matches = [each for each in by_folded if each.endswith(f".{folded}")]
    matches = matches or difflib.get_close_matches(folded, by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def suggest(name: str, names: Iterable[str], plural: str | None = None) -> str | None:
    """Return a "did you mean" hint. If no name is close and `plural` is given, the hint lists the names."""
    known = list(names)
    if match := closest_name(name, known):
        return f"did you mean `{match}`?"
    if not plural or not known:
        return None
    more = f" and {len(known) - _MAX_NAMES_LISTED} more" if len(known) > _MAX_NAMES_LISTED else ""
    return f"the {plural} are {', '.join(f'`{each}`' for each in known[:_MAX_NAMES_LISTED])}{more}"


def display_width(text: str) -> int:
    """Return the number of terminal columns that the text takes up."""
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(bool(unicodedata.combining(character)) for character in text)


def pluralize(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 page" or "2,000 queries"."""
    plural = f"{noun}s".replace("querys", "queries")
    return f"{count:,} {noun if count == 1 else plural}"
