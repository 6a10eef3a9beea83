"""Long messages are split to a service's limit, and arrive whole, in order and once."""

import http.server
import json
import re
import threading

import pytest

WORDS = [f"w{number:04}é" for number in range(700)]


@pytest.fixture
def discord(monkeypatch):
    """A mock of Discord's webhook, which rejects over 2,000 characters. It also fails the requests in `failing`."""
    from apprise.plugins.discord import NotifyDiscord

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            content = json.loads(self.rfile.read(int(self.headers["content-length"])))["content"]
            server.requests += 1
            status = 400 if len(content) > 2000 else 502 if server.requests in server.failing else 204
            if status == 204:
                server.received.append(content)
            self.send_response(status)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.requests, server.failing = [], 0, ()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(NotifyDiscord, "notify_url", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("OPS_URL", f"discord://{'1' * 18}/{'t' * 60}")
        yield server
        server.shutdown()


def notify(alerts, title, body):
    alerts.program(f'trigger "A" when true {{ Notify("ops", "{title}", "{body}") }}')


@pytest.mark.parametrize("failing", [(), (1,), (2,), (3,), (2, 4)])
def test_discord_gets_every_word_once_whichever_part_fails(alerts, discord, failing):
    notify(alerts, "Report", " ".join(WORDS))
    discord.failing = failing
    for _ in failing:
        assert "status 502" in alerts.auto(status=1).err
    alerts.auto()
    alerts.auto()
    assert [content.splitlines()[0] for content in discord.received] == [f"Report [{n}/3]" for n in (1, 2, 3)]
    assert re.findall(r"w\d+é", " ".join(discord.received)) == WORDS


def test_the_urls_own_overflow_setting_holds(alerts, discord, monkeypatch):
    monkeypatch.setenv("OPS_URL", f"discord://{'1' * 18}/{'t' * 60}?overflow=truncate")
    notify(alerts, "Report", " ".join(WORDS))
    alerts.auto()
    assert len(discord.received) == 1


def test_nothing_is_cut_from_a_long_title_or_body(alerts, hook):
    title = " ".join(["title"] * 60) + " end"
    notify(alerts, title, " ".join(WORDS * 10))
    alerts.auto()
    text = " ".join(body for _, body in hook.take())
    assert (text.startswith(title), re.findall(r"w\d+é", text)) == (True, WORDS * 10)


def test_a_huge_message_is_an_error(alerts, hook):
    alerts.orders(*(f"{number},{'x' * 20_000}" for number in range(60)))
    alerts.program('trigger "A" when true { Notify("ops", "A", orders) }')
    assert "limit of 1,000,000 characters" in alerts.auto(status=1).err
    assert hook.requests == 0
