"""Which files a folder or a glob stands for."""

import pytest
from support.source_files import rows

from dmgen.catalog.sources.discovery import sqlite_file_path


@pytest.mark.parametrize("path", ["out", "out/**", "out/**/*.csv", "out/*", "out/*/*.csv", "**/*.csv"])
def test_hidden_folders_are_skipped_but_partitions_are_not(sources, path):
    for name in ("_temporary/0/_day=1/a.csv", "_temporary/a.csv", ".staging/a.csv", "_day=1/_b=1.csv", "_day=1/a.csv"):
        sources.write(f"out/{name}", "n\n5\n")
    sources.declare(f'path = "{path}"')
    assert rows(sources.load()) == [(5, 1)]


@pytest.mark.parametrize("path", ["_raw/*/*.csv", "_raw/**/*.csv", "*/_raw/*.csv", "**/_r*/*.csv"])
def test_a_glob_may_name_a_hidden_folder(sources, path):
    sources.write("_raw/a/a.csv", "n\n5\n")
    sources.write("b/_raw/a.csv", "n\n5\n")
    sources.declare(f'path = "{path}"')
    assert rows(sources.load()) == [(5,)]


def test_only_hives_marker_is_a_null_partition(sources):
    for value in ("NULL", "__HIVE_DEFAULT_PARTITION__", "x"):
        sources.write(f"t/k={value}/a.csv", "n\n5\n")
    assert [key for _, key in rows(sources.load())] == ["NULL", None, "x"]


@pytest.mark.parametrize(
    "url", ["a/b.db", "sqlite:///a/b.db", "sqlite+pysqlite:///a/b.db?mode=ro", "duckdb:////a/b.db", "file:a/b.db?x=1"]
)
def test_the_file_in_a_database_url(url):
    assert sqlite_file_path(url) == "a/b.db"
