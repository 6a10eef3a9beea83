"""The table of readers is complete, and a format loads only its own reader."""

import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dmgen.formats import readers
from dmgen.formats.lakes.snapshot import LAKE_FORMATS
from dmgen.formats.names import CONTAINER_FORMATS, EXTENSIONS
from dmgen.settings.service import FORMATS

LOAD_AND_LIST_MODULES = """
import sys
from pathlib import Path
from dmgen.cache.store import CacheStore
from dmgen.catalog.catalog import Catalog
from dmgen.settings.project import ProjectSettings

Catalog(Path(), ProjectSettings(), CacheStore(Path(".dmgen"), 10**9)).load("S.t")
print(*sys.modules)
"""
OTHER_LIBRARIES = {"adbc_driver_manager", "chardet", "duckdb", "pandas", "pyarrow.json", "python_calamine", "sqlite3"}


def test_every_format_has_a_reader_that_exists():
    assert set(readers.READERS) == set(FORMATS) - set(LAKE_FORMATS) == set(EXTENSIONS.values())
    for name, reader in readers.READERS.items():
        assert callable(readers._load(reader.read))
        assert callable(readers._load(reader.list_tables)) if name in CONTAINER_FORMATS else not reader.list_tables


@pytest.mark.parametrize(("extension", "own_module"), [("csv", "tabular.csv_reader"), ("parquet", "columnar")])
def test_a_format_loads_no_other_reader(sources, extension, own_module):
    if extension == "csv":
        sources.write("t.csv", "a\n1\n")
    else:
        pq.write_table(pa.table({"a": [1]}), sources.path("t.parquet"))
    loaded = set(
        subprocess.check_output([sys.executable, "-c", LOAD_AND_LIST_MODULES], cwd=sources.root, text=True).split()
    )
    reader_modules = {f"dmgen.formats.{reader.read.partition(':')[0]}" for reader in readers.READERS.values()}
    assert loaded & (reader_modules | OTHER_LIBRARIES) == {f"dmgen.formats.{own_module}"}
