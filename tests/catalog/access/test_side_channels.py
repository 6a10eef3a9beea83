"""What a rule hides is not shown by another column, by another table, or by an error."""

import json
import os
import re
import subprocess

import pytest

HIT = '192.0.2.1 - - [04/Jul/2017:10:30:00 +0000] "GET /reset/MARK?a=1 HTTP/1.1" 200 5 "-" "curl"\n'
FAILING = """
from dmgen import Service
service = Service()

@service.table
def t(user):
    raise KeyError("MARK")

@service.message
def m(user):
    raise KeyError("MARK")
"""


@pytest.mark.parametrize(("private", "other"), [("url", "path"), ("path", "url")])
def test_the_url_and_the_path_of_a_log_are_private_together(project, private, other):
    project.write("sources/S/t.log", HIT)
    project.write("sources/S/service.toml", f'[tables.t]\nprivate = ["{private}"]')
    assert f"`{other}` of S.t is private" in project.query_error(f'Table("S.t"):{other}')
    assert project.query(f'CountDistinct(Table("S.t"):{other})') == 1


@pytest.mark.parametrize(
    "code",
    [
        'open(HERE / "raw" / "pay.csv")',
        'open(f"{HERE}/raw/{name}.csv")',
        'open(name + ".csv")',
        'HERE.glob("**/p*.csv")',
        '(HERE / "raw").iterdir()',
        "duckdb.sql(\"select * from 'sources/S/raw/pay.csv'\")",
        'open("pay.csv"',
    ],
)
def test_a_file_that_service_code_names_is_not_a_table_too(project, code):
    project.write("sources/S/raw/pay.csv", "n\n1\n")
    project.write("sources/S/open.json", '[{"n": 2}]')
    project.write("sources/T/pay.csv", "n\n3\n")
    project.write("sources/S/service.py", "from dmgen import Service\nservice = Service()")
    project.write("sources/S/lib/read.py", f'"""Not about open.json."""\ndef read(name): {code}')
    assert "a service.py reads is closed" in project.query_error('Table("S.raw.pay")')
    assert project.query('Sum(Table("S.open"):n) + Sum(Table("T.pay"):n)') == 5
    project.write("sources/S/service.toml", '[tables.pay]\npath = "raw/pay.csv"')
    assert project.query('Table("S.pay")') == [{"n": 1}]


@pytest.mark.parametrize("head", ["[tables.takeover]\n", ""])
@pytest.mark.parametrize("user", [[], ["--as=bob"]])
def test_a_closed_table_gives_the_error_of_an_unknown_one(project, head, user):
    project.write("dmgen.toml", "[users.bob]")
    project.write("sources/S/takeover.csv", "n\n1\n")
    project.write("sources/S/service.toml", f'{head}allow = ["ops"]')
    for spell in (str.lower, str.upper):
        names = spell("takeover"), spell("makeover")
        closed, unknown = (project.error("query", *user, f'Table("S.{name}")') for name in names)
        assert closed.replace(*names) == unknown


@pytest.mark.slow
def test_a_servers_viewer_gets_the_type_of_an_exception_but_not_its_text(project, make_project, servers):
    remote = make_project()
    remote.write("sources/Remote/service.py", FAILING)
    command, environment = remote.command("service", "Remote", "--port", 0), os.environ | {"DMGEN_SERVICE_TOKEN": "key"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            url = re.search(r"http://[\d.]+:\d+", process.stderr.readline())[0]
            project.write("sources/Remote/service.toml", f'url = "{url}"\ntoken = "key"')
            project.write("sources/Local/service.py", FAILING)
            server = servers()
            bob, owner = server.user("bob"), server.user("owner")
            for text in ('Table("Local.t")', 'Send("Local", "m")', 'Table("Remote.t")', 'Send("Remote", "m")'):
                seen = json.dumps(bob.console(text))
                assert ("KeyError" in seen, "MARK" in seen) == (True, False)
                assert "MARK" in json.dumps(owner.console(text))
            assert "MARK" in server.log.read_text()
        finally:
            process.terminate()
