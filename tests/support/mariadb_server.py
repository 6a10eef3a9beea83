"""A real MariaDB on loopback."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.postgres_server import PASSWORD, free_port

_OPTIONS = ["--no-defaults", "--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
# A zone far from UTC shows any value that goes through the server's local time.
_ZONE = "--default-time-zone=+09:00"
_AS_ROOT = ["--user=root"] if os.geteuid() == 0 else []


class MariaDb:
    """A server with the database `shop`, on which `reader` has every privilege."""

    def __init__(self, folder):
        self.socket = folder / "socket"
        self.port = free_port()
        self.url = f"mysql://reader:{PASSWORD}@127.0.0.1:{self.port}/shop"

    def run(self, program, *arguments, sql=""):
        """Run one of the client programs as the administrator, and return what it prints."""
        command = [program, "--no-defaults", f"--socket={self.socket}", "-uroot", "--default-character-set=utf8mb4"]
        result = subprocess.run([*command, *arguments], input=sql.encode(), capture_output=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def execute(self, sql):
        return self.run("mariadb", "--skip-column-names", "shop", sql=sql).decode().strip()


@pytest.fixture(scope="session")
def mariadb():
    with running_mariadb() as server:
        yield server


@contextmanager
def running_mariadb():
    pytest.importorskip("pymysql", reason="dmgen[mysql] is not installed")
    program = shutil.which("mariadbd") or shutil.which("mariadbd", path="/usr/sbin")
    if not program:
        pytest.skip("MariaDB is not installed")
    with tempfile.TemporaryDirectory() as name:
        server, log = MariaDb(Path(name)), Path(name, "log")
        options = [*_OPTIONS, *_AS_ROOT, f"--datadir={name}/data"]
        setup = ["mariadb-install-db", *options, "--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(setup, check=True, capture_output=True)
        addresses = ["--bind-address=127.0.0.1", f"--port={server.port}", f"--socket={server.socket}"]
        with (
            log.open("w") as errors,
            subprocess.Popen([program, *options, *addresses, _ZONE, "--skip-name-resolve"], stderr=errors) as process,
        ):
            try:
                while "ready for connections" not in log.read_text():
                    assert process.poll() is None, log.read_text()
                    time.sleep(0.05)
                account = f"CREATE USER reader IDENTIFIED BY '{PASSWORD}'; GRANT ALL ON shop.* TO reader"
                server.run("mariadb", sql=f"CREATE DATABASE shop CHARACTER SET utf8mb4; {account}")
                yield server
            finally:
                process.kill()
