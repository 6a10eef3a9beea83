"""The records of a JSON or JSON Lines file."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any

from dmgen.errors import DmError, suggest
from dmgen.formats.documents.window import JsonStream
from dmgen.formats.request import InputFile, ReadRequest, quote_value, toml_string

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
