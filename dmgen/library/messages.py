"""Functions that send messages to services, and turn the responses into values."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from dmgen.errors import DmError, error_location
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.values import Row, Scalar, Table, Value
from dmgen.plan import types
from dmgen.plan.nodes import Apply, Expr, InlineRows, Literal, Plan, Slice, Values
from dmgen.plan.steps import one_row
from dmgen.plan.types import BOOL, DATE, DURATION, FLOAT, INT, MAX_DIGITS, NULL, TEXT, TIME, Duration, Field, Type

FUNCTIONS = FunctionGroup("Tables")
_USAGE = "message, key = value, ..."
# A table in a cell of a row is also stored as a list, so that the row can be printed.
_MAX_LISTED_ROWS = 10_000
_MAX_DEPTH = 16
_SCALAR_TYPES: dict[type, Type] = {
    type(None): NULL,
    bool: BOOL,
    int: INT,
    float: FLOAT,
    str: TEXT,
    date: DATE,
    datetime: TIME,
}


@FUNCTIONS.add("Send", named=True, usage=f"service, {_USAGE}")
def send(call: Call, service: Argument, message: Argument, *arguments: Argument) -> Value:
    """One service's response to a message: a value, a list, a row or a table. The arguments must be known when the site
    is built, though one may be a `Choice` or a loop variable.

        Send("Ministry", "open_count", project = "Transcendence")
    """
    name, message_name, values = service.string(), message.string(), _message_arguments(call, arguments)
    with error_location(call.span):
        return _response_value(call, call.host.send(name, message_name, values))


@FUNCTIONS.add("Broadcast", named=True, usage=_USAGE)
def broadcast(call: Call, message: Argument, *arguments: Argument) -> Value:
    """A row with the response of each service that takes the message, under its name. All are asked at once.

    Broadcast("open_count", project = "Transcendence"):Ministry
    """
    message_name, values = message.string(), _message_arguments(call, arguments)
    with error_location(call.span):
        return _response_value(call, call.host.broadcast(message_name, values))


def _message_arguments(call: Call, arguments: Sequence[Argument]) -> dict[str, object]:
    values: dict[str, object] = {}
    for argument in arguments:
        if argument.name is None:
            raise argument.error("An argument of a message needs a name.", f"write `name = {argument.span.text}`")
        if argument.name in values:
            raise argument.error(f"`{argument.name}` is given twice.")
        expr = argument.single()
        values[argument.name] = _sendable(call.constant(expr, argument.span), argument)
    return values


def _sendable(value: object, argument: Argument) -> object:
    if isinstance(value, Duration):
        if value.months:
            raise argument.error("Months and years have no fixed length, so they cannot be sent.", "write days")
        return timedelta(days=value.days, microseconds=value.microseconds)
    return [_sendable(item, argument) for item in value] if isinstance(value, list) else value


def _response_value(call: Call, response: object, depth: int = 0) -> Value:
    if isinstance(response, Plan):
        return Table(response)
    if isinstance(response, Mapping) and response and depth <= _MAX_DEPTH:
        cells = {name: _response_value(call, each, depth + 1) for name, each in response.items()}
        named = {name: cell._replace(name=name) if isinstance(cell, Scalar) else cell for name, cell in cells.items()}
        return Row(named, one_row({name: _cell(call, each) for name, each in response.items()}))
    type_ = _type_of(response, depth)
    if isinstance(response, list) and type_.item and (fields := type_.item.fields):
        rows = (_coerce(call, row or {}, type_.item) for row in response)
        return Table(Values(fields, InlineRows(tuple(row.values()) for row in rows)))
    literal = Literal(_coerce(call, response, type_), type_)
    # A bare literal would be trusted as the author's source text, in Markdown and in SQL.
    return Scalar(Apply("to_text", (literal,), TEXT) if type_ == TEXT else literal)


def _cell(call: Call, response: object) -> Expr:
    if isinstance(response, Plan):
        rows = call.host.rows(Slice(response, 0, _MAX_LISTED_ROWS + 1))
        if len(rows) > _MAX_LISTED_ROWS:
            raise DmError(f"A response has more than the limit of {_MAX_LISTED_ROWS:,} rows.", hint="use `Send` for it")
        listed = [dict(zip(response.refs, row, strict=True)) for row in rows]
        return Literal(listed, types.list_of(Type("row", fields=response.fields)))
    type_ = _type_of(response, 0)
    return Literal(_coerce(call, response, type_), type_)


def _type_of(value: Any, depth: int) -> Type:
    if depth > _MAX_DEPTH:
        raise DmError(f"The response nests deeper than the limit of {_MAX_DEPTH} levels.")
    if isinstance(value, Mapping):
        fields = tuple(Field(name, _type_of(each, depth + 1)) for name, each in value.items())
        return Type("row", fields=fields) if fields else NULL
    if isinstance(value, list):
        item = NULL
        for each in value:
            item = _common_type(item, _type_of(each, depth + 1))
        return types.list_of(item)
    if isinstance(value, Decimal | int) and not isinstance(value, bool):
        _, digits, exponent = Decimal(value).as_tuple()
        if not isinstance(exponent, int) or max(len(digits) + max(0, exponent), -exponent) > MAX_DIGITS:
            return FLOAT
        return types.decimal(-exponent) if exponent < 0 else INT
    return _SCALAR_TYPES.get(type(value), DURATION)


def _common_type(first: Type, second: Type) -> Type:
    if first.kind == second.kind == "row":
        ones, others = dict(first.fields), dict(second.fields)
        fields = (Field(name, _common_type(ones.get(name, NULL), others.get(name, NULL))) for name in ones | others)
        return first if first == second else Type("row", fields=tuple(fields))
    if first.item and second.item:
        return types.list_of(_common_type(first.item, second.item))
    if (shared := types.common_type(first, second)) is None:
        raise DmError(f"A list in the response mixes {first} and {second}.")
    return shared


def _coerce(call: Call, value: Any, type_: Type) -> Any:
    if value is None or type_ == NULL:
        return None
    match type_.kind:
        case "row":
            return {name: _coerce(call, value.get(name), inner) for name, inner in type_.fields}
        case "list":
            return [_coerce(call, item, type_.item or NULL) for item in value]
        case "int":
            return int(value)
        case "float":
            return None if math.isnan(number := float(Decimal(value))) else number
        case "decimal":
            return Decimal(f"{Decimal(value):.{type_.scale}f}")
        case "time":
            time = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
            zone = call.host.now().tzinfo
            return time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)
        case "duration":
            return Duration(0, value.days, value.seconds * 1_000_000 + value.microseconds)
    return value
