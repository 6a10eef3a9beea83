"""A `Send` in a trigger's block may change something, so it is sent only where the block reaches it."""

import pytest


@pytest.fixture
def opened(alerts):
    """Return what the service Desk was requested to open."""
    alerts.desk(response="what.upper()")
    alerts.orders("1,tea", "2,jam", "3,figs")
    log = alerts.write("sources/Desk/_asked", "")
    return lambda: log.read_text().split()


def program(alerts, block):
    alerts.program(f"""function Open(what) = Send("Desk", "ask", what = what)
function Report(rows) {{ if Count(rows) > 1 {{ Notify("ops", Open("many")) }} else {{ Notify("ops", Open("few")) }} }}
ticket = If(Count(orders) > 5, Open("many"), Open("few"))
trigger "A" when true {{ {block} }}""")


def test_a_dry_run_sends_nothing_from_a_block(alerts, hook, opened):
    program(alerts, 'Notify("ops", Open("tea"))')
    result = alerts.run("auto", "--dry-run")
    assert (result.status, opened()) == (0, [])
    assert result.out.startswith('Would fire alerts: "A", and send "ask" to the service Desk.')


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ('if Count(orders) > 5 { Notify("ops", Open("many")) } else { Notify("ops", Open("few")) }', ["few"]),
        ('for row in orders { if row:id != 2 { Notify("ops", Open(row:item)) } }', ["tea", "figs"]),
        ('for item in orders:item { if item == "jam" { ticket = Open(item); Notify("ops", ticket) } }', ["jam"]),
        ('for row in Where(orders, :id > 9) { Notify("ops", Open("none")) }', []),
        ("for n in 1..3 { Report(Take(orders, n)) }", ["few", "many"]),
        ('Notify("ops", If(Count(orders) > 5, Open("many"), Open("few")))', ["few"]),
        ('Notify("ops", Case(Count(orders) > 5, Open("many"), true, Open("some"), Open("few")))', ["some"]),
        (
            'for row in orders { Notify("ops", If(row:id == 2, Open(row:item), Open("x{row:id}"))) }',
            ["x1", "jam", "x3"],
        ),
        ('Notify("ops", ticket)', ["few"]),
        ('Notify("ops", null ?? Open("tea") ?? Open("jam"))', ["tea"]),
        ('if Count(orders) > 5 and Open("many") != "" { Notify("ops", "many") }', []),
        ('if Count(orders) < 5 or Open("many") != "" { Notify("ops", Open("few")) }', ["few"]),
    ],
)
def test_only_what_is_reached_is_sent(alerts, hook, opened, block, expected):
    program(alerts, block)
    alerts.auto()
    assert opened() == expected
    assert [title for title, _ in hook.take()] == [each.upper() for each in expected]


def test_nothing_is_sent_after_a_check_that_fails(alerts, hook, opened):
    program(alerts, 'check Count(orders) > 5 else "Only {Count(orders)}"; Notify("ops", Open("tea"))')
    assert "Only 3" in alerts.auto(status=1).err
    assert (opened(), hook.requests) == ([], 0)


def test_a_loop_that_sends_nothing_may_be_long(alerts, hook, opened):
    program(alerts, 'ticket = Open("tea"); for n in 0..300 { if n == 250 { Notify("ops", "{ticket} {n}") } }')
    alerts.auto()
    assert (opened(), hook.take()) == (["tea"], [("TEA 250", "TEA 250")])
