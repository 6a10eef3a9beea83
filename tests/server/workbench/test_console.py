"""The console in a page of a real server."""

import json
import random
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from playwright.sync_api import expect

from dmgen.language.editor.highlighting import highlight

pytestmark = pytest.mark.slow

ENDLESS = 't = Select(0..1_000_000, x = :value); Sql("select sum(hash(a.x * b.x)) as n from {t} a, {t} b")'
expect.set_options(timeout=45_000)


@pytest.fixture
def games(project):
    project.write("dmgen.toml", '[users.alice]\ngroups = ["ops"]\n[users.bob]\n')
    rows = "Wolfen,3,alice\n<img src=x onerror=alert(1)>,5,bob\nWolfen,9,alice\n"
    project.write("sources/Trans/stats.csv", f"ship,score,pilot\n{rows}")
    project.write("sites/games.dm", 'games = Table("Trans.stats")\nprint Count(games) * 111\n')
    return project


def enter(page, text):
    """Run a text in the console, and return its entry in the output pane once the result is there."""
    count = page.locator(".entry").count()
    page.get_by_label("Console").fill(text)
    page.keyboard.press("Enter")
    entry = page.locator(".entry").nth(count)
    expect(entry.locator(".echo")).to_have_text(text)
    expect(entry.locator("> button")).to_have_count(0)
    return entry


def test_scalars_tables_charts_and_errors(games, servers, people):
    page = people(servers().user("alice"), "/games/")
    expect(page.get_by_role("log")).to_contain_text("333")
    enter(page, "best = games |> Sort(Desc(:score))")
    expect(enter(page, "best[0]:score * 2").locator("pre").last).to_have_text("18")
    expect(enter(page, "best:ship").locator("td")).to_have_text(["Wolfen", "<img src=x onerror=alert(1)>", "Wolfen"])
    chart = enter(page, "Bar(best, x = :pilot, y = Sum(:score))")
    expect(chart.locator(".role-mark > path[aria-label]")).to_have_count(2)
    expect(enter(page, "Sum(best:scor)").get_by_role("alert")).to_contain_text("did you mean `:score`?")
    linked = enter(page, 'Grid(Unique(games:pilot), link = "pilots/{:pilot}")').get_by_role("link", name="bob")
    assert linked.get_attribute("href").startswith("/games/pilots/bob/")
    large = enter(page, "0..1_000_000")
    expect(large.locator("td")).to_have_count(200)
    expect(large.get_by_text("the first 200 of more than 1,000 rows")).to_be_in_viewport()


def test_history_completion_and_highlighting(games, servers, people):
    page = people(servers().user("alice"), "/games/")
    box, keys = page.get_by_label("Console"), page.keyboard
    enter(page, 'few = Select(games, "Net points" = :score) # 😀')
    keys.type('Sum(few:"n')
    expect(page.get_by_role("option")).to_have_text(['"Net points"column'])
    keys.press("Tab")
    keys.type(") + CountD")
    keys.press("Tab")
    expect(box).to_have_value('Sum(few:"Net points") + CountDistinct')
    keys.type("(games:pilot)")
    expect(page.locator(".paint .dm-column")).to_have_text([':"Net points"', ":pilot"])
    keys.press("Enter")
    expect(page.locator(".entry pre").last).to_have_text("19")
    keys.type("1 +")
    keys.press("Shift+Enter")
    keys.type("2")
    keys.press("Enter")
    expect(page.locator(".entry pre").last).to_have_text("3")
    page.reload()
    box.fill("a draft")
    for key, text in (("ArrowUp", "1 +\n2"), ("ArrowDown", "a draft")):
        keys.press(key)
        expect(box).to_have_value(text)


def test_the_colours_follow_random_edits(games, servers, people):
    page = people(servers().user("owner"), "/-/edit/games")
    generator, keys = random.Random(8), page.keyboard
    for _ in range(40):
        ends = sorted(generator.choices(range(60), k=2))
        page.locator("textarea").evaluate("(field, ends) => (field.focus(), field.setSelectionRange(...ends))", ends)
        keys.insert_text("".join(generator.choices(['"', "\n", "\n\n", "# ", ":a ", "Sum(1)", "é"], k=9)))
        text = page.locator("textarea").input_value()
        assert "\n".join(page.locator(".paint > div").all_text_contents()) == text
    coloured = [part for kind, whole in highlight(text) if kind for part in whole.split("\n") if part]
    expect(page.locator(".paint span")).to_have_text(coloured)


def test_a_console_in_a_dashboard_outlives_a_rebuild(games, servers, people):
    text = """games = Table("Trans.stats")
page "One" {
  input pilot = Choice(["bob", "alice"])
  shown = games |> Where(:pilot == pilot)
  "%s"
  Card { Console() }
}"""
    games.write("sites/board.dm", text % "First words")
    page = people(servers("--watch").user("alice"), "/board/")
    enter(page, "total = Sum(shown:score)")
    expect(enter(page, "Row { Value(total); Bar(shown) }").locator("figure").first).to_contain_text("5")
    page.keyboard.type("total + ")
    games.write("sites/board.dm", text.replace('"bob", "alice"', '"alice", "bob"') % "Second words")
    expect(page.get_by_text("Second words")).to_be_visible()
    expect(page.get_by_label("Console")).to_be_focused()
    page.keyboard.type("1\n")
    expect(page.locator(".entry pre").last).to_have_text("13")
    expect(page.locator(".entry")).to_have_count(3)


def test_each_viewer_has_their_own_permissions(games, servers, people):
    games.write("sources/Trans/ops.csv", "code\n4711\n")
    rules = '[tables.stats]\npath = "stats.csv"\nrows = \':pilot == $User.id\'\nprivate = ["ship"]\n'
    games.write("sources/Trans/service.toml", f'{rules}[tables.ops]\npath = "ops.csv"\nallow = ["ops"]\n')
    games.write("sites/team.dm", 'program "Team" for ["ops"]\nword = "sesame"')
    games.write("sites/own.dm", 'word = "sesame"\n# dmgen: private to alice\n')
    server = servers()
    alice, bob = server.user("alice"), server.user("bob")

    def offers(client, text, program="games"):
        body = json.dumps({"text": text, "program": program, "earlier": []})
        return [each["text"] for each in client.request("POST", "/-/complete", body).json.get("candidates", [])]

    assert [each.console("Sum(games:score)", "games")["html"] for each in (alice, bob)] == [
        "<pre>12</pre>",
        "<pre>5</pre>",
    ]
    assert "private" in alice.console("games:ship", "games")["error"]
    assert [offers(each, 'Table("Trans.o') for each in (alice, bob)] == [["Trans.ops"], []]
    assert [offers(each, 'Table("Trans.ops"):co') for each in (alice, bob)] == [["code"], []]
    assert [offers(each, 'import "') for each in (alice, bob)] == [["games.dm", "own.dm", "team.dm"], ["games.dm"]]
    for program in ("team", "own"):
        assert alice.console("word", program)["html"] == "<pre>sesame</pre>"
        for response in (bob.console("word", program), bob.console(f'import "{program}.dm"; word')):
            assert list(response) == ["error"]
        assert offers(bob, "wor", program) == offers(bob, f'import "{program}.dm"; wor') == []
    assert server.request("POST", "/-/console", '{"text": "1"}').status in (401, 403)
    page = people(server, "/games/")
    expect(page.get_by_label("Console")).to_be_disabled()
    expect(page.locator(".console").get_by_role("link", name="Sign in")).to_be_visible()


def test_a_malformed_request_is_rejected(games, servers):
    alice = servers().user("alice")
    for body in ("", "[]", '{"text": 1}', '{"text": "1", "earlier": [1]}', '{"text": "1", "earlier": 7}', "[" * 10**5):
        assert alice.request("POST", "/-/console", body).status == 400
    assert alice.console('"\ud800"')["html"] == "<pre>?</pre>"
    assert "no program" in alice.console("1", "../dmgen")["error"]


def test_time_and_memory_are_limited(games, servers):
    games.write("dmgen.toml", '[server]\nquery_time = "2s"\n')
    alice = servers().user("alice")
    assert "limit of 2 seconds" in alice.console(ENDLESS)["error"]
    games.write("dmgen.toml", '[server]\nquery_memory = "50MB"\nquery_time = "5min"\n')
    pairs = "t = Select(0..20_000, x = :value, k = 1); pairs = Join(t, t, on = :k)\n"
    assert "memory" in alice.console(pairs + "Median(pairs:x)")["error"]
    assert "2,000,000 rows" in alice.console(pairs + "Scatter(pairs, x = :x, y = :x_right)")["error"]
    one = "{Select(0..1, x = :value)}"
    if sys.platform == "linux":
        assert "memory" in alice.console(f'Sql("select len(range(x + 200000000)) as n from {one}")')["error"]
    assert ">42<" in alice.console(f'Sql("select x + 42 as n from {one}")')["html"]
    assert "This SQL fails" in alice.console(f'Sql("select y from {one}")')["error"]
    assert alice.console("1 + 1")["html"] == "<pre>2</pre>"


def test_one_users_heavy_queries_stall_no_other_and_stop_on_disconnect(games, servers, people):
    """No limit would end them within the test."""
    games.write("dmgen.toml", '[server]\nquery_time = "1h"\n')
    server = servers()
    alice, bob = server.user("alice"), server.user("bob")
    # This one is computed while the text is still being evaluated.
    body = json.dumps({"text": f"{ENDLESS.replace('; ', '; Take(t, ')}[0]:n)", "earlier": []})
    head = f"POST /-/console HTTP/1.1\r\nHost: localhost\r\nCookie: {alice.headers['Cookie']}\r\n"
    connections = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(50)]
    for connection in connections:
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda number: bob.console(f"Count(games) + {number}", "games")["html"], range(8))
        assert list(results) == [f"<pre>{number + 3}</pre>" for number in range(8)]
    for connection in connections:
        connection.close()
    page = people(alice, "/games/")
    for _ in range(3):
        page.get_by_label("Console").fill(ENDLESS)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Stop").click()
        expect(page.locator(".entry").last).to_contain_text("Stopped.")
    expect(enter(page, "6 * 7").locator("pre").last).to_have_text("42")


def test_finished_runs_leave_no_database_threads(games, servers):
    server = servers()
    alice, process, counts = server.user("alice"), psutil.Process(server.process.pid), []
    for number in range(30):
        assert f">{17 + 3 * number}<" in alice.console(f'Sum(Table("Trans.stats"):score + {number})')["html"]
        counts.append(process.num_threads())
    assert max(counts) <= counts[0] + 10
