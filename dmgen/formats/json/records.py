"""Finds the records in a JSON or JSON Lines file, and streams them one at a time."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from dmgen.errors import DmError, suggest
from dmgen.formats.blocks import decoded_blocks
from dmgen.formats.request import InputFile, ReadRequest, quote_value, toml_string

# A top-level array or a file of lines is streamed. Any other document is held in memory, up to this size.
MAX_DOCUMENT_SIZE = 512 << 20

_COMMON_RECORD_KEYS = ("data", "results", "items", "records", "rows", "features", "value")
_MIN_RUN_SIZE = 1 << 16
_NEXT_RECORD = re.compile(r'\s*,?\s*(\{)\s*"[^"]*"')
_GAP = re.compile(r"(?:[\s\x1e]+|```\w*|(?://|#)[^\n]*\n)*")


class RecordRun(NamedTuple):
    """Text that appears to be many whole records, with the commas between them removed. Parsing it confirms that."""

    text: str
    line: int
    end: int


class NumberLiteral(str):
    """A JSON number exactly as it was written, so that no digit is lost before its type is inferred."""

    __slots__ = ()


_DECODER = json.JSONDecoder(
    parse_int=NumberLiteral, parse_float=NumberLiteral, parse_constant=NumberLiteral, strict=False
)


class JsonStream:
    """A cursor over the text of a JSON file, which reads more blocks as values are consumed."""

    def __init__(self, source: InputFile, request: ReadRequest) -> None:
        self._source = source
        self._blocks = decoded_blocks(source, request)
        self._text = ""
        self._position = 0
        self._line, self._lines_counted_to = 1, 0
        self._offered_up_to = 0
        # "list" or "lines" while the cursor is among consecutive records, and None otherwise.
        self.within: str | None = None

    def next_run(self, max_records: int) -> RecordRun | None:
        """Return up to about `max_records` of the next records as text, without consuming them.

        The caller consumes the run with `skip`. A run that is not skipped is not offered again.
        """
        if self.within and len(self._text) - self._position < _MIN_RUN_SIZE:
            self._read_more()
        found = _NEXT_RECORD.match(self._text, self._position)
        if not self.within or not found or self._position < self._offered_up_to:
            return None
        # The last record that starts as the next one does may be cut off, so the run ends before it.
        start, boundary = found.start(1), found[0] if self.within == "list" else "\n"
        share = max_records / max(max_records, self._text.count(boundary, start))
        end = self._text.rfind(boundary, start, start + int(share * (len(self._text) - start)))
        if end <= start:
            return None
        self._offered_up_to = end
        line = self._current_line() + self._text.count("\n", self._position, start)
        # If this removes a comma from a nested list, the run becomes invalid JSON, so no value can change.
        return RecordRun(self._text[start:end].replace(found[0], found[0].lstrip().removeprefix(",")), line, end)

    def skip(self, run: RecordRun) -> None:
        self._position = run.end

    def peek(self) -> str:
        """Skip white space and comments, and return the next character, or "" at the end of the file."""
        while True:
            gap = _GAP.match(self._text, self._position)
            self._position = gap.end() if gap else self._position
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def preview(self) -> str:
        """Return the next few hundred characters, without consuming them."""
        return self._text[self._position : self._position + 500]

    def take(self, character: str) -> bool:
        """Consume this character if it is next, and return whether it was."""
        found = self._text.startswith(character, self._position) or self.peek() == character
        self._position += found
        return found

    def value(self) -> tuple[int, Any]:
        """Consume the next value, and return it with the line on which it starts."""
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
        location = f"{self._source.display_path}, line {self._current_line()}"
        return DmError(f"{location} is not valid JSON: {cause}, at {quote_value(found) if found else 'its end'}.")

    def _current_line(self) -> int:
        self._line += self._text.count("\n", self._lines_counted_to, self._position)
        self._lines_counted_to = self._position
        return self._line

    def _read_more(self) -> bool:
        """At least double the buffered text, so that a huge value is not parsed many times. Return False at the end."""
        wanted, more = len(self._text) - self._position, []
        if wanted > MAX_DOCUMENT_SIZE:
            limit = f"{MAX_DOCUMENT_SIZE >> 20} MB"
            cause = f"{self._source.display_path} has a single value of over {limit}, which is the limit."
            raise DmError(cause, hint="write it as JSON Lines, or as one top-level list")
        while wanted >= 0 and (block := next(self._blocks, None)) is not None:
            more.append(block.decode())
            wanted -= len(block)
        if more:
            self._current_line()
            self._text = "".join([self._text[self._position :], *more])
            self._position = self._lines_counted_to = self._offered_up_to = 0
        return bool(more)


def json_records(stream: JsonStream, source: InputFile, request: ReadRequest) -> Iterator[tuple[int, Any]]:
    """Yield each record with the line on which it starts, or with 0 if it is part of a larger document."""
    if stream.peek() == "[" and request.settings.format != "jsonl":
        stream.within = "list"
        while stream.take("["):
            yield from _list_items(stream)
        if stream.peek():
            raise stream.syntax_error("more follows the end of the list")
        return
    if (path := request.settings.records) and path != "." and stream.peek() == "{":
        while stream.peek():
            yield from _records_at_path(stream, path.split("."), source, request)
            stream.take(",")
        return
    values = _top_level_values(stream)
    first, second = next(values, None), next(values, None)
    if first is None and request.settings.format != "jsonl":
        raise DmError(f"{source.display_path} is empty.")
    documents = chain(filter(None, (first, second)), values)
    if request.settings.records or (second is None and request.settings.format != "jsonl"):
        yield from ((0, record) for _, document in documents for record in document_records(document, source, request))
        return
    stream.within = "lines"
    for line, value in documents:
        is_batch = isinstance(value, list) and all(isinstance(item, dict) for item in value)
        yield from ((line, record) for record in (value if is_batch else [value]))


def _list_items(stream: JsonStream) -> Iterator[tuple[int, Any]]:
    while not stream.take("]"):
        yield stream.value()
        if not stream.take(",") and stream.peek() != "]":
            raise stream.syntax_error("a comma or `]` is missing" if stream.peek() else "the list is cut short")


def _records_at_path(
    stream: JsonStream, path: list[str], source: InputFile, request: ReadRequest
) -> Iterator[tuple[int, Any]]:
    """Yield the records under a path of keys in the next value, without holding the whole value in memory."""
    if not path:
        if stream.take("["):
            stream.within = "list"
            yield from _list_items(stream)
            stream.within = None
        elif (found := stream.value())[1] is not None:
            yield found
        return
    keys: list[str] = []
    is_object = stream.take("{")
    while is_object and not stream.take("}"):
        if stream.peek() != '"':
            raise stream.syntax_error("a key in quotes is missing" if stream.peek() else "the object is cut short")
        keys.append(stream.value()[1])
        if not stream.take(":"):
            raise stream.syntax_error("a colon is missing")
        if keys[-1] == path[0]:
            yield from _records_at_path(stream, path[1:], source, request)
        else:
            stream.value()
        if not stream.take(",") and stream.peek() != "}":
            raise stream.syntax_error("a comma or `}` is missing" if stream.peek() else "the object is cut short")
    if path[0] not in keys:
        raise _missing_key_error(path[0], keys, source, request)


def _missing_key_error(key: str, keys: list[str], source: InputFile, request: ReadRequest) -> DmError:
    cause = f"{source.display_path} has no `{key}`, which `records` under {request.settings_location} names."
    return DmError(cause, hint=suggest(key, keys, "keys"))


def _top_level_values(stream: JsonStream) -> Iterator[tuple[int, Any]]:
    while stream.peek():
        yield stream.value()
        stream.take(",")


def document_records(document: Any, source: InputFile, request: ReadRequest) -> list[Any]:
    """Return the records in a parsed document: those that the `records` setting names, or else the likeliest ones."""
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
    common = [name for name in lists if name.rpartition(".")[2] in _COMMON_RECORD_KEYS]
    chosen = common if len(common) == 1 else [name for name in lists if lists[name]]
    if len(chosen) > 1:
        hint = request.setting_hint(f"records = {toml_string(chosen[0])}")
        names = ", ".join(map(quote_value, chosen[:8]))
        raise DmError(f"{source.display_path} holds several lists: {names}.", hint=hint)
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
