"""The records of a JSON or JSON Lines file."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from dmgen.errors import DmError, suggest
from dmgen.formats.blocks import decoded_blocks
from dmgen.formats.request import InputFile, ReadRequest, quote_value, toml_string

# MERGED: JSON text, a value at a time, with every number as it was written.


# A top-level array or a file of lines is streamed. Any other document is held whole, up to this size.
MAX_DOCUMENT_SIZE = 512 << 20

_MIN_RUN_SIZE = 1 << 16
_NEXT_RECORD = re.compile(r'\s*,?\s*(\{)\s*"[^"]*"')
_GAP = re.compile(r"(?:[\s\x1e]+|```\w*|(?://|#)[^\n]*\n)*")


class RecordRun(NamedTuple):
    """What looks like many whole records, with no commas between them. Only parsing it can tell."""

    text: str
    line: int
    end: int


class NumberLiteral(str):
    """A number's digits."""

    __slots__ = ()


_DECODER = json.JSONDecoder(
    parse_int=NumberLiteral, parse_float=NumberLiteral, parse_constant=NumberLiteral, strict=False
)


class JsonStream:
    """A window on the file's text that moves on as values are taken."""

    def __init__(self, source: InputFile, request: ReadRequest) -> None:
        self._source = source
        self._blocks = decoded_blocks(source, request)
        self._text = ""
        self._position = 0
        self._line, self._lines_counted_to = 1, 0
        self._offered_up_to = 0
        # "list" or "lines", where records follow one another in the text.
        self.within: str | None = None

    def next_run(self, most: int) -> RecordRun | None:
        """After a record, about `most` at most of those that follow it. A run that is not skipped is offered once."""
        if self.within and len(self._text) - self._position < _MIN_RUN_SIZE:
            self._read_more()
        found = _NEXT_RECORD.match(self._text, self._position)
        if not self.within or not found or self._position < self._offered_up_to:
            return None
        # The last record that starts as the next one does may be cut off, so the run ends before it.
        start, mark = found.start(1), found[0] if self.within == "list" else "\n"
        share = most / max(most, self._text.count(mark, start))
        end = self._text.rfind(mark, start, start + int(share * (len(self._text) - start)))
        if end <= start:
            return None
        self._offered_up_to = end
        line = self._current_line() + self._text.count("\n", self._position, start)
        # A comma that this takes from a nested list makes the run invalid, so no value can change.
        return RecordRun(self._text[start:end].replace(found[0], found[0].lstrip().removeprefix(",")), line, end)

    def skip(self, run: RecordRun) -> None:
        self._position = run.end

    def peek(self) -> str:
        while True:
            gap = _GAP.match(self._text, self._position)
            self._position = gap.end() if gap else self._position
            if self._position < len(self._text) or not self._read_more():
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
                if cut_short and self._read_more():
                    continue
                self._position = min(error.pos, len(self._text.rstrip()))
                raise self.syntax_error(error.msg.removesuffix(" at").lower()) from None
            except RecursionError:
                raise self.syntax_error("it is nested too deeply") from None
            if end < len(self._text) - 2 or not self._read_more():
                line, self._position = self._current_line(), end
                return line, value

    def syntax_error(self, cause: str) -> DmError:
        found = self._text[self._position : self._position + 30].partition("\n")[0]
        place = f"{self._source.display_path}, line {self._current_line()}"
        return DmError(f"{place} is not valid JSON: {cause}, at {quote_value(found) if found else 'its end'}.")

    def _current_line(self) -> int:
        self._line += self._text.count("\n", self._lines_counted_to, self._position)
        self._lines_counted_to = self._position
        return self._line

    def _read_more(self) -> bool:
        """At least double what is in view, so that one huge value is not parsed over and over."""
        wanted, more = len(self._text) - self._position, []
        if wanted > MAX_DOCUMENT_SIZE:
            cause = f"{self._source.display_path} has a single value of over {MAX_DOCUMENT_SIZE >> 20} MB, which is the limit."
            raise DmError(cause, hint="write it as JSON Lines, or as one top-level list")
        while wanted >= 0 and (block := next(self._blocks, None)) is not None:
            more.append(block.decode())
            wanted -= len(block)
        if more:
            self._current_line()
            self._text = "".join([self._text[self._position :], *more])
            self._position = self._lines_counted_to = self._offered_up_to = 0
        return bool(more)


_COMMON_RECORD_KEYS = ("data", "results", "items", "records", "rows", "features", "value")


def json_records(text: JsonStream, source: InputFile, request: ReadRequest) -> Iterator[tuple[int, Any]]:
    """Each record, with the line on which it starts, or 0 where it is part of a larger document."""
    if text.peek() == "[" and request.settings.format != "jsonl":
        text.within = "list"
        while text.take("["):
            yield from _list_items(text)
        if text.peek():
            raise text.syntax_error("more follows the end of the list")
        return
    if (path := request.settings.records) and path != "." and text.peek() == "{":
        while text.peek():
            yield from _records_at_path(text, path.split("."), source, request)
            text.take(",")
        return
    values = _top_level_values(text)
    first, second = next(values, None), next(values, None)
    if first is None and request.settings.format != "jsonl":
        raise DmError(f"{source.display_path} is empty.")
    documents = chain(filter(None, (first, second)), values)
    if request.settings.records or (second is None and request.settings.format != "jsonl"):
        yield from ((0, record) for _, document in documents for record in document_records(document, source, request))
        return
    text.within = "lines"
    for line, value in documents:
        is_batch = isinstance(value, list) and all(isinstance(item, dict) for item in value)
        yield from ((line, record) for record in (value if is_batch else [value]))


def _list_items(text: JsonStream) -> Iterator[tuple[int, Any]]:
    while not text.take("]"):
        yield text.value()
        if not text.take(",") and text.peek() != "]":
            raise text.syntax_error("a comma or `]` is missing" if text.peek() else "the list is cut short")


def _records_at_path(
    text: JsonStream, path: list[str], source: InputFile, request: ReadRequest
) -> Iterator[tuple[int, Any]]:
    """The records under these keys of the value that comes next, without holding that value whole."""
    if not path:
        if text.take("["):
            text.within = "list"
            yield from _list_items(text)
            text.within = None
        elif (found := text.value())[1] is not None:
            yield found
        return
    keys: list[str] = []
    is_object = text.take("{")
    while is_object and not text.take("}"):
        if text.peek() != '"':
            raise text.syntax_error("a key in quotes is missing" if text.peek() else "the object is cut short")
        keys.append(text.value()[1])
        if not text.take(":"):
            raise text.syntax_error("a colon is missing")
        if keys[-1] == path[0]:
            yield from _records_at_path(text, path[1:], source, request)
        else:
            text.value()
        if not text.take(",") and text.peek() != "}":
            raise text.syntax_error("a comma or `}` is missing" if text.peek() else "the object is cut short")
    if path[0] not in keys:
        raise _missing_key_error(path[0], keys, source, request)


def _missing_key_error(key: str, keys: list[str], source: InputFile, request: ReadRequest) -> DmError:
    cause = f"{source.display_path} has no `{key}`, which `records` under {request.settings_location} names."
    return DmError(cause, hint=suggest(key, keys, "keys"))


def _top_level_values(text: JsonStream) -> Iterator[tuple[int, Any]]:
    while text.peek():
        yield text.value()
        text.take(",")


def document_records(document: Any, source: InputFile, request: ReadRequest) -> list[Any]:
    """The records that one document holds."""
    if path := request.settings.records:
        for key in [] if path == "." else path.split("."):
            keys = list(document) if isinstance(document, dict) else []
            if key not in keys:
                raise _missing_key_error(key, keys, source, request)
            document = document[key]
        return document if isinstance(document, list) else [document]
    if not isinstance(document, dict):
        return [document]
    lists = dict(_lists_of_records(document))
    usual = [name for name in lists if name.rpartition(".")[2] in _COMMON_RECORD_KEYS]
    chosen = usual if len(usual) == 1 else [name for name in lists if lists[name]]
    if len(chosen) > 1:
        cure = request.setting_hint(f"records = {toml_string(chosen[0])}")
        raise DmError(
            f"{source.display_path} holds several lists: {', '.join(map(quote_value, chosen[:8]))}.", hint=cure
        )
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
