"""The forms in which services talk: JSON that keeps dates and exact numbers, and the names of the HTTP protocol."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from dmgen.errors import DmError

PROTOCOL = 1
USER_HEADER = "Dmgen-User"
ARROW = "application/vnd.apache.arrow.stream"
JSON = "application/json"
# The key of a table's doubts and notes in the metadata of its schema.
REMARKS = b"dmgen"
LARGEST_JSON = 16 << 20
OVER_THE_LIMIT = f"over the limit of {LARGEST_JSON >> 20} MB"

_TAGS: dict[str, Callable[[Any], object]] = {
    "$date": date.fromisoformat,
    "$time": datetime.fromisoformat,
    "$decimal": Decimal,
    "$seconds": lambda seconds: timedelta(seconds=seconds),
}


def dumps(value: object, what: str = "The reply", hint: str | None = None) -> bytes:
    try:
        content = json.dumps(value, default=_tagged).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise DmError(f"{what} cannot be sent: {error}.") from None
    if len(content) > LARGEST_JSON:
        raise DmError(f"{what} is {OVER_THE_LIMIT}.", hint=hint)
    return content


def loads(content: bytes) -> Any:
    """Raises ValueError for whatever is not in this form."""
    try:
        return json.loads(content, object_hook=_untagged)
    except (TypeError, ArithmeticError, RecursionError) as error:
        raise ValueError(error) from None


def _tagged(value: Any) -> object:
    if isinstance(value, date):
        return {"$time" if isinstance(value, datetime) else "$date": value.isoformat()}
    if isinstance(value, Decimal):
        return {"$decimal": str(value)}
    if isinstance(value, timedelta):
        return {"$seconds": value.total_seconds()}
    if isinstance(value, Mapping | set | frozenset | range):
        return dict(value) if isinstance(value, Mapping) else sorted(value)
    # The numbers of Arrow and of NumPy.
    if plain := getattr(value, "as_py", None) or getattr(value, "tolist", None):
        return plain()
    raise TypeError(f"it holds a {type(value).__name__}, which is no number, text, date, list, dict or table")


def _untagged(fields: dict[str, Any]) -> object:
    tag = next(iter(fields), "")
    return _TAGS[tag](fields[tag]) if len(fields) == 1 and tag in _TAGS else fields
