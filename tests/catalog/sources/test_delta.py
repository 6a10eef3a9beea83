"""Delta tables on the local disk. All data is synthetic."""

import json
import shutil
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.lake_tables import add_deletion_vector, append_delta, commit_delta, delta_actions, orders
from support.source_files import arrow, columns, rows


@pytest.fixture
def folder(sources):
    return sources.folder / "t"


@pytest.fixture
def changed(folder):
    """A partitioned table whose folder has removed and uncommitted files. Its IDs are 1, 2, 5 and 30."""
    append_delta(folder, orders(1, 2, 3, 4), partition_by=["region"])
    table = append_delta(folder, orders(5))
    table.update({"id": "30"}, predicate="id = 3")
    table.delete("id = 4")
    pq.write_table(pa.table({"id": [99]}), folder / "region=east" / "part-uncommitted.parquet")
    return table


def ids(sources, table="t"):
    return sorted(columns(sources.load(table))["id"])


def test_a_folder_is_one_table_with_its_current_rows(sources, changed):
    assert sources.catalog().ids(["S"]) == ["S.t"]
    assert sorted(rows(sources.load())) == [(1, "east"), (2, "west"), (5, "east"), (30, "east")]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ('path = "t"', [1, 2, 5, 30]),
        ('path = "t/"\nformat = "delta"', [1, 2, 5, 30]),
        ('path = "t"\nformat = "parquet"', [1, 2, 5, 30]),
        ('path = "t/**/*.parquet"', [1, 2, 5, 30]),
        ('path = "**/*.parquet"', [1, 2, 5, 30]),
        ('path = "t/*"', [1, 2, 5, 30]),
        ('path = "."', [1, 2, 5, 30]),
        ('path = "t/region=east"', [1, 5, 30]),
        ('path = "*/region=w*/*.parquet"', [2]),
        ('path = ["t/region=west", "t/region=east/*.parquet", "t"]', [1, 2, 5, 30]),
    ],
)
def test_a_path_that_reaches_into_a_table_has_only_current_rows(sources, changed, settings, expected):
    sources.declare(settings, "u")
    assert ids(sources, "u") == expected


def test_tables_and_plain_files_under_one_path(sources):
    append_delta(sources.folder / "t" / "shop=a", orders(1, 2)).delete("id = 1")
    pq.write_table(orders(3), sources.path("t/shop=b/part.parquet"))
    assert rows(sources.load()) == [(2, "west", "a"), (3, "east", "b")]


def test_a_service_folder_that_is_a_table(sources):
    append_delta(sources.folder, orders(1, 2)).delete("id = 1")
    assert sources.catalog().ids(["S"]) == ["S.S"]
    assert ids(sources, "S") == [2]


def test_rows_come_oldest_first_whatever_the_checkpoints(sources, folder):
    for number in range(6):
        table = append_delta(folder, orders(10 * number + 1, 10 * number))
        if number == 3:
            table.create_checkpoint()
            for version in range(3):
                (folder / "_delta_log" / f"{version:020}.json").unlink()
    assert columns(sources.load())["id"] == [1, 0, 11, 10, 21, 20, 31, 30, 41, 40, 51, 50]


def test_the_version_is_the_key(sources, folder):
    append_delta(folder, orders(1))
    first = sources.load()
    pq.write_table(orders(9), folder / "uncommitted.parquet")
    assert (sources.load().fingerprint, sources.load().was_parsed) == (first.fingerprint, False)
    shutil.rmtree(folder)
    append_delta(folder, orders(2))
    assert ids(sources) == [2]
    append_delta(folder, orders(3))
    assert ids(sources) == [2, 3]


@pytest.mark.parametrize("inline", [False, True])
def test_deletion_vectors(sources, folder, inline):
    append_delta(folder, orders(*range(100_000)), configuration={"delta.enableDeletionVectors": "true"})
    append_delta(folder, orders(-1, -2))
    deleted = [0, 7, 70_000, 99_998]
    add_deletion_vector(folder, delta_actions(folder, "add")[0], deleted, inline)
    assert columns(sources.load())["id"] == [*sorted(set(range(100_000)) - set(deleted)), -1, -2]


@pytest.mark.parametrize("mode", ["name", "id"])
def test_mapped_columns(sources, folder, mode):
    def field(name, type_, number):
        metadata = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"col-{number}"}
        return {"name": name, "type": type_, "nullable": True, "metadata": metadata}

    def stored(number, type_):
        return pa.field(f"col-{number}", type_, metadata={"PARQUET:field_id": str(number)})

    # Column 2 was dropped, and column 6 took its name.
    fields = [field("order id", "long", 1), field("at", {"type": "struct", "fields": [field("x", "long", 4)]}, 3)]
    fields += [field("year", "integer", 5), field("note", "string", 6)]
    schema = pa.schema([stored(1, pa.int64()), stored(2, pa.string()), stored(3, pa.struct([stored(4, pa.int64())]))])
    pq.write_table(pa.table([[1], ["old"], [{"col-4": 5}]], schema), path := sources.path("t/Xy/a.parquet"))
    definition = {
        "id": "1",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": ["year"],
        "configuration": {"delta.columnMapping.mode": mode, "delta.columnMapping.maxColumnId": "6"},
    }
    add = {"path": "Xy/a.parquet", "partitionValues": {"col-5": "2024"}, "size": path.stat().st_size}
    protocol = {"minReaderVersion": 2, "minWriterVersion": 5}
    add |= {"modificationTime": 1, "dataChange": True}
    commit_delta(folder, {"protocol": protocol}, {"metaData": definition}, {"add": add})
    assert arrow(sources.load()).to_pylist() == [{"order id": 1, "at": {"x": 5}, "year": 2024, "note": None}]


def test_added_columns_and_typed_partitions(sources, folder):
    keys = {
        "text": ["a b/%é:=", "NULL", None],
        "code": ["007", "1", None],
        "day": [date(2024, 2, 29), date(1960, 1, 1), None],
        "at": [datetime(2024, 1, 1, 10, 0, 0, 123456, UTC), datetime(2024, 1, 1, tzinfo=UTC), None],
        "local": [datetime(2024, 1, 1, 10), datetime(2024, 1, 1, 0, 0, 0, 5), None],
        "flag": [True, False, None],
        "price": [Decimal("1.50"), Decimal("0.00"), None],
        "ratio": [0.1, 1e-7, None],
    }
    first = pa.table({"id": [1, 2, 3], **keys})
    append_delta(folder, first, partition_by=list(keys))
    second = first.set_column(0, "id", [[4, 5, 6]]).append_column("tags", [[["a"], [], None]])
    append_delta(folder, second, schema_mode="merge")
    expected = pa.concat_tables([first, second], promote_options="default")
    assert arrow(sources.load()).sort_by("id").to_pylist() == expected.to_pylist()


def test_a_table_with_no_rows_keeps_its_columns(sources, folder):
    append_delta(folder, orders(1)).delete()
    assert columns(sources.load()) == {"id": [], "region": []}


def test_what_cannot_be_read_is_an_error(sources, folder):
    append_delta(folder, orders(1))
    features = {"readerFeatures": ["hologram"], "writerFeatures": ["hologram"]}
    commit_delta(folder, {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}})
    assert "The Delta table sources/S/t cannot be read" in sources.error() and "hologram" in sources.error()


def test_a_missing_file_or_commit_is_an_error(sources, folder):
    for number in range(3):
        append_delta(folder, orders(number))
    name = delta_actions(folder, "add")[0]["path"]
    (folder / name).write_bytes(b"cut short")
    assert "cannot be read" in sources.error()
    (folder / name).unlink()
    assert f"Cannot read {name}" in sources.error()
    (folder / "_delta_log" / f"{1:020}.json").unlink()
    assert "cannot be read" in sources.error()


def test_a_clone_of_another_table_must_be_declared(sources, folder):
    append_delta(original := sources.folder / "secret", orders(1))
    add = delta_actions(original, "add")[0]
    actions = ({kind: delta_actions(original, kind)[0]} for kind in ("protocol", "metaData"))
    commit_delta(folder, *actions, {"add": add | {"path": (original / add["path"]).as_uri()}})
    assert "outside its folder" in sources.error()
    sources.declare('path = "t"')
    assert ids(sources) == [1]


def test_settings_that_do_not_fit(sources, folder):
    pq.write_table(orders(1), sources.path("plain/a.parquet"))
    sources.declare('path = "plain"\nformat = "delta"')
    assert "is not in a table of the format `delta`" in sources.error()
    append_delta(folder, orders(1))
    sources.declare('delimiter = ";"')
    assert "does not apply to delta tables" in sources.error()


@pytest.mark.parametrize("path", ["t", "t/region=east", "t/**/*.parquet"])
def test_a_table_with_rules_has_no_second_name(sources, changed, path):
    sources.declare(f'path = "{path}"\nrows = ":id == 1"', "u")
    assert sources.catalog().ids(["S"]) == ["S.u"]


def test_a_missing_library_is_named(sources, folder, monkeypatch):
    append_delta(folder, orders(1))
    monkeypatch.setitem(sys.modules, "deltalake", None)
    assert "needs the package deltalake" in sources.error() and "dmgen[delta]" in sources.error()


def test_the_whole_table_is_watched(sources):
    append_delta(outside := sources.root / "lake", orders(1), partition_by=["region"])
    sources.declare('path = "../../lake/region=east/*.parquet"')
    assert outside.resolve() in sources.catalog().watched_paths()


def test_a_fetcher_takes_the_newest_record_of_a_key(project):
    for region in ("old", "new"):
        append_delta(project.root / "lake", pa.table({"id": [1], "region": [region]}))
    project.write("sources/S/service.toml", '[fetchers.f]\ncategory = "order"\nkey = "id"\npath = "../../lake"')
    assert project.run("fetch").status == 0
    assert [row["region"] for row in project.query('Table("S.order")')] == ["new"]


@pytest.mark.slow
def test_an_unchanged_build_loads_no_library(project):
    append_delta(project.root / "sources/S/t", orders(1, 2))
    project.write("sites/index.dm", 'Table("S.t")')
    project.build()
    python, *arguments = project.command("build")
    imports = subprocess.run(
        [python, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
    ).stderr
    assert "deltalake" not in imports and "pyarrow" not in imports
