"""A real PostgreSQL on loopback, and a real PgBouncer in front of it."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

PASSWORD = "hunter2"
# PostgreSQL and PgBouncer refuse to run as root.
_USER = "nobody" if os.geteuid() == 0 else None
_POOLER_SETTINGS = """
[databases]
postgres = host=127.0.0.1 port={server_port}

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = md5
auth_file = users.txt
pool_mode = transaction
default_pool_size = {size}
server_round_robin = 1
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __init__(self, binaries, folder):
        self.binaries, self.folder = binaries, folder
        self.port = free_port()
        self.url = f"postgresql://reader:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def run(self, program, *arguments):
        command = [self.binaries / program, *arguments]
        return subprocess.run(command, user=_USER, cwd=self.folder, check=True, capture_output=True).stdout

    def execute(self, sql, url=None):
        """Run SQL as another client would, and return what it prints."""
        return self.run("psql", "-XAt", "-v", "ON_ERROR_STOP=1", "-c", sql, url or self.url).decode().strip()


@pytest.fixture(scope="module")
def postgres():
    with running_postgres() as server:
        yield server


@contextmanager
def running_postgres():
    pytest.importorskip("adbc_driver_postgresql", reason="dmgen[postgres] is not installed")
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1]:
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as name:
        server = Postgres(Path(found[-1]).resolve().parent, Path(name))
        if _USER:
            shutil.chown(name, _USER)
        (server.folder / "password").write_text(PASSWORD)
        server.run(
            "initdb", "-D", "data", "-U", "reader", "--pwfile=password", "-A", "md5", "-E", "UTF8", "--locale=C", "-N"
        )
        options = f"-h 127.0.0.1 -p {server.port} -k '' -F"
        server.run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")
        try:
            yield server
        finally:
            server.run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


@contextmanager
def pgbouncer(server, size):
    """Yield the URL of a PgBouncer in transaction mode, whose clients take turns on `size` server connections."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not program:
        pytest.skip("PgBouncer is not installed")
    port, log = free_port(), server.folder / "pgbouncer.log"
    (server.folder / "users.txt").write_text(f'"reader" "{PASSWORD}"\n')
    (server.folder / "pgbouncer.ini").write_text(_POOLER_SETTINGS.format(server_port=server.port, port=port, size=size))
    with (
        log.open("w") as errors,
        subprocess.Popen([program, "pgbouncer.ini"], user=_USER, cwd=server.folder, stderr=errors) as process,
    ):
        try:
            while "process up" not in log.read_text():
                assert process.poll() is None, log.read_text()
                time.sleep(0.02)
            yield server.url.replace(f":{server.port}/", f":{port}/")
        finally:
            process.kill()
