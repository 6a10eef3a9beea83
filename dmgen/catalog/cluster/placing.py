"""Which files of this machine are left for the cluster to read."""

from __future__ import annotations

from functools import partial

from dmgen.catalog.cluster.cluster import cluster_of
from dmgen.catalog.cluster.executors import Passes
from dmgen.catalog.cluster.parquet_rows import misfit, place_parquet
from dmgen.catalog.cluster.text_rows import place_text
from dmgen.catalog.source import Context, Rows
from dmgen.formats.columnar import footer, need_no_copy
from dmgen.formats.request import Input, Request

TEXT_FORMATS = ("csv", "tsv", "json", "jsonl", "access-log")
# Below this, one machine has read a table before a cluster has begun.
LARGE_BYTES = 32 << 20


def placed_rows(inputs: list[Input], request: Request, version: str, context: Context) -> Rows | None:
    """None if this machine is to read them. The engine then finds the typed copy, or is sent it."""
    kind = request.settings.format
    if kind not in (*TEXT_FORMATS, "parquet") or sum(source.content.size for source in inputs) < LARGE_BYTES:
        return None
    footers = [footer(source) for source in inputs if kind == "parquet"]
    if footers and (misfit(inputs, footers) or need_no_copy(inputs, [schema for schema, _ in footers])):
        return None
    cluster = partial(cluster_of, context.settings, context.store)
    if (files := cluster().find_shared_files([source.path for source in inputs])) is None:
        return None
    if footers:
        return Rows(place_parquet(inputs, footers, files, cluster), version, is_fresh=False)
    passes = Passes(cluster, request.table_id, version, context.store)
    return Rows(place_text(inputs, request, passes, cluster), version, is_fresh=passes.have_run)
