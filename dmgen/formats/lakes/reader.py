"""Reads files among which there are lake tables, each with its own library."""

from __future__ import annotations

from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec

from dmgen.cache.digests import digest
from dmgen.errors import DmError
from dmgen.formats.columnar import read_parquet
from dmgen.formats.parsed_table import ParsedTable, cache_table, load_cached_table
from dmgen.formats.request import InputFile, ReadRequest
from dmgen.formats.version import readers_version

_PACKAGES = {"delta": "deltalake", "iceberg": "pyiceberg"}


def read_with_lake_tables(inputs: list[InputFile], request: ReadRequest) -> ParsedTable:
    """Read lake tables, and any plain Parquet files beside them, as one table."""
    request.progress.begin(f"reading {request.table_id}", 0)
    if len(inputs) == 1 and not inputs[0].partition:
        return _read_snapshot(inputs[0], request)
    files = []
    for source in inputs:
        parts = _read_snapshot(source, request).parts if source.snapshot else [source.path]
        files += [replace(source, path=part, snapshot=None) for part in parts]
    return read_parquet(files, request)


def _read_snapshot(source: InputFile, request: ReadRequest) -> ParsedTable:
    assert source.snapshot
    format_, key = source.snapshot.format, digest("snapshot", readers_version(), source.content.fingerprint)
    if cached := load_cached_table(key, request.store):
        return cached
    if not find_spec(package := _PACKAGES[format_]):
        message = f"{request.table_id} is in the {format_.title()} format, which needs the package {package}."
        raise DmError(message, hint=f"install it with `pip install 'dmgen[{format_}]'`")
    reader = import_module(f"dmgen.formats.lakes.{format_}")
    parsed: ParsedTable = reader.read_snapshot(source.snapshot, source.display_path, request)
    cache_table(key, parsed, request.store)
    return parsed
