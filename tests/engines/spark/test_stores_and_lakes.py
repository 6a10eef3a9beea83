"""Lake tables and object stores in a build on Spark. All data is synthetic."""

import socket

from support.lake_tables import append_delta, create_iceberg, orders


def test_a_local_lake_table_is_the_same_on_both_engines(project, on_both):
    append_delta(project.root / "sources/T/t", orders(1, 2, 3)).delete("id = 2")
    assert on_both(project, 'Sum(Table("T.t"):id)').out.strip() == "4"


def test_the_cluster_does_not_read_a_lake_tables_files(project, connect, tmp_path):
    append_delta(tmp_path / "delta", orders(1, 2), partition_by=["region"])
    create_iceberg(tmp_path / "iceberg", orders(1).schema).append(orders(1))
    for path in ("delta", "delta/region=east/*.parquet", "iceberg/data"):
        project.write("sources/T/service.toml", f'[tables.t]\npath = "file://{tmp_path}/{path}"')
        assert "part of a Delta or Iceberg table" in project.error("query", "--engine", connect, 'Table("T.t")')


def test_this_machine_asks_a_store_that_spark_has_no_connector_for(project, connect, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        variables = {"ACCESS_KEY_ID": "synthetic", "SECRET_ACCESS_KEY": "synthetic", "REGION": "us-east-1"}
        variables |= {"EC2_METADATA_DISABLED": "true", "ENDPOINT_URL_S3": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        for name, value in variables.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for scheme in ("s3", "s3a"):
            project.write("sources/T/service.toml", f'[tables.t]\npath = "{scheme}://bucket/*.csv"\ntimeout = "1s"')
            assert "its store did not answer" in project.error("query", "--engine", connect, 'Table("T.t")')
