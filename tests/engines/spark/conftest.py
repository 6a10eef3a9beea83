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
    """The server's URL. It is told nothing of this Python or of dmgen."""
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
    """Runs a query on each engine, asserts that they print or fail alike, and gives what they printed."""

    def run(project, text, *arguments):
        ours, theirs = (
            project.run("query", "--format", "json", "--engine", engine, *arguments, "--", text)
            for engine in ("duckdb", connect)
        )
        assert theirs.status == ours.status, f"{text}\n{ours.err}{theirs.err}"
        assert theirs.out.splitlines() == ours.out.splitlines(), text
        assert not ours.status or theirs.err == ours.err
        return ours

    return run
