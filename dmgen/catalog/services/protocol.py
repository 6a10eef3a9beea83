"""The constants of the service protocol, and its JSON encoding, which preserves dates and exact numbers."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from dmgen.errors import DmError

VERSION = 1
USER_HEADER = "Dmgen-User"
ARROW_MEDIA_TYPE = "application/vnd.apache.arrow.stream"
JSON_MEDIA_TYPE = "application/json"
# The key of a table's ambiguities and notes in the metadata of its schema.
METADATA_KEY = b"dmgen"
MAX_JSON_SIZE = 16 << 20
OVER_THE_LIMIT = f"over the limit of {MAX_JSON_SIZE >> 20} MB"

_DECODERS: dict[str, Callable[[Any], object]] = {
    "$date": date.fromisoformat,
    "$time": datetime.fromisoformat,
    "$decimal": Decimal,
    "$seconds": lambda seconds: timedelta(seconds=seconds),
}


def dumps(value: object, what: str = "The result", hint: str | None = None) -> bytes:
    """Encode a value within the size limit. `what` starts the error message."""
    try:
        content = json.dumps(value, default=_encode_value).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise DmError(f"{what} cannot be sent: {error}.") from None
    if len(content) > MAX_JSON_SIZE:
        raise DmError(f"{what} is {OVER_THE_LIMIT}.", hint=hint)
    return content


def loads(content: bytes) -> Any:
    """Decode a value, or raise ValueError if it is malformed."""
    try:
        return json.loads(content, object_hook=_decode_object)
    except (TypeError, ArithmeticError, RecursionError) as error:
        raise ValueError(error) from None


def _encode_value(value: Any) -> object:
    if isinstance(value, date):
        return {"$time" if isinstance(value, datetime) else "$date": value.isoformat()}
    if isinstance(value, Decimal):
        return {"$decimal": str(value)}
    if isinstance(value, timedelta):
        return {"$seconds": value.total_seconds()}
    if isinstance(value, Mapping | set | frozenset | range):
        return dict(value) if isinstance(value, Mapping) else sorted(value)
    # Arrow and NumPy scalars.
    if to_python := getattr(value, "as_py", None) or getattr(value, "tolist", None):
        return to_python()
    raise TypeError(f"it holds a {type(value).__name__}, which is not a number, text, date, list, dict or table")


def _decode_object(fields: dict[str, Any]) -> object:
    tag = next(iter(fields), "")
    return _DECODERS[tag](fields[tag]) if len(fields) == 1 and tag in _DECODERS else fields
