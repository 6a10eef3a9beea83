"""The records of a JSON or JSON Lines file, with every number as it was written."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from dmgen.errors import DmError, suggest
from dmgen.formats.blocks import decoded_blocks
from dmgen.formats.request import Input, Request, quoted, toml_text

# A top-level array or a file of lines is streamed. Any other document is held whole, up to this size.
MAX_DOCUMENT_SIZE = 512 << 20

_GAP = re.compile(r"(?:[\s\x1e]+|```\w*|(?://|#)[^\n]*\n)*")
_USUAL_KEYS = ("data", "results", "items", "records", "rows", "features", "value")


class Literal(str):
    """A number's digits."""

    __slots__ = ()


_DECODER = json.JSONDecoder(parse_int=Literal, parse_float=Literal, parse_constant=Literal, strict=False)


def json_records(source: Input, request: Request) -> Iterator[tuple[int, Any]]:
    """Each record, with the line on which it starts, or 0 where it is part of a larger document."""
    text = _Text(source, request)
    if text.peek() == "[" and request.settings.format != "jsonl":
        while text.take("["):
            yield from _items(text)
        if text.peek():
            raise text.fault("more follows the end of the list")
        return
    values = _values(text)
    first, second = next(values, None), next(values, None)
    if first is None and request.settings.format != "jsonl":
        raise DmError(f"{source.shown} is empty.")
    documents = chain(filter(None, (first, second)), values)
    if request.settings.records or (second is None and request.settings.format != "jsonl"):
        yield from ((0, record) for _, document in documents for record in _rows(document, source, request))
        return
    for line, value in documents:
        is_batch = isinstance(value, list) and all(isinstance(item, dict) for item in value)
        yield from ((line, record) for record in (value if is_batch else [value]))


def _items(text: _Text) -> Iterator[tuple[int, Any]]:
    while not text.take("]"):
        yield text.value()
        if not text.take(",") and text.peek() != "]":
            raise text.fault("a comma or `]` is missing" if text.peek() else "the list is cut short")


def _values(text: _Text) -> Iterator[tuple[int, Any]]:
    while text.peek():
        yield text.value()
        text.take(",")


def _rows(document: Any, source: Input, request: Request) -> list[Any]:
    """The records that one document holds."""
    if path := request.settings.records:
        for key in [] if path == "." else path.split("."):
            keys = list(document) if isinstance(document, dict) else []
            if key not in keys:
                cause = f"{source.shown} has no `{key}`, which `records` under {request.home} names."
                raise DmError(cause, hint=suggest(key, keys, "keys"))
            document = document[key]
        return document if isinstance(document, list) else [document]
    if not isinstance(document, dict):
        return [document]
    lists = dict(_lists_of_records(document))
    usual = [name for name in lists if name.rpartition(".")[2] in _USUAL_KEYS]
    chosen = usual if len(usual) == 1 else [name for name in lists if lists[name]]
    if len(chosen) > 1:
        cure = request.cure(f"records = {toml_text(chosen[0])}")
        raise DmError(f"{source.shown} holds several lists: {', '.join(map(quoted, chosen[:8]))}.", hint=cure)
    if chosen:
        return lists[chosen[0]]
    values = list(document.values())
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if len(values) > 1 and all(isinstance(value, dict) and "key" not in value for value in values):
        return [{"key": key, **value} for key, value in document.items()]
    return [document]


def _lists_of_records(document: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, value in document.items():
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            yield prefix + key, value
        elif isinstance(value, dict) and prefix.count(".") < 2:
            yield from _lists_of_records(value, f"{prefix}{key}.")


class _Text:
    """A window on the file's text that moves on as values are taken."""

    def __init__(self, source: Input, request: Request) -> None:
        self._source = source
        self._blocks = decoded_blocks(source, request)
        self._text = ""
        self._position = 0
        self._line, self._counted = 1, 0

    def peek(self) -> str:
        while True:
            gap = _GAP.match(self._text, self._position)
            self._position = gap.end() if gap else self._position
            if self._position < len(self._text) or not self._extend():
                return self._text[self._position : self._position + 1]

    def take(self, mark: str) -> bool:
        found = self._text.startswith(mark, self._position) or self.peek() == mark
        self._position += found
        return found

    def value(self) -> tuple[int, Any]:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                cut_short = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if cut_short and self._extend():
                    continue
                self._position = min(error.pos, len(self._text.rstrip()))
                raise self.fault(error.msg.removesuffix(" at").lower()) from None
            except RecursionError:
                raise self.fault("it is nested too deeply") from None
            if end < len(self._text) - 2 or not self._extend():
                line, self._position = self._current_line(), end
                return line, value

    def fault(self, cause: str) -> DmError:
        found = self._text[self._position : self._position + 30].partition("\n")[0]
        place = f"{self._source.shown}, line {self._current_line()}"
        return DmError(f"{place} is not valid JSON: {cause}, at {quoted(found) if found else 'its end'}.")

    def _current_line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._position)
        self._counted = self._position
        return self._line

    def _extend(self) -> bool:
        """At least double what is in view, so that one huge value is not parsed over and over."""
        wanted, more = len(self._text) - self._position, []
        if wanted > MAX_DOCUMENT_SIZE:
            cause = f"{self._source.shown} has a single value of over {MAX_DOCUMENT_SIZE >> 20} MB, which is the limit."
            raise DmError(cause, hint="write it as JSON Lines, or as one top-level list")
        while wanted >= 0 and (block := next(self._blocks, None)) is not None:
            more.append(block.decode())
            wanted -= len(block)
        if more:
            self._current_line()
            self._text = "".join([self._text[self._position :], *more])
            self._position = self._counted = 0
        return bool(more)
