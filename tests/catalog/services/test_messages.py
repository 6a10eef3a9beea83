"""Messages, and services that are Python code."""

import gc
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from dmgen.catalog.services import worker
from dmgen.project.project import Project

HEAD = "from dmgen import Service\nimport asyncio, datetime, decimal, time\nservice = Service()\n"


def service(project, code, name="S", settings=None):
    project.write(f"sources/{name}/service.py", HEAD + code)
    if settings:
        project.write(f"sources/{name}/service.toml", settings)


def service_returning(project, result, parameters="user", **options):
    service(project, f"@service.message\ndef m({parameters}):\n    return {result}\n", **options)


@pytest.mark.parametrize(
    ("result", "use", "value"),
    [
        ("41", "r + 1", 42),
        ("None", "r", None),
        ("'{x}'", "r", "{x}"),
        ("decimal.Decimal('0.10')", "r * 3", Decimal("0.30")),
        ("10**30", "r + 1", 10**30 + 1),
        ("float('nan')", "r", None),
        ("datetime.date(2017, 7, 4)", "r + 1d", "2017-07-05"),
        ("datetime.datetime(2017, 7, 4, 10)", 'Part(r, "hour")', 10),
        ("datetime.timedelta(hours=36)", "r / 1d", Decimal("1.5")),
        ("(1, 2.5, None)", "r", [1, Decimal("2.5"), None]),
        ("[]", "Length(r)", 0),
        ("{'a': 1, 'b': {'c': 'x'}}", "[ToText(r:a), r:b:c]", ["1", "x"]),
        ("{'a': 1, 'b': [{'c': 2}]}", "r", {"a": 1, "b": [{"c": 2}]}),
        ("[{'a': 1}, {'a': 2, 'b': 'x'}]", "r |> Where(:a > 1)", [{"a": 2, "b": "x"}]),
        ("__import__('pyarrow').table({'a': range(100_000)})", "Count(r)", 100_000),
        ("[{'a': n} for n in range(2000)]", "Max(r:a)", 1999),
        ("__import__('numpy').int64(3)", "r", 3),
    ],
)
def test_a_result_is_a_value(project, result, use, value):
    service_returning(project, result)
    assert project.query(f'r = Send("S", "m")\n{use}', exact=True) == value


def test_arguments_follow_their_annotations(project):
    service_returning(project, "repr([a, b, c, d, rest])", "user, a: float, b: datetime.date, c, d=4, **rest")
    sent = 'Send("S", "m", a = 1, b = @2017-07-04, c = [1 + 1], message = "x", service = 1h)'
    expected = "[1.0, datetime.date(2017, 7, 4), [2], 4, {'message': 'x', 'service': datetime.timedelta(seconds=3600)}]"
    assert project.query(sent) == expected


@pytest.mark.parametrize(
    ("call", "parts"),
    [
        ('Send("Sx", "m")', ["no service `Sx`", "did you mean `S`"]),
        ('Send("S", "mm")', ["S takes no message `mm`", "did you mean `m`"]),
        ('Send("S", "m")', ["needs the argument `name`"]),
        ('Send("S", "m", nme = "x")', ["did you mean `name`"]),
        ('Send("S", "m", name = 1)', ["needs text for `name`"]),
        ('Send("S", "m", name = "x", user = "alice")', ["no argument `user`"]),
        ('Send("S", "m", "x")', ["needs a name"]),
        ('Send("S", "m", name = "fail")', ["sources/S/service.py:6:", "KeyError"]),
        ('Send("S", "m", name = "object")', ["holds a object"]),
        ('Send("S", "m", name = "mixed")', ["mixes int and text"]),
        ('Broadcast("n")', ["No service takes"]),
        ('Table("Vega.cars") |> Derive(x = Send("S", "m", name = :Name))', ["changes from row to row"]),
    ],
)
def test_a_wrong_message_says_why(project, call, parts):
    service_returning(project, "{'object': object(), 'mixed': [1, 'a']}[name]", "user, name: str")
    error = project.query_error(call)
    assert [part for part in parts if part not in error] == []


def test_a_result_stays_text_on_a_page_and_is_asked_for_at_each_build(project):
    service_returning(project, "'**' + name + open(__file__ + '.txt').read() + '**'", "user, name")
    project.write("sites/index.dm", 'for name in ["a", "b"] { "Is " + Send("S", "m", name = name) }')
    for word in ("one", "two"):
        project.write("sources/S/service.py.txt", word)
        project.build()
        page = (project.dist / "index.html").read_text()
        assert f"**a{word}**" in page and f"**b{word}**" in page


def test_a_broadcast_reaches_all_at_once(project, monkeypatch):
    monkeypatch.setattr(sys, "meeting", threading.Barrier(2, timeout=60), raising=False)
    service(project, "@service.message\ndef m(user, n):\n    __import__('sys').meeting.wait()\n    return n", "A")
    waits = "@service.message\nasync def m(user, n):\n    await asyncio.to_thread(__import__('sys').meeting.wait)\n"
    service(project, f"{waits}    return __import__('pyarrow').table({{'n': [n]}})", "B")
    service(project, "", "Silent")
    service_returning(project, "0", name="Closed", settings='allow = ["ops"]')
    assert project.query('Broadcast("m", n = 2)') == {"A": 2, "B": [{"n": 2}]}
    assert project.query('Sum(Broadcast("m", n = 2):B:n)') == 2


def test_a_broadcast_names_each_service_that_fails(project):
    for name, result in (("A", "1 / 0"), ("B", "1"), ("C", "[][0]")):
        service_returning(project, result, name=name)
    error = project.query_error('Broadcast("m")')
    assert [f"sources/{name}/service.py failed" in error for name in "ABC"] == [True, False, True]


def test_a_table_and_a_message_are_asked_for_once_for_a_build(project):
    counted = "def {}(user):\n    open(__file__ + '.txt', 'a').write('{}')\n    return [{{'n': 1}}]\n"
    service(project, f"@service.table\n{counted.format('t', 't')}@service.message\n{counted.format('m', 'm')}")
    project.write("sites/a.dm", 'Table("S.t")\nSend("S", "m")')
    project.write("sites/b.dm", 'Table("s.T")\nBroadcast("m"):S\nValue(Count($User.tables))')
    project.build()
    assert (project.root / "sources/S/service.py.txt").read_text() == "tm"


def test_a_version_saves_asking(project):
    version = "lambda user: open(__file__ + '.txt').read()"
    service(project, f"@service.table(version={version})\ndef t(user):\n    return [{{'n': time.time_ns()}}]")
    found = []
    for text in "aab":
        project.write("sources/S/service.py.txt", text)
        found.append(project.query('Table("S.t")'))
    assert found[0] == found[1] != found[2]


@pytest.mark.slow
@pytest.mark.parametrize("body", ["time.sleep(600)", "await asyncio.sleep(600)"])
def test_a_slow_handler_meets_its_time_limit_and_is_named(project, body):
    define = f"{'async ' * ('await' in body)}def slow(user):\n    {body}\n"
    service(project, f"@service.table\n@service.message\n{define}", "Slow", 'timeout = "1s"')
    for text in ('Send("Slow", "slow")', 'Table("Slow.slow")'):
        error = project.query_error(text)
        assert "The service Slow did not" in error and "time limit of 1 s" in error


@pytest.mark.slow
def test_an_endless_loop_meets_its_time_limit_and_does_not_keep_the_command_alive(project):
    service(project, "@service.message\ndef m(user):\n    while True: pass", settings='timeout = "1s"')
    result = subprocess.run(project.command("query", 'Send("S", "m")'), capture_output=True, text=True, timeout=120)
    assert result.returncode == 1 and "time limit of 1 s" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("define", "item", "result"),
    [
        ("def", "{'n': 1}", "items()"),
        ("async def", "{'n': 1}", "items()"),
        ("def", "BATCH", "items()"),
        ("def", "BATCH", "pa.RecordBatchReader.from_batches(BATCH.schema, items())"),
    ],
)
def test_an_endless_table_stops_at_its_time_limit(project, define, item, result):
    code = f"""
import pyarrow as pa
BATCH = pa.record_batch(dict(n=[1]))
{define} items():
    try:
        while True:
            time.sleep(0.01)
            yield {item}
    finally:
        stopped.set()
stopped = __import__("sys").stopped
@service.table
def t(user):
    return {result}
"""
    service(project, code, settings='timeout = "1s"')
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stopped", threading.Event(), raising=False)
        assert "time limit of 1 s" in project.query_error('Table("S.t")')
        deadline = time.monotonic() + 30
        while not sys.stopped.wait(0.05):
            # The generator is closed when the failed call's frames are collected.
            gc.collect()
            assert time.monotonic() < deadline


@pytest.mark.slow
def test_abandoned_calls_cannot_pile_up(project, monkeypatch):
    monkeypatch.setattr(worker, "MAX_ABANDONED_CALLS", 1)
    monkeypatch.setattr(sys, "release", threading.Event(), raising=False)
    service_returning(project, "__import__('sys').release.wait(600)", settings='timeout = "1s"')
    script = project.root / "sources/S/service.py"
    script.write_text(script.read_text() + "\n@service.message\ndef healthy(user):\n    return 7\n")
    assert "time limit of 1 s" in project.query_error('Send("S", "m")')
    assert "still running past their time limit" in project.query_error('Send("S", "m")')
    assert project.query('Send("S", "healthy")') == 7
    sys.release.set()
    deadline = time.monotonic() + 60
    while project.run("query", 'Send("S", "m")').status:
        assert time.monotonic() < deadline


@pytest.mark.slow
def test_nothing_that_a_service_prints_reaches_the_results(project):
    chatter = (
        "import threading\ndef chatter():\n    for _ in range(500): print('noise', flush=True); time.sleep(0.002)\n"
    )
    start = "threading.Thread(target=chatter, daemon=False).start()"
    handler = f"@service.message\ndef m(user):\n    {start}\n    return [dict(n=1)]"
    service(project, f"print('loading')\n{chatter}{handler}")
    command = project.command("query", "--format", "json", 'Send("S", "m")')
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (json.loads(result.stdout), result.stderr.split()) == ([{"n": 1}], ["loading", *["noise"] * 500])


@pytest.mark.slow
def test_a_long_job_sets_its_own_limit(project):
    service(
        project,
        "@service.message(timeout='1min')\ndef m(user):\n    time.sleep(1.2)\n    return 1",
        "S",
        'timeout = "1s"',
    )
    assert project.query('Send("S", "m")') == 1


def test_a_service_that_is_not_used_is_not_even_started(project):
    service(project, "open(__file__ + '.txt', 'w')\n1 / 0", "Broken")
    project.write("sources/Down/service.toml", 'url = "${NOT_SET}"')
    project.write("sources/Data/t.csv", "a\n1\n")
    project.write("sites/index.dm", 'Table("data.T")')
    assert [project.build()["queries"] > 0 for _ in range(2)] == [True, False]
    assert "did you mean `Data.t`" in project.query_error('Table("Data.tt")')
    Project(project.root).catalog.watched_paths()
    assert not (project.root / "sources/Broken/service.py.txt").exists()
    listed = project.run("tables")
    assert (listed.status, "Data.t" in listed.out, "Broken" in listed.err, "Down" in listed.err) == (
        1,
        True,
        True,
        True,
    )


@pytest.mark.slow
def test_under_serve_a_waiting_service_holds_up_no_other_program(project, servers):
    gate = "open(__file__ + '.waiting', 'w')\n    while not os.path.exists(__file__ + '.open'): time.sleep(0.02)"
    service(
        project, f"import os\n@service.message\ndef m(user):\n    {gate}\n    return 4321", "Slow", 'timeout = "10min"'
    )
    service_returning(project, "8765", name="Quick")
    project.write("sites/quick.dm", 'Value(Send("Quick", "m"), format = "0")')
    server = servers("--watch")
    alice = server.user("alice")
    project.write("sites/a.dm", 'Value(Send("Slow", "m"), format = "0")')
    with ThreadPoolExecutor() as pool:
        try:
            slow = pool.submit(alice.console, 'Send("Slow", "m")')
            while not (project.root / "sources/Slow/service.py.waiting").exists():
                time.sleep(0.02)
            assert "8765" in alice.get("/quick/").text
            assert "8765" in str(alice.console('ToText(Send("Quick", "m")) + ""')).replace(",", "")
            assert not slow.done()
        finally:
            project.write("sources/Slow/service.py.open", "")
        assert "4321" in str(slow.result()).replace(",", "")


def test_services_keep_their_helpers_and_their_threads_apart(project):
    for name in "AB":
        project.write(f"sources/{name}/helpers/deep.py", "import naming\nNAME = naming.NAME")
        project.write(f"sources/{name}/naming.py", f"NAME = '{name}'")
        opened = "import sqlite3, helpers.deep\ndb = sqlite3.connect(':memory:')\n"
        asked = "db.execute('select ?', [helpers.deep.NAME]).fetchone()[0]"
        service(project, f"{opened}@service.message\ndef m(user):\n    return {asked}", name)
    assert project.query('Broadcast("m")') == {"A": "A", "B": "B"}
    assert not list(project.root.rglob("__pycache__"))


def test_an_installed_package_offers_a_service_under_the_projects_rules(project, tmp_path, monkeypatch):
    (info := tmp_path / "site" / "tracker-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: tracker\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[dmgen.services]\nTracker = tracker_for_test:service\n")
    code = "@service.table\ndef t(user):\n    return {'n': [1, 2]}\n@service.message\ndef m(user):\n    return 7"
    (info.parent / "tracker_for_test.py").write_text(HEAD + code)
    monkeypatch.syspath_prepend(info.parent)
    assert project.query('[Count(Table("Tracker.t")), Broadcast("m"):Tracker]') == [2, 7]
    project.write("sources/Tracker/service.toml", '[tables.t]\nrows = ":n > 1"')
    assert project.query('Table("Tracker.t")') == [{"n": 2}]
