"""What a service's functions are given, and what they may return."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from dmgen.catalog.services import protocol
from dmgen.catalog.services.api import Handler
from dmgen.errors import DmError, suggest

if TYPE_CHECKING:
    import pyarrow as pa

# A longer list of dicts is far quicker as Arrow.
_MAX_PLAIN_ROWS = 1_000
# By the name of an annotation: what it is in the language, and the values that become one.
_ANNOTATIONS: dict[str, tuple[str, dict[type, Any]]] = {
    "str": ("text", {str: str}),
    "bool": ("true or false", {bool: bool}),
    "int": ("a whole number", {int: int}),
    "float": ("a number", {int: float, float: float, Decimal: float}),
    "Decimal": ("a number", {int: Decimal, float: lambda value: Decimal(repr(value)), Decimal: Decimal}),
    "date": ("a date", {date: lambda value: value, datetime: datetime.date}),
    "datetime": ("a time", {date: lambda value: datetime(*value.timetuple()[:3]), datetime: lambda value: value}),
}


def convert_arguments(message: str, handler: Handler, given: Mapping[str, object]) -> dict[str, object]:
    """`message` starts a sentence. The handler's first parameter is the user, whom no argument can replace."""
    protocol.dumps(given, message)
    parameters = list(inspect.signature(handler).parameters.values())
    known = {each.name: each for each in parameters[1:] if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)}
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters)
    for name in given:
        if name not in known and (not takes_any or name == parameters[0].name):
            raise DmError(f"{message} has no argument `{name}`.", hint=suggest(name, known, "arguments"))
    checked = dict(given)
    for name, parameter in known.items():
        if name not in given and parameter.default is parameter.empty:
            raise DmError(f"{message} needs the argument `{name}`.", hint=f"add `{name} = ...`")
        annotation = getattr(parameter.annotation, "__name__", str(parameter.annotation)).removesuffix(" | None")
        if given.get(name) is not None and (wanted := _ANNOTATIONS.get(annotation.rpartition(".")[2])):
            if not (convert := wanted[1].get(type(given[name]))):
                raise DmError(f"{message} needs {wanted[0]} for `{name}`.")
            checked[name] = convert(given[name])
    return checked


def to_batches(result: Any, table_id: str) -> pa.RecordBatchReader:
    import pyarrow as pa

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
            raise DmError(f"{table_id} has no rows, so its columns cannot be told.", hint=hint)
        if all(isinstance(row, Mapping) for row in rows):
            result = pa.table({key: [row.get(key) for row in rows] for key in {key: 0 for row in rows for key in row}})
    if not _is_arrow(result):
        hint = "return an Arrow table, a data frame, a dict of lists or a list of dicts"
        raise DmError(f"The function of {table_id} returned {type(result).__name__}, not a table.", hint=hint)
    return pa.RecordBatchReader.from_stream(result)


def to_message_result(result: Any) -> object:
    """A table, or a plain value as it would arrive from another process."""
    if isinstance(result, Iterator | range) and not _is_arrow(result):
        result = _bounded_list(iter(result))
    is_long = isinstance(result, list) and len(result) > _MAX_PLAIN_ROWS and isinstance(result[0], Mapping)
    if is_long or _is_arrow(result):
        return to_batches(result, "a message").read_all()
    return protocol.loads(protocol.dumps({"value": result}, hint="return an Arrow table"))["value"]


def _bounded_list(items: Iterator[Any]) -> list[Any]:
    """Plain values take three bytes each at least, so one that has no end is read only until it is over the limit."""
    first = list(itertools.islice(items, protocol.MAX_JSON_SIZE // 3 + 1))
    return [*first, *items] if first and isinstance(first[0], Mapping) else first


def _is_arrow(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__")
