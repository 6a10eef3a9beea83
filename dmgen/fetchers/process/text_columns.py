"""The text columns of records, as a table of keyword tags."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from dmgen.fetchers.process.records import KEY
from dmgen.fetchers.workspace import SqlColumn, Workspace
from dmgen.formats.arrays import from_numpy, string_array
from dmgen.formats.request import Progress
from dmgen.plan.types import matching_names
from dmgen.settings.fetchers import FetcherDefinition, ServiceFetchers

_KEYWORD_SCHEMA = pa.schema(
    {
        name: pa.float64() if name == "score" else pa.string()
        for name in ("entity", "group", "tag", "content", "score", "sentence")
    }
)
_RECORDS_PER_BATCH = 2000


def keyword_tags(
    space: Workspace,
    records: pa.Table,
    fetcher: FetcherDefinition,
    fetching: ServiceFetchers,
    tell: Callable[[str], None] | None,
) -> pa.Table:
    names = [found for name in fetcher.process.text for found in matching_names(name, records.column_names)[:1]]
    if not names or not len(records):
        return pa.Table.from_batches([], _KEYWORD_SCHEMA)
    view = space.view(records)
    written = space.select(
        {KEY: view[KEY], **{f" {name}": _prose(view.columns[name]) for name in names}}, f"FROM {view.name}"
    )
    progress = Progress(tell, f"finding the keywords of {fetcher.id}", len(records))
    return pa.Table.from_batches(_batches(written, fetcher, fetching, progress), _KEYWORD_SCHEMA)


def _prose(column: SqlColumn) -> str:
    """Each item of a list is a paragraph."""
    if not column.type.item:
        return column.text
    part = SqlColumn("part", column.type.item).text
    return f"array_to_string(list_transform({column.sql}, lambda part: {part}), E'\\n\\n')"


def _batches(
    written: pa.Table, fetcher: FetcherDefinition, fetching: ServiceFetchers, progress: Progress
) -> Iterator[pa.RecordBatch]:
    from dmgen.fetchers.process.keywords import Tagger

    tagger = Tagger(fetcher.process.keywords, [each.keywords for each in fetching.categories.values()])
    for batch in written.to_batches(_RECORDS_PER_BATCH):
        keys, tags = [], []
        for key, *own in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            tags += (found := tagger.tags(filter(None, own)))
            keys += [key] * len(found)
            progress.advance(1)
        if tags:
            groups, names, contents, scores, sentences = zip(*tags, strict=True)
            columns = [
                *map(string_array, (keys, groups, names, contents)),
                from_numpy(np.array(scores)),
                string_array(sentences),
            ]
            yield pa.RecordBatch.from_arrays(columns, schema=_KEYWORD_SCHEMA)
