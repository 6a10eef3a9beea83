"""Values as pages carry them: their JSON form, with a number that JavaScript would round written as text."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from dmgen.plan.display import as_iso, published
from dmgen.plan.types import Field, Record, Type

Row = Sequence[Any]

_LARGEST_EXACT = 2**53 - 1
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False, check_circular=False).encode


def row_converter(fields: Sequence[Field]) -> Callable[[Sequence[Record]], list[Row]]:
    converters = [_converter(type_) for _, type_ in fields]

    def convert(rows: Sequence[Record]) -> list[Row]:
        if not rows:
            return []
        columns = zip(converters, zip(*rows, strict=True), strict=True)
        return list(zip(*(_each(change, values) for change, values in columns), strict=True))

    return convert


def script_json(value: object) -> str:
    """JSON that is safe inside a script element."""
    return _encode(value).replace("<", "\\u003c")


def _each(change: Callable[[Any], Any] | None, values: Iterable[Any]) -> Iterable[Any]:
    return [None if value is None else change(value) for value in values] if change else values


def _converter(type_: Type) -> Callable[[Any], Any] | None:
    if type_.item:
        item = _converter(type_.item)
        return lambda items: list(_each(item, items))
    if type_.kind == "row":
        names, convert = [name for name, _ in type_.fields], row_converter(type_.fields)
        return lambda row: dict(zip(names, convert([tuple(row[name] for name in names)])[0], strict=True))
    return _CONVERTERS.get(type_.kind)


def _whole(number: int) -> int | str:
    return int(number) if -_LARGEST_EXACT <= number <= _LARGEST_EXACT else str(number)


def _float(number: float) -> float | None:
    return published(number) if math.isfinite(number) else None


def _decimal(number: Decimal) -> float | str:
    return float(number) if Decimal(repr(float(number))) == number else f"{number:f}"


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "int": _whole,
    "float": _float,
    "decimal": _decimal,
    "date": lru_cache(maxsize=4096)(as_iso),
    "time": as_iso,
    "duration": as_iso,
}
