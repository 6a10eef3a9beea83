import random
import sqlite3

import pytest

MANY = 'trigger "Many" when Count(orders) > 1 { Notify("ops", "Many", "{Count(orders)} orders") }'
EACH = 'trigger "New" on new orders by :id { for order in $New { Notify("ops", order:id, order:item) } }'


def test_when_fires_on_turning_true(alerts, hook):
    alerts.program(MANY)
    sent = []
    for count in (2, 3, 1, 1, 4, 4):
        alerts.orders(*(f"{number},tea" for number in range(count)))
        alerts.auto()
        sent.append([body for _, body in hook.take()])
    assert sent == [["2 orders"], [], [], [], ["4 orders"], []]


@pytest.mark.slow
def test_on_new_reports_each_key_once(alerts, hook):
    """Rows come, go, return and move."""
    alerts.program(
        'trigger "New" on new orders by [:id, :item] { Notify("ops", "New", "={Derive($New, k = "{:id}/{:item}"):k}") }'
    )
    generator, seen = random.Random(9), None
    for _ in range(25):
        rows = [
            (generator.randrange(25), generator.choice(["tea", "jam", ""])) for _ in range(generator.randrange(1, 9))
        ]
        alerts.orders(*(f"{id_},{item}" for id_, item in rows))
        alerts.auto()
        new = [] if seen is None else [f"{id_}/{item}" for id_, item in rows if (id_, item) not in seen]
        assert hook.take() == ([("New", "=" + ", ".join(new))] if new else [])
        seen = {*(seen or ()), *rows}


def test_old_keys_stay_old_when_a_new_row_changes_their_type(alerts, hook):
    alerts.program(EACH)
    alerts.orders()
    assert "0 keys as its baseline" in alerts.auto().err
    rows = []
    for row in ("10,tea", "2.5,jam", "A7,figs"):
        rows.append(row)
        alerts.orders(*rows)
        alerts.auto()
        assert hook.take() == [tuple(row.split(","))]


def test_another_key_starts_a_new_baseline(alerts, hook):
    alerts.program(EACH)
    alerts.auto()
    alerts.program(EACH.replace("by :id", "by :item"))
    alerts.auto()
    alerts.orders("1,tea", "2,tea", "3,jam")
    alerts.auto()
    assert hook.take() == [("3", "jam")]


def test_a_body_has_definitions_conditions_functions_tables_and_prints(alerts, hook):
    alerts.orders("1,tea", "22,jam")
    alerts.program("""when = 1; by = 2; every = 3; on = 4; new = 5
function Alert(title, rows) { Notify(["ops"], title, rows) }
trigger "Digest" when when + by + every + on + new == 15 {
  count = Count(orders)
  print count
  if count > 5 { Notify("ops", "Never") } else { Alert("All\\n{count}", orders) }
  Notify("ops", "No body")
}""")
    assert alerts.auto().out == "2\n"
    assert hook.take() == [("All 2", "id  item\n--  ----\n 1  tea\n22  jam"), ("No body", "No body")]


def test_an_error_stops_no_other_trigger_and_loses_no_event(alerts, hook):
    guarded = 'trigger "New" on new orders by :id { check Count(orders) > 2; Notify("ops", "New", "{$New:id} came") }'
    alerts.program(f'{guarded}\n{MANY}\npage "Broken" {{ Bar(nothing) }}')
    alerts.auto()
    alerts.orders("1,tea", "2,jam")
    alerts.write("sites/other.dm", 'trigger "A" when Count(Table("Shop.gone")) > 0 { Notify("ops", "A") }')
    errors = alerts.auto(status=1).err
    assert ("A check failed" in errors, "sites/other.dm:1:30" in errors) == (True, True)
    assert hook.take() == [("Many", "2 orders")]
    alerts.orders("1,tea", "2,jam", "3,figs")
    alerts.auto(status=1)
    assert hook.take() == [("New", "2, 3 came")]


def test_a_dry_run_shows_and_changes_nothing(alerts, hook):
    alerts.program(MANY)
    alerts.orders("1,tea", "2,jam")
    assert alerts.run("auto", "--dry-run").out == 'Would send to "ops" for alerts: "Many":\n  Many\n  2 orders\n'
    assert (hook.requests, (alerts.root / "data").exists()) == (0, False)
    alerts.auto()
    assert len(hook.take()) == 1


def test_no_other_command_sends_or_needs_the_secret(alerts, hook, monkeypatch):
    alerts.program(f'{MANY.replace("> 1", "> 0")}\n{EACH}\n"A page"')
    for command in (["build"], ["check"], ["run", "alerts"], ["explain"]):
        assert alerts.run(*command).status == 0
    monkeypatch.delenv("OPS_URL")
    assert alerts.run("check").status == 0
    assert (hook.requests, (alerts.root / "data" / "automation.sqlite").exists()) == (0, False)
    assert not any(b"Many" in content for content in alerts.files().values())


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ('trigger "A" when Count(orders) { Notify("ops", "A") }', 18, "needs true or false"),
        ('trigger "A" when true { Notify("opz", "A") }', 32, "did you mean `ops`?"),
        ('trigger "A" when true { Notify("ops", Count($New)) }', 45, "only in the block of a trigger with `on new`"),
        ('trigger "A" on new orders by :id { Notify("ops", "A", $New:itme) }', 60, "did you mean `:item`?"),
        ('trigger "A" on new orders by :di { Notify("ops", "A") }', 30, "no column `di`"),
        ('trigger "A" on new orders { Notify("ops", "A") }', 27, "on new table by :key"),
        ('trigger "A" every "0 25 * * *" { Notify("ops", "A") }', 19, "The hour in the schedule"),
        ('trigger "A" every "0 0 30 2 *" { Notify("ops", "A") }', 19, "day of the month"),
        ('trigger "A" every "daily" { Notify("ops", "A") }', 19, "five fields"),
        ('trigger "A" every 1h { Notify("ops", "A") }', 19, "needs text"),
        ('trigger "A" when true { print 1 }', 9, "sends no notification"),
        ('trigger "A" when true { Notify("ops", "A"); orders }', 45, "no page to show this on"),
        ('trigger "{1}" when true { Notify("ops", "A") }', 9, "plain text"),
        ('trigger "A" when true { Notify("ops", "A") }; trigger "A" when true { Notify("ops", "A") }', 55, "two"),
        ('Notify("ops", "A")', 1, "belongs in a trigger"),
        ('page "A" { trigger "A" when true { } }', 12, "is not allowed inside a block"),
    ],
)
def test_check_and_build_report_a_triggers_error(alerts, text, column, words):
    alerts.program(text)
    for command in ("check", "build"):
        error = alerts.error(command)
        assert error.startswith(f"sites/alerts.dm:2:{column}: error"), error
        assert (words in error, error.count("error:")) == (True, 1), error


def test_a_message_to_a_service_is_sent_only_when_its_trigger_needs_the_response(alerts, hook):
    alerts.desk(response="7")
    alerts.program("""
        function Ask(what) = Send("Desk", "ask", what = what)
        ticket = Ask("ticket")
        trigger "Quiet" when false { Notify("ops", ticket, Broadcast("ask", what = "quiet"):Desk) }
        trigger "Asks" when Ask("cause") > 0 { n = Ask("body"); if n == 7 { Notify("ops", "A", n) } }
        trigger "New" on new orders by :id { Notify("ops", "B", Ask("{Count($New)}-new")) }
    """)
    asked = alerts.root / "sources" / "Desk" / "_asked"
    assert [alerts.run(command).status for command in ("check", "build", "explain")] == [0, 0, 0]
    assert not asked.exists()
    alerts.auto()
    alerts.orders("1,tea", "2,jam")
    alerts.auto()
    assert (asked.read_text(), hook.take()) == ("cause body cause 1-new ", [("A", "7"), ("B", "7")])


def test_a_build_sends_only_the_messages_that_a_page_beside_a_trigger_shows(alerts):
    alerts.desk(response="7")
    alerts.program("""
        shown = Send("Desk", "ask", what = "shown"); ticket = Send("Desk", "ask", what = "ticket")
        Value(shown)
        trigger "A" when true { Notify("ops", ticket) }
    """)
    alerts.build()
    assert (alerts.root / "sources/Desk/_asked").read_text() == "shown "


def test_an_error_beside_a_message_to_a_service_is_reported(alerts):
    alerts.desk(response="7")
    alerts.program('trigger "A" when Send("Desk", "ask", what = "a") > 0 { Notify("opz", "A") }')
    assert "did you mean `ops`?" in alerts.error("check")


@pytest.mark.parametrize(("more", "has_page"), [("", False), ("check true", False), ("print 1", True)])
def test_a_program_with_only_triggers_has_no_page(alerts, more, has_page):
    alerts.program(f"{MANY}\n{more}")
    assert alerts.run("build").status == 0
    dist = alerts.root / "dist"
    assert ((dist / "alerts").exists(), "alerts/" in (dist / "index.html").read_text()) == (has_page, has_page)
    alerts.program(f'{MANY}\ncheck false else "It still guards the build"')
    assert "It still guards" in alerts.error("build")


def test_a_trigger_that_could_never_run_is_an_error(alerts):
    alerts.program("")
    alerts.write("sites/_lib/alerts.dm", 'trigger "A" when true { Notify("ops", "A") }')
    assert "never runs" in alerts.error("check")


def test_too_many_messages_are_an_error(alerts, hook):
    alerts.program('trigger "A" when true { for n in 0..1001 { Notify("ops", n) } }')
    assert "limit of 1,000 messages" in alerts.auto(status=1).err
    assert hook.requests == 0


def test_state_from_a_newer_release_is_rejected(alerts, hook):
    alerts.program(MANY)
    alerts.auto()
    store = sqlite3.connect(alerts.root / "data" / "automation.sqlite")
    store.execute("pragma user_version = 99")
    store.close()
    assert "upgrade dmgen" in alerts.auto(status=1).err


def test_a_trigger_has_its_owners_permissions(alerts, hook):
    from dmgen.state.programs import set_owner

    alerts.settings('[users.alice]\ngroups = ["ops"]\n[users.bob]')
    alerts.write("sources/Shop/service.toml", '[tables.orders]\npath = "orders.csv"\nallow = ["ops"]\n')
    text = 'trigger "A" when true { Notify("ops", $User.id, Table("Shop.orders"):item) }\n'
    alerts.write("sites/unowned.dm", text)
    alerts.write("sites/alices.dm", f"{text}# dmgen: private to alice\n")
    alerts.write("sites/bobs.dm", text)
    alerts.write("sites/team.dm", f'program "Team" for ["ops"]\n{text}')
    set_owner(alerts.root, "bobs", "bob")
    errors = alerts.auto(status=1).err
    assert ("unowned.dm" in errors, "bobs.dm" in errors, "alices.dm" in errors) == (True, True, False)
    assert hook.take() == [("alice", "item\n----\ntea"), ("ops", "item\n----\ntea")]
    errors = alerts.auto("--as", "alice", status=1).err
    assert ("unowned.dm" in errors, "bobs.dm" in errors, len(hook.take())) == (False, True, 1)


def test_a_private_column_cannot_be_sent(alerts, hook):
    alerts.write("sources/Shop/service.toml", '[tables.orders]\npath = "orders.csv"\nprivate = ["item"]\n')
    alerts.program('trigger "A" when true { Notify("ops", "A", "{orders[0]:item}") }')
    assert "private" in alerts.auto(status=1).err
    assert "private" in alerts.error("check")
    assert hook.requests == 0
