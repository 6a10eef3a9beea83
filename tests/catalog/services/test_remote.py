"""Services in another process: a real `dmgen service`, and servers on loopback that misbehave."""

import http.client
import json
import os
import re
import socket
import subprocess
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pytest

TOKEN = "a-token-for-tests"
CODE = """
import datetime, decimal, itertools, os, time
import pyarrow as pa
from dmgen import Service
service = Service()
calls = []

@service.table(version=lambda user: 1)
def mine(user):
    "Whose it is."
    calls.append(user.id)
    return [{"who": user.id or "anyone"}]

@service.table
def failing(user):
    yield pa.table({"n": [1]})
    raise RuntimeError("the disk is gone")

@service.message
def called(user):
    return len(calls)

@service.message
def echo(user, **given):
    return {"groups": user.groups, **given}

@service.message
def listed(user):
    return pa.table({"n": [1, 2]})

@service.message
def large(user, size: int):
    return "x" * size

@service.message
def endless(user):
    return itertools.count()

@service.message(timeout="1min")
def long_job(user, seconds: float):
    time.sleep(seconds)
    return "done"
"""
RULES = """
[tables.log]
rows = ":user == $User.id"
private = ["address"]
[tables.ops]
allow = ["ops"]
default_range = { column = "day", last = "1d" }
"""


@pytest.fixture(scope="module")
def port(make_project):
    remote = make_project()
    remote.write("sources/Remote/service.py", CODE)
    remote.write("sources/Remote/service.toml", RULES)
    remote.write("sources/Remote/log.csv", "user,address,n\nalice,MARK-1,1\nalice,MARK-1,2\nalice,,3\nbob,MARK-2,4\n")
    remote.write("sources/Remote/ops.csv", "day,unclear\n2017-07-01,03/04/2017\n2017-07-09,05/04/2017\n")
    remote.write("sources/Other/t.csv", "a\n1\n")
    command, environment = remote.command("service", "Remote", "--port", 0), os.environ | {"DMGEN_SERVICE_TOKEN": TOKEN}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        yield int(re.search(r":(\d+)\.", process.stderr.readline())[1])
        process.terminate()
        assert "Traceback" not in (log := process.stderr.read()) and TOKEN not in log


def connect(project, port, settings=""):
    project.write("dmgen.toml", '[users.alice]\ngroups = ["ops"]\n[users.bob]\n')
    project.write("sources/R/service.toml", f'url = "http://127.0.0.1:{port}"\ntoken = "{TOKEN}"\n{settings}')
    return project


@pytest.fixture
def local(project, port):
    return connect(project, port)


@pytest.mark.slow
def test_its_own_rules_hold_and_private_values_stay_there(local):
    counted = 'log = Table("R.log")\n[Sum(log:n), Count(log:address), CountDistinct(log:address)]'
    assert [local.query(counted, *user) for user in (["--as=alice"], ["--as=bob"], [])] == [
        [6, 2, 1],
        [4, 1, 1],
        [0] * 3,
    ]
    assert "is private" in local.error("query", "--as=alice", 'Table("R.log")')
    assert local.query('Count(Table("R.ops"))', "--as=alice") == 1
    assert "ambiguous" in local.error("query", "--as=alice", 'Table("R.ops"):unclear')
    assert "no table `R.ops`" in local.query_error('Table("R.ops")')
    assert b"MARK" not in b"".join(local.files(local.root / ".dmgen").values())
    assert TOKEN.encode() not in b"".join(local.files(local.root / ".dmgen").values())


def test_rules_here_hold_as_well(project, port):
    connect(project, port, '[tables.log]\nrows = ":n > 1"\n[tables.ops]\ndescription = "Not for everyone"')
    assert [project.query('Sum(Table("R.log"):n)', f"--as={user}") for user in ("alice", "bob")] == [5, 4]


def test_an_unchanged_table_is_not_sent_again_and_each_user_has_their_own(local):
    before = local.query('Send("R", "called")')
    for _ in range(2):
        assert [local.query('Table("R.mine")[0]:who', *user) for user in (["--as=bob"], [])] == ["bob", "anyone"]
    assert local.query('Send("R", "called")') == before + 2
    assert local.query('Table("R.mine")[0]:who', "--offline", "--as=bob") == "bob"
    assert "offline" in local.error("query", "--offline", "--as=alice", 'Table("R.mine")')


def test_messages(local):
    sent = 'Send("R", "echo", day = @2017-07-04, price = 0.10, "é/x" = ["é"])'
    assert local.query(sent, "--as=alice") == {"groups": ["ops"], "day": "2017-07-04", "price": 0.1, "é/x": ["é"]}
    assert local.query('Sum(Broadcast("listed"):R:n)') == 3
    assert "The service R did not answer `long_job`" in local.query_error('Send("R", "long_job")')


@pytest.mark.slow
def test_a_message_has_the_same_limits_here_and_there(local):
    local.write("sources/Here/service.py", CODE)
    arguments = ", ".join(f"a{number} = a" for number in range(17))
    for name in ("R", "Here"):
        for text in (
            f'Send("{name}", "large", size = {2**24 - 2})',
            f'a = Send("{name}", "large", size = 990_000)\nSend("{name}", "echo", {arguments})',
        ):
            assert "over the limit of 16 MB" in local.query_error(text)
    assert "over the limit of 16 MB" in local.query_error('Send("Here", "endless")')


@pytest.mark.slow
def test_a_long_job_is_polled_with_its_ticket(project, port):
    assert connect(project, port, 'timeout = "2s"').query('Send("R", "long_job", seconds = 3)') == "done"
    error = connect(project, port, 'timeout = "2s"\njob_timeout = "1s"').query_error(
        'Send("R", "long_job", seconds = 50)'
    )
    assert "The service R did not answer `long_job` within its time limit of 1 s" in error


def test_a_table_that_fails_there_is_an_error_here(local):
    assert "the disk is gone" in local.query_error('Table("R.failing")')


@pytest.mark.slow
def test_the_protocol(port):
    def ask(path, body=None, token=TOKEN, user='{"id": "bob"}', **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            headers |= {"Authorization": f"Bearer {token}", "Dmgen-User": user}
            connection.request("POST" if body else "GET", path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()

    assert [table["name"] for table in json.loads(ask("/catalog")[1])["tables"]] == ["failing", "log", "mine"]
    assert pa.ipc.open_stream(ask("/tables/log")[1]).read_all()["n"].to_pylist() == [4]
    assert [ask(path, token="wrong")[0] for path in ("/catalog", "/tables/log", "/")] == [401] * 3
    assert [ask(path)[0] for path in ("/tables/ops", "/tables/..%2FOther%2Ft", "/x", "/tickets/x")] == [
        422,
        422,
        404,
        404,
    ]
    assert [ask("/catalog", user=user)[0] for user in ("bob", "[]", '{"groups": "ops"}')] == [400] * 3
    assert [ask("/messages/echo", body)[0] for body in ("[]", "{", '{"a": {"$date": 1}}')] == [400] * 3
    status, body = ask("/messages/long_job", '{"seconds": 2}', Prefer="wait=0")
    ticket = f"/tickets/{json.loads(body)['ticket']}"
    assert (status, ask(ticket, user='{"id": "alice"}')[0]) == (202, 404)
    while (response := ask(ticket))[0] == 202:
        pass
    assert response == (200, b'{"value": "done"}')


def test_a_wrong_token_is_named_and_not_shown(local):
    path = local.root / "sources/R/service.toml"
    path.write_text(path.read_text().replace(TOKEN, "another-secret"))
    error = local.query_error('Table("R.mine")')
    assert "R did not list its tables: it refused the token" in error and "another-secret" not in error


def whole_stream():
    """Three batches, and where each message ends."""
    sink, ends = pa.BufferOutputStream(), []
    with pa.ipc.new_stream(sink, pa.schema([("n", pa.int64())])) as writer:
        for _ in range(3):
            writer.write_table(pa.table({"n": range(100)}))
            ends.append(sink.tell())
    return sink.getvalue().to_pybytes(), ends


@pytest.fixture
def mock_service(project):
    """`mock_service(send)` is a service with one table, for which `send` writes the whole response."""
    over = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(OSError):
                if self.path == "/catalog":
                    self.wfile.write(b'HTTP/1.0 200 OK\r\n\r\n{"protocol": 1, "tables": [{"name": "t"}]}')
                else:
                    server.send(self.wfile.write, over)

    def start(send, timeout="60s"):
        server.send = send
        return connect(project, server.server_port, f'[tables.t]\ntimeout = "{timeout}"')

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield start
        over.set()
        server.shutdown()


ARROW = b"HTTP/1.1 200 OK\r\nContent-Type: application/vnd.apache.arrow.stream\r\n"
FRAMINGS = {
    "plain": lambda body: ARROW + b"\r\n" + body,
    "sized": lambda body: ARROW + b"Content-Length: %d\r\n\r\n%b" % (len(body), body),
    "chunked": lambda body: ARROW + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(body), body),
}


@pytest.mark.parametrize("framing", FRAMINGS)
def test_a_stream_that_stops_is_an_error_and_never_a_short_table(mock_service, framing):
    body, ends = whole_stream()
    local = mock_service(lambda write, _: write(FRAMINGS[framing](body)))
    assert local.query('Count(Table("R.t"))') == 300
    for cut in [0, 3, 60, *ends, ends[0] + 4, ends[1] - 9, len(body) - 1]:
        mock_service(lambda write, _, cut=cut: write(FRAMINGS[framing](body[:cut])))
        assert re.search(
            "The service R .* stopped before its response was complete", local.query_error('Count(Table("R.t"))')
        )


@pytest.mark.slow
def test_a_slow_service_meets_its_time_limit(mock_service):
    def trickle(write, over):
        write(ARROW + b"\r\n")
        for byte in whole_stream()[0]:
            write(bytes([byte]))
            over.wait(0.1)

    def endless_header(write, over):
        write(ARROW + b"Note: ")
        while not over.wait(0.1):
            write(b"a")

    for send in (lambda _, over: over.wait(), trickle, endless_header):
        error = mock_service(send, "1s").query_error('Table("R.t")')
        assert re.search("The service R .* within its time limit of 1 s", error)


@pytest.mark.parametrize(
    "response",
    [
        b"",
        b"not HTTP\r\n",
        b"HTTP/1.0 200 OK\r\n\r\n<html>",
        b"HTTP/1.0 202 Accepted\r\n\r\n[]",
        b"HTTP/1.0 304 Not Modified\r\n\r\n",
        b"HTTP/1.0 302 Found\r\nLocation: /catalog\r\n\r\n",
        b"HTTP/1.0 500 Error\r\n\r\n<html>",
        ARROW + b"\r\n" + b"\xff" * 4 + b"\x10\0\0\0" + b"\x07" * 64,
    ],
)
def test_nonsense_is_an_error_that_names_the_service(mock_service, response):
    assert "The service R " in mock_service(lambda write, _: write(response)).query_error('Table("R.t")')


def test_json_with_no_end_meets_its_limit(mock_service):
    def send(write, over):
        write(b"HTTP/1.0 202 Accepted\r\n\r\n")
        while not over.is_set():
            write(b" " * 2**20)

    assert "its response is over the limit of 16 MB" in mock_service(send).query_error('Table("R.t")')


@pytest.mark.slow
def test_a_service_that_is_down_fails_only_its_users(project):
    project.write("sites/index.dm", 'Value(Count(Table("Vega.cars")))')
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        connect(project, reserved.getsockname()[1])
        assert project.build()["pages"] == 1
        for text in ('Table("R.t")', 'Send("R", "m")', 'Broadcast("m")'):
            assert re.search("The service R at .* refused", project.query_error(text))
        project.write("sites/index.dm", "Value(Count($User.tables))")
        assert "The service R at" in project.build()["notes"][0]
