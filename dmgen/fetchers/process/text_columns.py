"""Extracts a table of keyword tags from the free-text columns of records."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from dmgen.catalog.source import SourceContext
from dmgen.fetchers.process.records import KEY
from dmgen.fetchers.workspace import SqlColumn, Workspace
from dmgen.formats.arrays import from_numpy, string_array
from dmgen.formats.request import Progress
from dmgen.plan.types import matching_names
from dmgen.settings.fetchers import FetcherDefinition, ServiceFetchers

_COLUMNS = ("entity", "group", "tag", "content", "score", "sentence")
_KEYWORD_SCHEMA = pa.schema({name: pa.float64() if name == "score" else pa.string() for name in _COLUMNS})
_RECORDS_PER_BATCH = 2000


def keyword_tags(
    db: Workspace, records: pa.Table, fetcher: FetcherDefinition, service: ServiceFetchers, context: SourceContext
) -> pa.Table:
    names = [found for name in fetcher.process.text for found in matching_names(name, records.column_names)[:1]]
    if not names or not len(records):
        return pa.Table.from_batches([], _KEYWORD_SCHEMA)
    from dmgen.fetchers.process.keywords import Tagger  # noqa: PLC0415 (only text columns need textblob)

    tagger = Tagger(fetcher.process.keywords, [each.keywords for each in service.categories.values()])
    view, batches = db.view(records), []
    columns = {f" {name}": _free_text_sql(view.columns[name]) for name in names}
    texts = db.select({KEY: view[KEY], **columns}, f"FROM {view.name}")
    progress = Progress(context.report_progress, f"finding the keywords of {fetcher.id}", len(records))
    for batch in texts.to_batches(_RECORDS_PER_BATCH):
        keys, tags = [], []
        for key, *values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            tags += (found := tagger.tags(filter(None, values)))
            keys += [key] * len(found)
            progress.advance(1)
        if tags:
            groups, tag_names, contents, scores, sentences = zip(*tags, strict=True)
            strings = map(string_array, (keys, groups, tag_names, contents))
            arrays = [*strings, from_numpy(np.array(scores)), string_array(sentences)]
            batches.append(pa.RecordBatch.from_arrays(arrays, schema=_KEYWORD_SCHEMA))
    return pa.Table.from_batches(batches, _KEYWORD_SCHEMA)


def _free_text_sql(column: SqlColumn) -> str:
    """Return SQL for a column as free text. Each item of a list becomes a paragraph."""
    if not column.type.item:
        return column.text
    part = SqlColumn("part", column.type.item).text
    return f"array_to_string(list_transform({column.sql}, lambda part: {part}), E'\\n\\n')"
