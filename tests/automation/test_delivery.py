import os
import subprocess
import threading

import pytest

THREE = 'trigger "A" when true { for n in 0..3 { Notify("ops", n, "body") } }'


def titles(hook):
    return [title for title, _ in hook.take()]


@pytest.mark.parametrize(("status", "words"), [(500, "status 500"), (429, "status 429"), (None, "connection failed")])
def test_a_message_is_tried_until_it_is_delivered(alerts, hook, status, words):
    """It is delivered even though its condition is false again by then."""
    alerts.program('trigger "A" when Count(orders) == 1 { Notify("ops", "One", orders[0]:item) }')
    hook.status_for = lambda _: status
    error = alerts.auto(status=1).err
    assert (words in error, "1 message waits" in error) == (True, True)
    alerts.orders("2,jam", "3,figs")
    assert "Would try again" in alerts.run("auto", "--dry-run").out
    hook.status_for = lambda _: 200
    alerts.auto()
    alerts.auto()
    assert hook.take() == [("One", "tea")]


def test_messages_that_are_always_rejected_block_no_others_and_can_be_dropped(alerts, hook):
    alerts.program('trigger "A" when true { for n in 0..8 { Notify("ops", n) } }')
    hook.status_for = lambda message: 400 if int(message[1]) < 5 else 200
    assert "--discard ops" in alerts.auto(status=1).err
    assert titles(hook) == ["5", "6", "7"]
    alerts.program('trigger "B" every "* * * * *" { Notify("ops", 9) }')
    alerts.auto(status=1)
    assert titles(hook) == ["9"]
    assert alerts.run("auto", "--discard", "ops").err == "Dropped 5 messages.\n"
    alerts.auto()


def test_a_retry_goes_only_to_the_urls_that_failed(alerts, hook, monkeypatch):
    monkeypatch.setenv("OPS_URL", f"{hook.url}/a, {hook.url}/b")
    alerts.program('trigger "A" when true { Notify("ops", "A") }')
    hook.status_for = lambda message: 503 if message[0].endswith("/a") else 200
    alerts.auto(status=1)
    hook.status_for = lambda _: 200
    alerts.auto()
    assert [path[-1] for path, _, _ in hook.received] == ["b", "a"]


@pytest.mark.slow
def test_no_secret_is_shown_or_stored(alerts, hook, monkeypatch):
    alerts.program(THREE)
    hook.status_for = lambda _: 403
    logged = []
    for url in (hook.url, hook.url.replace("json://", "nonsense://"), hook.url.replace("json://", "json://u:s3cr3t@")):
        monkeypatch.setenv("OPS_URL", url)
        done = subprocess.run(alerts.command("auto", "--once"), capture_output=True)
        assert done.returncode == 1
        logged += [done.stdout, done.stderr]
    monkeypatch.delenv("OPS_URL")
    assert "OPS_URL, which is not set" in alerts.auto(status=1).err
    assert not any(b"s3cr3t" in content for content in (*logged, *alerts.files(alerts.root).values()))


def test_mail_keeps_data_as_text(alerts, mailbox):
    alerts.orders('1,"Tee für zwei\r\nBcc: other@example.org\r\n<b>bold</b>"')
    alerts.program('trigger "A" when true { Notify("ops", orders[0]:item, orders[0]:item) }')
    mailbox.refusing = True
    alerts.auto(status=1)
    mailbox.refusing = False
    alerts.auto()
    [(recipients, mail)] = mailbox
    assert (recipients, mail["bcc"]) == (["ops@example.org"], None)
    assert mail["subject"] == "Tee für zwei Bcc: other@example.org <b>bold</b>"
    assert mail.get_content_type() == "text/plain"
    assert "für" in mail.get_body(["plain"]).get_content()


@pytest.mark.slow
def test_runs_at_once_send_each_message_once(alerts, hook):
    alerts.program(THREE)
    runs = [subprocess.Popen(alerts.command("auto", "--once"), stderr=subprocess.DEVNULL) for _ in range(4)]
    assert [run.wait() for run in runs] == [0] * 4
    assert titles(hook) == ["0", "1", "2"]


@pytest.mark.slow
def test_a_run_that_is_killed_loses_nothing_and_repeats_nothing_delivered(alerts, hook):
    alerts.program(THREE)
    started = threading.Event()

    def kill_at_the_second(message):
        if message[1] != "1":
            return 200
        started.wait()
        run.kill()

    hook.status_for = kill_at_the_second
    run = subprocess.Popen(alerts.command("auto", "--once"), stderr=subprocess.DEVNULL)
    started.set()
    assert run.wait() != 0
    hook.status_for = lambda _: 200
    alerts.auto()
    assert titles(hook) == ["0", "1", "2"]


def test_a_url_that_is_down_holds_up_no_other_and_can_be_removed(alerts, hook, monkeypatch):
    monkeypatch.setenv("OPS_URL", f"{hook.url}/up, {hook.url}/down, {hook.url}/late")
    alerts.program('trigger "A" when true { for n in 0..8 { Notify("ops", n) } }')
    hook.status_for = lambda message: 200 if message[0].endswith("/up") else 503
    alerts.auto(status=1)
    assert titles(hook) == list("01234567")
    monkeypatch.setenv("OPS_URL", f"{hook.url}/late, {hook.url}/up")
    hook.status_for = lambda _: 200
    alerts.auto()
    assert {path.rpartition("/")[2] for path, _, _ in hook.received} == {"late"}
    assert titles(hook) == list("01234567")


@pytest.mark.slow
def test_a_mail_that_is_permanently_rejected_blocks_no_other(alerts, mailbox):
    alerts.program('trigger "A" when true { for n in 0..7 { Notify("ops", n, If(n < 5, "spam", "ham")) } }')
    assert "status 554" in alerts.auto(status=1).err
    assert [mail["subject"] for _, mail in mailbox] == ["5", "6"]


@pytest.mark.slow
def test_a_recipient_who_is_gone_neither_blocks_nor_floods_the_others(alerts, mailbox, monkeypatch):
    monkeypatch.setenv("OPS_URL", os.environ["OPS_URL"].replace("to=ops@", "to=gone@example.org,ops@"))
    alerts.program('trigger "A" when true { for n in 0..6 { Notify("ops", n) } }')
    for _ in range(2):
        alerts.auto(status=1)
    assert [(to, mail["subject"]) for to, mail in mailbox] == [(["ops@example.org"], str(n)) for n in range(6)]
    assert b"example.org" not in (alerts.root / "data/automation.sqlite").read_bytes()
