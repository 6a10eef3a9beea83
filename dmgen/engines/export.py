"""A result as an Arrow stream for other programs."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import BinaryIO

import pyarrow as pa

from dmgen.plan.types import Field, Type


def write_arrow(table: pa.Table, fields: Sequence[Field], sink: BinaryIO) -> None:
    columns = [portable_column(column, type_) for column, (_, type_) in zip(table.columns, fields, strict=True)]
    named = pa.Table.from_arrays(columns, names=[name for name, _ in fields])
    with pa.ipc.new_stream(sink, named.schema) as writer:
        writer.write_table(named)


def portable_column(column: pa.ChunkedArray, type_: Type) -> pa.ChunkedArray:
    """Whole numbers are 64 bits wide where they fit, and times say their zone."""
    if type_.kind == "int":
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64())
    return column.cast(pa.timestamp("us", "UTC")) if type_.kind == "time" and not column.type.tz else column
