import subprocess
import sys

import pytest

HIDE_PYSPARK = "import runpy, sys; sys.modules['pyspark'] = None; runpy.run_module('dmgen', run_name='__main__')"


@pytest.mark.slow
def test_only_the_spark_engine_needs_pyspark(project):
    project.write("sources/T/t.csv", "n\n1\n")

    def query(engine):
        command = [sys.executable, "-c", HIDE_PYSPARK, "query", "--engine", engine, 'Count(Table("T.t"))']
        return subprocess.run(command, cwd=project.root, capture_output=True, text=True)

    assert query("duckdb").stdout == "1\n"
    error = query("local").stderr
    assert "pip install 'dmgen[spark]'" in error and "Traceback" not in error
