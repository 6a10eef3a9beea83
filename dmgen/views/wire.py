"""Values as pages carry them: their JSON form, with a number that JavaScript would round written as text."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from dmgen.plan.display import as_iso, round_significant
from dmgen.plan.types import Field, Record, Type

JsonRow = Sequence[Any]

_MAX_SAFE_INTEGER = 2**53 - 1
_encode_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False, check_circular=False).encode


def json_row_converter(fields: Sequence[Field]) -> Callable[[Sequence[Record]], list[JsonRow]]:
    converters = [_json_converter(type_) for _, type_ in fields]

    def convert(rows: Sequence[Record]) -> list[JsonRow]:
        if not rows:
            return []
        columns = zip(converters, zip(*rows, strict=True), strict=True)
        return list(zip(*(_convert_all(change, values) for change, values in columns), strict=True))

    return convert


def script_json(value: object) -> str:
    """JSON that is safe inside a script element."""
    return _encode_json(value).replace("<", "\\u003c")


def _convert_all(change: Callable[[Any], Any] | None, values: Iterable[Any]) -> Iterable[Any]:
    return [None if value is None else change(value) for value in values] if change else values


def _json_converter(type_: Type) -> Callable[[Any], Any] | None:
    if type_.item:
        item = _json_converter(type_.item)
        return lambda items: list(_convert_all(item, items))
    if type_.kind == "row":
        names, convert = [name for name, _ in type_.fields], json_row_converter(type_.fields)
        return lambda row: dict(zip(names, convert([tuple(row[name] for name in names)])[0], strict=True))
    return _JSON_CONVERTERS.get(type_.kind)


def _json_integer(number: int) -> int | str:
    return int(number) if -_MAX_SAFE_INTEGER <= number <= _MAX_SAFE_INTEGER else str(number)


def _json_float(number: float) -> float | None:
    return round_significant(number) if math.isfinite(number) else None


def _json_decimal(number: Decimal) -> float | str:
    return float(number) if Decimal(repr(float(number))) == number else f"{number:f}"


_JSON_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "int": _json_integer,
    "float": _json_float,
    "decimal": _json_decimal,
    "date": lru_cache(maxsize=4096)(as_iso),
    "time": as_iso,
    "duration": as_iso,
}
