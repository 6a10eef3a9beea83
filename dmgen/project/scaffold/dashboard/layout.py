"""Writes calls, lists and rows of blocks as source lines of a readable width."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from dmgen.language.syntax.quoting import text_literal

# Pages and rows indent their content, so the file's lines are a little longer.
_WIDTH = 112
# A list starts in the middle of a line.
_LIST_WIDTH = 76


def call(function: str, *arguments: str, **named: str | None) -> str:
    """Return a call. A named argument that is None is left out."""
    parts = [*arguments, *(f"{name} = {value}" for name, value in named.items() if value is not None)]
    return _wrapped(f"{function}(", parts, ")", _WIDTH)


def list_of(items: Iterable[str]) -> str:
    return _wrapped("[", list(items), "]", _LIST_WIDTH)


def text(value: str | None) -> str | None:
    return None if value is None else text_literal(value)


def literal(value: object) -> str:
    """Return a text, a whole number, a boolean or null as source text."""
    return "null" if value is None else text_literal(value) if isinstance(value, str) else str(value).lower()


def _wrapped(opening: str, parts: Sequence[str], closing: str, width: int) -> str:
    source = opening
    for position, part in enumerate(parts):
        fits = len(source.rpartition("\n")[2]) + len(part.partition("\n")[0]) + 3 <= width
        source += ("" if not position else ", " if fits else ",\n  ") + part
    return source + closing


def indented(blocks: Iterable[str]) -> list[str]:
    return [f"  {line}".rstrip() for block in blocks for line in block.split("\n")]


def row(blocks: Sequence[str]) -> list[str]:
    return ["Row {", *indented(blocks), "}"] if len(blocks) > 1 else list(blocks)


def chart_rows(charts: Sequence[str]) -> Iterator[str]:
    """Lay out two charts to a row. With an odd number, the first chart has a row to itself."""
    odd = len(charts) % 2
    yield from charts[:odd]
    for first in range(odd, len(charts), 2):
        yield from row(charts[first : first + 2])
