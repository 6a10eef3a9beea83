"""Iceberg tables on the local disk. All data is synthetic."""

import gzip
import json
import shutil
from pathlib import Path
from random import Random
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.lake_tables import create_iceberg, delete_iceberg_rows, iceberg_files, orders
from support.source_files import columns, rows

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(sources):
    return sources.folder / "t"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A partitioned table whose folder has removed and uncommitted files."""
    folder = tmp_path_factory.mktemp("warehouse") / "t"
    table = create_iceberg(folder, orders(1).schema, "region")
    table.append(orders(1, 2, 3, 4))
    table.delete("id == 3")
    table.append(orders(5))
    pq.write_table(orders(99), folder / "data" / "uncommitted.parquet")
    moved = folder.with_name("moved")
    return folder.rename(moved)


@pytest.fixture
def copied(written, folder):
    """The metadata files of a copy of that table, oldest first. Its IDs are 1, 2, 4 and 5."""
    shutil.copytree(written, folder)
    return sorted(folder.glob("metadata/*.metadata.json"))


def ids(sources, table="t"):
    return sorted(columns(sources.load(table))["id"])


def test_a_moved_folder_is_one_table_with_its_current_rows(sources, copied):
    assert sources.catalog().ids(["S"]) == ["S.t"]
    assert sorted(rows(sources.load())) == [(1, "east"), (2, "west"), (4, "west"), (5, "east")]


def test_a_warehouse(sources, written):
    shutil.copytree(written, sources.folder / "sales.db" / "orders")
    assert ids(sources, "sales.orders") == [1, 2, 4, 5]


@pytest.mark.parametrize(
    ("path", "expected"),
    [("t/data", [1, 2, 4, 5]), ("t/**/*.parquet", [1, 2, 4, 5]), ("t/*", [1, 2, 4, 5]), ("t/data/*east", [1, 5])],
)
def test_a_path_that_reaches_into_a_table_has_only_current_rows(sources, copied, path, expected):
    sources.declare(f'path = "{path}"', "u")
    assert ids(sources, "u") == expected


def test_a_metadata_file_names_its_version_and_closes_the_folder(sources, copied):
    sources.declare(f'path = "t/metadata/{copied[2].name}"\nprivate = ["region"]', "u")
    assert ids(sources, "u") == [1, 2, 3, 4]
    assert sources.catalog().ids(["S"]) == ["S.u"]


def test_a_hint_names_a_catalogs_file(sources, copied):
    for hint in (copied[2].name, copied[2].name.removesuffix(".metadata.json") + "\n", "2"):
        sources.write("t/metadata/version-hint.text", hint)
        assert ids(sources) == [1, 2, 3, 4]
    sources.write("t/metadata/version-hint.text", "70")
    assert "names a version that has no metadata file" in sources.error()


@pytest.mark.parametrize("hint", [None, "10", "9"])
def test_numbered_metadata_files(sources, copied, hint):
    for number, path in enumerate(reversed(copied)):
        path.with_name(f"v{10 - number}.gz.metadata.json").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    if hint:
        sources.write("t/metadata/version-hint.text", hint)
    assert ids(sources) == [1, 2, 4, 5]


def test_failed_commits(sources, copied):
    shutil.copy(copied[2], copied[3].with_name(f"00003-{uuid4()}.metadata.json"))
    assert ids(sources) == [1, 2, 4, 5]
    shutil.copy(copied[4], copied[4].with_name(f"00004-{uuid4()}.metadata.json"))
    assert "Only its catalog knows" in sources.error()


def test_a_table_that_was_dropped_and_created_again(sources, copied, folder):
    create_iceberg(folder, orders(1).schema).append(orders(7))
    assert ids(sources) == [7]


@pytest.mark.parametrize("version", ["1", "2"])
def test_schema_evolution_and_row_order(sources, folder, version):
    from pyiceberg.types import LongType, StringType

    table = create_iceberg(folder, pa.schema([("a", pa.int32()), ("b", pa.string())]), **{"format-version": version})
    assert columns(sources.load()) == {"a": [], "b": []}
    table.append(pa.table({"a": pa.array([2, 1], pa.int32()), "b": ["x", "y"]}))
    table.update_schema().update_column("a", LongType()).delete_column("b").commit()
    table.update_schema().rename_column("a", "id").add_column("b", StringType()).commit()
    table.append(pa.table({"id": [2**40], "b": ["new"]}))
    assert rows(sources.load()) == [(2, None), (1, None), (2**40, "new")]


def test_a_rollback(sources, folder):
    table = create_iceberg(folder, orders(1).schema)
    table.append(orders(1))
    first = table.current_snapshot().snapshot_id
    table.append(orders(2))
    assert ids(sources) == [1, 2]
    table.manage_snapshots().rollback_to_snapshot(first).commit()
    assert ids(sources) == [1]


def test_position_deletes_in_a_moved_table(sources, folder, tmp_path):
    table = create_iceberg(tmp_path / "first", orders(1).schema)
    table.append(orders(*range(200_000)))
    deleted = [0, 150_000, 199_999]
    delete_iceberg_rows(table, pa.table({"file_path": iceberg_files(table) * 3, "pos": deleted}))
    (tmp_path / "first").rename(folder)
    assert columns(sources.load())["id"] == sorted(set(range(200_000)) - set(deleted))


def test_deletion_vectors_of_version_3(sources, folder):
    table = create_iceberg(folder, orders(1).schema)
    table.append(orders(10, 11, 12, 13))
    delete_iceberg_rows(table, pa.table({"file_path": iceberg_files(table) * 2, "pos": [0, 2]}), as_vector=True)
    newest = max(folder.glob("metadata/*.metadata.json"))
    newest.write_text(json.dumps(json.loads(newest.read_text()) | {"format-version": 3, "next-row-id": 4}))
    assert ids(sources) == [11, 13]


@pytest.mark.parametrize("seed", range(3))
def test_equality_deletes_match_a_replay(sources, folder, seed):
    random, expected = Random(seed), []
    schema = pa.schema([("id", pa.int64()), ("region", pa.string()), ("kind", pa.string())])
    table = create_iceberg(folder, schema, "region")

    def some_rows(count):
        choices = {"id": [1, 2, 3, None], "region": ["east", "west"], "kind": ["a", "b", None]}
        return [{name: random.choice(values) for name, values in choices.items()} for _ in range(count)]

    for _ in range(4):
        expected += (added := some_rows(20))
        table.append(pa.Table.from_pylist(added, schema))
        keys, region = random.choice([["id"], ["id", "kind"]]), random.choice([None, "east"])
        deleted = pa.Table.from_pylist(some_rows(2), schema).select(keys)
        delete_iceberg_rows(table, deleted, [region] if region else [])
        expected = [
            row
            for row in expected
            if {key: row[key] for key in keys} not in deleted.to_pylist() or region not in (None, row["region"])
        ]
    table.update_schema().delete_column("kind").commit()
    assert sorted(rows(sources.load()), key=str) == sorted(((row["id"], row["region"]) for row in expected), key=str)


def test_added_files_outside_the_folder(sources, folder, tmp_path):
    pq.write_table(orders(1), tmp_path / "outside.parquet")
    table = create_iceberg(folder, orders(1).schema)
    table.add_files([str(tmp_path / "outside.parquet")])
    assert ids(sources) == [1]
    pq.write_table(orders(2), sources.path("other.parquet"))
    table.add_files([str(sources.path("other.parquet"))])
    assert "must declare it" in sources.error()
    sources.declare('path = "t"')
    assert ids(sources) == [1, 2]
    sources.declare('path = "t"\nprivate = ["id"]')
    assert "open tables under sources/" in sources.error(shows_causes=True)


def test_what_cannot_be_read_is_an_error(sources, copied, folder):
    metadata = json.loads(copied[-1].read_text())
    copied[-1].write_text(json.dumps(metadata | {"format-version": 9}))
    assert "The Iceberg table sources/S/t cannot be read" in sources.error()
    copied[-1].write_text(json.dumps(metadata))
    for path in Path(folder, "data", "region=west").iterdir():
        path.unlink()
    assert "No such file" in sources.error()
