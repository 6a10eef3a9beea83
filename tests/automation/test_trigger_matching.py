"""A trigger's state follows it when it or its program is renamed, and goes to no other trigger."""

import sqlite3
import tarfile
from contextlib import closing

import pytest
from support.paths import TESTS

RELEASED = TESTS / "state/released/project.tar.gz"


def on_new(name, table="orders", key=":id"):
    return f'trigger "{name}" on new {table} by {key} {{ Notify("ops", "{name}", "={{$New:id}}") }}\n'


def when(name, condition):
    return f'trigger "{name}" when {condition} {{ Notify("ops", "{name}") }}\n'


def move(alerts, name):
    (alerts.root / "sites/alerts.dm").rename(alerts.root / f"sites/{name}.dm")


TEA, JAM = 'Where(orders, :item == "tea")', 'Where(orders, :item == "jam")'


@pytest.mark.parametrize(("prefix", "program"), [("Now ", "alerts"), ("", "moved"), ("Now ", "moved")])
def test_each_kind_of_trigger_keeps_its_state(alerts, hook, prefix, program):
    def write(prefix):
        daily = f'trigger "{prefix}daily" every "0 8 * * *" {{ Notify("ops", "{prefix}daily") }}'
        recent = "Where(orders, @2024-05-01T00:00 > $Now - 30d)"
        triggers = [on_new(f"{prefix}new", recent), when(f"{prefix}some", "Count(orders) > 0"), daily]
        alerts.program("".join(triggers))

    write("")
    alerts.auto("--now", "2024-05-01T07:00")
    assert hook.take() == [("some", "some")]
    alerts.orders("1,tea", "2,jam")
    write(prefix)
    move(alerts, program)
    before = alerts.files(alerts.root / "data")
    assert alerts.run("auto", "--dry-run", "--now", "2024-05-01T09:00").out.count("Would send") == 2
    assert alerts.files(alerts.root / "data") == before
    for _ in range(2):
        alerts.auto("--now", "2024-05-01T09:00")
    assert hook.take() == [(f"{prefix}new", "=2"), (f"{prefix}daily", f"{prefix}daily")]


@pytest.mark.parametrize("names", ["XY", "BA", "BX"], ids=["both new", "swapped", "shifted"])
def test_two_triggers_on_one_table_keep_their_own_keys(alerts, hook, names):
    alerts.orders("1,tea", "2,jam")
    alerts.program(on_new("A", TEA) + on_new("B", JAM))
    alerts.auto()
    alerts.orders("1,tea", "2,jam", "3,tea", "4,jam")
    alerts.program(on_new(names[1], JAM) + on_new(names[0], TEA))
    alerts.auto()
    assert hook.take() == [(names[1], "=4"), (names[0], "=3")]


def test_a_rename_with_an_edit_and_a_change_of_type_keeps_the_keys(alerts, hook):
    alerts.program(on_new("A"))
    alerts.auto()
    alerts.orders("1,tea", "B7,jam")
    alerts.program(on_new("B", 'Where(orders, :item != "figs")'))
    alerts.auto()
    assert hook.take() == [("B", "=B7")]


@pytest.mark.parametrize("between", ["", 'trigger "B" on new {', on_new("B", "nothing")], ids=["cut", "syntax", "name"])
def test_the_state_waits_while_the_trigger_is_away_or_broken(alerts, hook, between):
    alerts.program(on_new("A"))
    alerts.auto()
    alerts.orders("1,tea", "2,jam")
    alerts.program(between)
    alerts.auto(status=1 if between else 0)
    alerts.program(on_new("B"))
    alerts.auto()
    assert hook.take() == [("B", "=2")]


@pytest.mark.parametrize("other", [on_new("B", 'Table("Shop.refunds")'), on_new("B", JAM), on_new("B", key=":item")])
def test_a_trigger_on_other_rows_starts_afresh(alerts, hook, other):
    alerts.write("sources/Shop/refunds.csv", "id,item\n1,tea\n5,tea\n")
    alerts.orders("1,tea", "2,jam")
    alerts.program(on_new("A", TEA) + when("One", "Count(orders) > 0"))
    alerts.auto()
    hook.take()
    alerts.program(other + when("Two", "Count(orders) > 1"))
    assert "baseline" in alerts.auto().err
    assert hook.take() == [("Two", "Two")]


def test_a_copy_takes_nothing_from_its_original_even_a_broken_one(alerts, hook):
    alerts.program(on_new("A"))
    alerts.auto()
    alerts.orders("1,tea", "2,jam")
    alerts.write("sites/copy.dm", f'orders = Table("Shop.orders")\n{on_new("Copy")}')
    alerts.program(on_new("A") + "(")
    alerts.auto(status=1)
    alerts.program(on_new("A"))
    alerts.auto()
    assert hook.take() == [("A", "=2")]


def test_a_trigger_that_was_deleted_long_ago_or_is_another_users_leaves_nothing(alerts, hook):
    alerts.settings("[users.bob]")
    alerts.program(on_new("A"))
    alerts.auto("--now", "2024-05-01")
    alerts.orders("1,tea", "2,jam")
    alerts.program(on_new("Bob's") + "# dmgen: private to bob")
    alerts.auto("--now", "2024-05-02")
    alerts.program(on_new("B"))
    alerts.auto("--now", "2024-06-01")
    assert hook.take() == []


@pytest.mark.parametrize("renamed", ["triggers", "program"])
def test_state_from_the_first_release_follows_a_rename(project, hook, renamed):
    with tarfile.open(RELEASED) as archive:
        archive.extractall(project.root, filter="data")
    assert project.run("auto", "--discard", "ops").status == 0
    if renamed == "program":
        move(project, "moved")
    else:
        text = (project.root / "sites/alerts.dm").read_text()
        project.write("sites/alerts.dm", text.replace('trigger "', 'trigger "Renamed '))
    project.write("sources/Shop/orders.csv", "id,item\n1,tea\n2,cake\n3,jam\n")
    assert project.run("auto", "--once", "--offline", "--now", "2024-05-02T09:00").status == 0
    assert hook.take() == [("New", "jam."), ("Daily", "Good morning.")]


def test_stored_query_digests_do_not_change(alerts, hook):
    """The digests hash the names of plan nodes, so renaming one of those needs an entry in `_STORED_NODE_NAMES`."""
    rows = on_new("rows", 'Where(orders, :item == "tea" and :id > 0)')
    groups = on_new("groups", "orders |> Group(:item, n = Sum(:id)) |> Sort(:n) |> Take(3)", ":item")
    join = when("join", "Count(Join(orders, Select(0..2, id = :value), on = :id)) > 5")
    alerts.program(rows + groups.replace("$New:id", "$New:item") + join)
    alerts.auto()
    with closing(sqlite3.connect(alerts.root / "data/automation.sqlite")) as store:
        assert dict(store.execute("select name, shape from triggers")) == {
            "rows": "fa0258c589a1867ab919a152d5e1ae46",
            "groups": "ab91a5963dcf5cb2ac75158d2105c347",
            "join": "59397cedd3191e4b6fa488f0001442c8",
        }
