"""The limits and guarantees of the HTTP server behind `dmgen service`, run with a fake service on loopback."""

import http.client
import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing

import pyarrow as pa
import pytest

HEADERS = {"Authorization": "Bearer key"}
SCRIPT = """
import itertools, sys, time
import pyarrow as pa
from dmgen.project.service_export import NotModified, TableStream
from dmgen.server import service_host

service_host._MAX_JOBS, service_host._STALL_TIMEOUT_SECONDS = 2, 1
BATCH = pa.record_batch({"n": range(100_000)})

def failing():
    yield BATCH
    raise RuntimeError("the disk is gone")

def slow():
    yield BATCH
    time.sleep(2)
    yield BATCH

class Service:
    def table(self, user, name, version):
        batches = {"failing": failing(), "slow": slow(), "endless": itertools.repeat(BATCH), "listed": [BATCH]}[name]
        return NotModified() if version == "1" else TableStream(BATCH.schema, batches, "1")

    def message(self, user, name, arguments):
        time.sleep(arguments["seconds"])
        return {"value": name}

host = service_host.ServiceHost(Service(), "127.0.0.1", 0, "key")
print(host.url.rpartition(":")[2], flush=True)
try:
    host.serve_forever()
except KeyboardInterrupt:
    pass
"""


class Host:
    def __init__(self):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen([sys.executable, "-c", SCRIPT], text=True, **pipes)
        self.port = int(self.process.stdout.readline())

    def open(self, path, body=None, method=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        headers = HEADERS | {"Connection": "close"} | {name.replace("_", "-"): each for name, each in headers.items()}
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
        return connection.getresponse()

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), 30)

    def stop(self):
        """Interrupt the server, and return its log."""
        self.process.send_signal(signal.SIGINT)
        return self.process.communicate(timeout=30)[1]


@pytest.fixture(scope="module")
def host():
    yield (host := Host())
    host.stop()


@pytest.mark.slow
def test_headers(host):
    table, unchanged = host.open("/tables/listed"), host.open("/tables/listed", If_None_Match='"1"')
    denied = host.open("/tables/listed", Authorization="Bearer wrong")
    assert [each.status for each in (table, unchanged, denied)] == [200, 304, 401]
    assert {each.headers["cache-control"] for each in (table, unchanged, denied)} == {"no-store"}
    assert (table.headers["etag"], denied.headers["www-authenticate"]) == ('"1"', "Bearer")
    assert int(table.headers["content-length"]) == len(body := table.read())
    assert pa.ipc.open_stream(body).read_all().num_rows == 100_000


@pytest.mark.slow
def test_only_a_get_uses_up_a_ticket(host):
    ticket = json.load(host.open("/messages/m", b'{"seconds": 0.5}', Prefer="wait=0"))["ticket"]
    assert host.open(f"/tickets/{ticket}", method="HEAD").status == 404
    assert json.load(host.open(f"/tickets/{ticket}")) == {"value": "m"}


def test_a_stream_that_fails_has_no_end_marker(host):
    with pytest.raises(http.client.IncompleteRead) as raised:
        host.open("/tables/failing").read()
    assert not raised.value.partial.endswith(b"\xff\xff\xff\xff\0\0\0\0")


def test_an_unexpected_exception_is_a_json_error(host):
    response = host.open("/tables/unknown")
    assert (response.status, list(json.load(response))) == (500, ["error"])


def test_arguments_over_the_limit_are_rejected(host):
    assert host.open("/messages/m", b"", Content_Length=str(2**24 + 1)).status == 413
    assert host.open("/messages/m", iter([b" " * 2**24, b" "])).status == 413


@pytest.mark.slow
@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"GET /cat",
        b"POST /messages/m HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer key\r\nContent-Length: 9\r\n\r\n{",
    ],
)
def test_a_client_that_stops_sending_is_dropped(host, sent):
    with host.connect() as connection:
        connection.sendall(sent)
        assert connection.recv(100) == b""


@pytest.mark.slow
def test_a_client_that_stops_receiving_is_dropped(host):
    with closing(host.open("/tables/endless")) as response:
        time.sleep(3)
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            for _ in range(200):
                response.read(2**20)


@pytest.mark.slow
def test_a_slow_table_is_not_taken_for_a_stalled_client(host):
    assert pa.ipc.open_stream(host.open("/tables/slow").read()).read_all().num_rows == 200_000


@pytest.mark.slow
def test_jobs_are_limited_and_the_server_stops_cleanly_while_they_run():
    host = Host()
    try:
        stream = host.open("/tables/endless")
        responses = [host.open("/messages/m", '{"seconds": 600}', Prefer="wait=0") for _ in range(3)]
        assert [each.status for each in responses] == [202, 202, 503]
        poll = http.client.HTTPConnection("127.0.0.1", host.port)
        poll.request("GET", f"/tickets/{json.load(responses[0])['ticket']}", headers=HEADERS)
        assert host.open("/tickets/unknown").status == 404
    finally:
        log = host.stop()
    assert (log, stream.status) == ("", 200)
