"""A real Spark Connect server on loopback. DMGEN_TEST_SPARK names one that is running already, to save its start."""

import os
import shutil
import socket
import subprocess
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

# These tests are short, so Java's quick compiler and plain collector finish them sooner.
QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=400m"


@pytest.fixture(scope="session", autouse=True)
def spark_home():
    if not (spec := find_spec("pyspark")) or not shutil.which("java"):
        pytest.skip("needs pyspark and Java")
    return Path(spec.origin).parent


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as taken:
            return taken.getsockname()[1]

    return find


@pytest.fixture(scope="session")
def connect(spark_home, free_port, tmp_path_factory):
    """The server's URL. The server is not configured with this Python or with dmgen."""
    if url := os.environ.get("DMGEN_TEST_SPARK"):
        yield url
        return
    port, folder = free_port(), tmp_path_factory.mktemp("spark")
    conf = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": 2,
    }
    command = [spark_home / "bin" / "spark-submit", "--master", "local[2]", "--driver-memory", "2g"]
    command += ["--driver-java-options", QUICK_JAVA, *(f"--conf={key}={value}" for key, value in conf.items())]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    env = os.environ | {"SPARK_HOME": str(spark_home), "SPARK_LOCAL_IP": "127.0.0.1", "PYTHONPATH": ""}
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log) as server,
    ):
        try:
            while True:
                assert server.poll() is None, (folder / "log").read_text()
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.2)
            yield f"sc://127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture(scope="session")
def on_both(connect):
    """Runs a query on each engine, asserts that their output or error is the same, and returns DuckDB's result."""

    def run(project, text, *arguments):
        on_duckdb, on_spark = (
            project.run("query", "--format", "json", "--engine", engine, *arguments, "--", text)
            for engine in ("duckdb", connect)
        )
        assert on_spark.status == on_duckdb.status, f"{text}\n{on_duckdb.err}{on_spark.err}"
        assert on_spark.out.splitlines() == on_duckdb.out.splitlines(), text
        assert not on_duckdb.status or on_spark.err == on_duckdb.err
        return on_duckdb

    return run
