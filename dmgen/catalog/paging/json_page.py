"""Parses a JSON response, to find its records and the fields around them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from dmgen.errors import DmError
from dmgen.formats.blocks import decoded_blocks
from dmgen.formats.json.records import MAX_DOCUMENT_SIZE, document_records
from dmgen.formats.request import InputFile, ReadRequest, quote_value

_DECODER = json.JSONDecoder(strict=False)
_OPENING = re.compile(r"\{\s*")
_EMPTY = re.compile(r"\{\s*\}")
_COLON = re.compile(r"\s*:\s*")
_COMMA = re.compile(r"\s*,\s*")
_INDEX = re.compile(r"\[(-?\d{1,9})\]")
_EDGE_SIZE = 16 << 10


class JsonPage:
    """A parsed JSON response that can return its records as their original text.

    Joining those texts lets many small pages be read as one file, which is much faster and keeps every digit.
    """

    def __init__(self, source: InputFile, request: ReadRequest) -> None:
        self._source = source
        self._request = request
        name, content = source.display_path, bytearray()
        for block in decoded_blocks(source, request):
            content += block
            if len(content) > MAX_DOCUMENT_SIZE:
                raise DmError(f"{name} is over {MAX_DOCUMENT_SIZE >> 20} MB, which is the limit for a page.")
        self._text = content.decode().strip()
        try:
            self.document, self._spans = _parse_with_spans(self._text)
        except (ValueError, RecursionError):
            raise DmError(f"{name} is cut short or is not JSON: it starts {quote_value(self._text)}.") from None

    def value(self, path: str) -> Any:
        """Return the value at a path such as `meta.next` or `data[-1].id`, or None if it is not there.

        A name after a list is that of its last item. A key may itself hold dots, as `@odata.nextLink` does.
        """
        found, path = self.document, _INDEX.sub(r".\1", path).removeprefix(".")
        while path and isinstance(found, dict | list):
            key, _, rest = path.partition(".")
            if isinstance(found, dict):
                found, path = (found[path], "") if path in found else (found.get(key), rest)
            else:
                index, path = (int(key), rest) if re.fullmatch(r"-?\d{1,9}", key) else (-1, path)
                found = found[index] if -len(found) <= index < len(found) else None
        return None if path else found

    def list_path(self) -> list[str] | None:
        """Return the keys that lead to the list of records, or None if the records are not in one."""
        return [] if isinstance(self.document, list) else _path_to(self._find_records(), self.document)

    def batch(self, path: Sequence[str] | None) -> tuple[int | None, str | None]:
        """Return the number of records at `path`, and their texts with commas between them if they are objects.

        The number is None where the response has no records, and not even an empty list of them.
        """
        rows = self._find_records() if path is None else self._at(path)
        if not isinstance(rows, list) or (path is None and rows and not any(rows)):
            return None, None
        # Without the `records` setting, the object around an empty list would be mistaken for a record.
        if not any(rows) or (rows[0] is self.document and _has_empty_list(self.document)):
            return 0, ""
        if path is None or not isinstance(rows[0], dict):
            return len(rows), None
        return len(rows), self._source_text(path)[1:-1]

    def is_null(self, path: Sequence[str] | None) -> bool:
        """Return whether the records are null or an empty object, which is how some servers write an empty list."""
        if path is None or not self.document:
            return True
        parent = self._at(path[:-1])
        return bool(path) and isinstance(parent, dict) and parent.get(path[-1], True) in (None, {})

    def entity(self) -> str:
        """Return the text of a single record, which is the whole response or the value that `records` names."""
        path = self._request.settings.records
        if not path or self.value(path) is None:
            text = self._text if isinstance(self.document, dict | list) else ""
        else:
            text = self._source_text(_path_to(self.value(path), self.document) or [])
        return text[1:-1] if text.startswith("[") else text

    def _find_records(self) -> list[Any]:
        return document_records(self.document, self._source, self._request)

    def _at(self, path: Sequence[str]) -> Any:
        found = self.document
        for key in path:
            found = found.get(key) if isinstance(found, dict) else None
        return found

    def _source_text(self, path: Sequence[str]) -> str:
        """Return the original text of the value under these keys."""
        text, spans = self._text, self._spans
        for depth, key in enumerate(path):
            text = text[(_parse_with_spans(text)[1] if depth else spans)[key]]
        return text


def head_and_tail(source: InputFile, request: ReadRequest) -> str:
    """Return the start and the end of a large JSON object, which is where its fields other than the records are.

    The result is empty for a list, and for a document that is too large to be a page.
    """
    start, end, size = b"", b"", 0
    for block in decoded_blocks(source, request):
        start, end, size = start or block[:_EDGE_SIZE], (end + block[-_EDGE_SIZE:])[-_EDGE_SIZE:], size + len(block)
        if size > MAX_DOCUMENT_SIZE or not start.lstrip().startswith(b"{"):
            return ""
    return (start + end).decode(errors="replace")


def join_batches(batches: list[str]) -> Iterator[str]:
    """Join batches into one JSON list, with the server's separator: uniform ones parse ten times as fast."""
    separator = _COMMA.match(batches[0], _DECODER.raw_decode(batches[0])[1])
    for index, batch in enumerate(batches):
        yield from ((separator[0] if separator else ",\n") if index else "[", batch)
    yield "]"


def _parse_with_spans(text: str) -> tuple[Any, dict[str, slice]]:
    """Parse a document. If it is an object, also return the slice of the text that holds each of its values."""
    if not text.startswith("{") or _EMPTY.fullmatch(text):
        return _DECODER.decode(text), {}
    document, spans, separator = {}, {}, _OPENING.match(text)
    while separator:
        key, end = _DECODER.raw_decode(text, separator.end())
        if not isinstance(key, str) or not (colon := _COLON.match(text, end)):
            raise ValueError
        document[key], end = _DECODER.raw_decode(text, colon.end())
        spans[key], separator = slice(colon.end(), end), _COMMA.match(text, end)
    if text[end:].strip() != "}":
        raise ValueError
    return document, spans


def _has_empty_list(value: object, depth: int = 0) -> bool:
    inner = value.values() if isinstance(value, dict) and depth < 3 else ()
    return value == [] or any(_has_empty_list(each, depth + 1) for each in inner)


def _path_to(part: object, whole: object, depth: int = 0) -> list[str] | None:
    """Return the keys that lead from `whole` to the very object `part`."""
    if part is whole:
        return []
    for key, value in whole.items() if isinstance(whole, dict) and depth < 16 else ():
        if (rest := _path_to(part, value, depth + 1)) is not None:
            return [key, *rest]
    return None
