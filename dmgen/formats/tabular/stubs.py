"""Repeats the row labels that a statistical table writes only once, such as the year beside each January."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import takewhile

import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import string_array
from dmgen.formats.inference.typed_table import ChunkJob


def with_filled_stubs(jobs: Iterable[ChunkJob]) -> Iterator[ChunkJob]:
    """Fill the empty cells of the leading columns with no name from above, except in the last of those columns."""
    carried: dict[str, pa.Array] = {}
    for job in jobs:
        chunk = job()
        columns = dict(chunk.columns)
        for name in list(takewhile(chunk.unnamed.__contains__, columns))[:-1]:
            filled = pc.fill_null_forward(pa.concat_arrays([carried.get(name, string_array([None])), columns[name]]))
            columns[name], carried[name] = filled[1:], filled[-1:]
        yield partial(chunk._replace, columns=columns)
