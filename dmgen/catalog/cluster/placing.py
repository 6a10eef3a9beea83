"""Which files of this machine are left for the cluster to read."""

from __future__ import annotations

from functools import partial

from dmgen.catalog.cluster.cluster import get_cluster
from dmgen.catalog.cluster.executors import CachedPasses
from dmgen.catalog.cluster.parquet_rows import first_incompatible_file, place_parquet
from dmgen.catalog.cluster.text_rows import place_text
from dmgen.catalog.source import SourceContext, SourceRows
from dmgen.formats.columnar import can_read_in_place, read_footer
from dmgen.formats.request import InputFile, ReadRequest

TEXT_FORMATS = ("csv", "tsv", "json", "jsonl", "access-log")
# Below this, one machine has read a table before a cluster has begun.
LARGE_BYTES = 32 << 20


def place_on_cluster(
    inputs: list[InputFile], request: ReadRequest, version: str, context: SourceContext
) -> SourceRows | None:
    """None if this machine is to read them. The engine then finds the typed copy, or is sent it."""
    kind = request.settings.format
    if kind not in (*TEXT_FORMATS, "parquet") or sum(source.content.size for source in inputs) < LARGE_BYTES:
        return None
    footers = [read_footer(source) for source in inputs if kind == "parquet"]
    if footers and (
        first_incompatible_file(inputs, footers) or can_read_in_place(inputs, [schema for schema, _ in footers])
    ):
        return None
    cluster = partial(get_cluster, context.settings, context.store)
    if (files := cluster().find_shared_files([source.path for source in inputs])) is None:
        return None
    if footers:
        return SourceRows(place_parquet(inputs, footers, files, cluster), version, is_fresh=False)
    passes = CachedPasses(cluster, request.table_id, version, context.store)
    return SourceRows(place_text(inputs, request, passes, cluster), version, is_fresh=passes.have_run)
