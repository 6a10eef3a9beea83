"""Converts the arguments that a service's functions receive, and the results that they return."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa

from dmgen.catalog.services import protocol
from dmgen.catalog.services.api import Handler
from dmgen.errors import DmError, suggest

# A longer list of dicts is much faster as Arrow.
_MAX_PLAIN_ROWS = 1_000
# For each annotation: its description in errors, and a converter for each type of value that it accepts.
_ANNOTATIONS: dict[str, tuple[str, dict[type, Any]]] = {
    "str": ("text", {str: str}),
    "bool": ("true or false", {bool: bool}),
    "int": ("a whole number", {int: int}),
    "float": ("a number", {int: float, float: float, Decimal: float}),
    "Decimal": ("a number", {int: Decimal, float: lambda value: Decimal(repr(value)), Decimal: Decimal}),
    "date": ("a date", {date: lambda value: value, datetime: datetime.date}),
    "datetime": ("a time", {date: lambda value: datetime(*value.timetuple()[:3]), datetime: lambda value: value}),
}


def convert_arguments(subject: str, handler: Handler, arguments: Mapping[str, object]) -> dict[str, object]:
    """Check a message's arguments against the handler's signature, and convert them to its annotations.

    `subject` starts each error. The handler's first parameter is the user, which no argument can replace.
    """
    # Apply the limits that the arguments would meet on their way to another process.
    protocol.dumps(arguments, subject)
    parameters = list(inspect.signature(handler).parameters.values())
    named = {each.name: each for each in parameters[1:] if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)}
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters)
    for name in arguments:
        if name not in named and (not takes_any or name == parameters[0].name):
            raise DmError(f"{subject} has no argument `{name}`.", hint=suggest(name, named, "arguments"))
    converted = dict(arguments)
    for name, parameter in named.items():
        if name not in arguments and parameter.default is parameter.empty:
            raise DmError(f"{subject} needs the argument `{name}`.", hint=f"add `{name} = ...`")
        annotation = getattr(parameter.annotation, "__name__", str(parameter.annotation)).removesuffix(" | None")
        if arguments.get(name) is not None and (expected := _ANNOTATIONS.get(annotation.rpartition(".")[2])):
            if not (convert := expected[1].get(type(arguments[name]))):
                raise DmError(f"{subject} needs {expected[0]} for `{name}`.")
            converted[name] = convert(arguments[name])
    return converted


def to_batches(result: Any, table_id: str) -> pa.RecordBatchReader:
    """Convert anything that a table's function may return to a stream of Arrow batches."""
    if isinstance(result, Mapping):
        result = pa.table(dict(result))
    elif isinstance(result, list | tuple | Iterator) and not _is_arrow(result):
        items = iter(result)
        first = list(itertools.islice(items, 1))
        if first and _is_arrow(first[0]):
            readers = map(pa.RecordBatchReader.from_stream, itertools.chain(first, items))
            head = next(readers)
            batches = (batch for reader in itertools.chain([head], readers) for batch in reader)
            return pa.RecordBatchReader.from_batches(head.schema, batches)
        if not (rows := [*first, *items]):
            hint = 'where there may be none, return an Arrow table or a dict of lists, such as {"name": []}'
            raise DmError(f"{table_id} has no rows, so its columns are unknown.", hint=hint)
        if all(isinstance(row, Mapping) for row in rows):
            result = pa.table({key: [row.get(key) for row in rows] for key in {key: 0 for row in rows for key in row}})
    if not _is_arrow(result):
        hint = "return an Arrow table, a data frame, a dict of lists or a list of dicts"
        raise DmError(f"The function of {table_id} returned {type(result).__name__}, not a table.", hint=hint)
    return pa.RecordBatchReader.from_stream(result)


def to_message_result(result: Any) -> object:
    """Convert a handler's result to an Arrow table, or to a plain value as it would arrive from another process."""
    if isinstance(result, Iterator | range) and not _is_arrow(result):
        result = _bounded_list(iter(result))
    is_long = isinstance(result, list) and len(result) > _MAX_PLAIN_ROWS and isinstance(result[0], Mapping)
    if is_long or _is_arrow(result):
        return to_batches(result, "a message").read_all()
    return protocol.loads(protocol.dumps({"value": result}, hint="return an Arrow table"))["value"]


def _bounded_list(items: Iterator[Any]) -> list[Any]:
    """Read an iterator that may be endless. A plain value takes at least three bytes, so stop once over the limit."""
    first = list(itertools.islice(items, protocol.MAX_JSON_SIZE // 3 + 1))
    return [*first, *items] if first and isinstance(first[0], Mapping) else first


def _is_arrow(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__")
