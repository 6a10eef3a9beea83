"""A conversion in a trigger's `if` is checked only in the rounds that reach it."""

import pytest


@pytest.mark.slow
def test_a_round_that_skips_the_branch_is_no_error(alerts, hook):
    alerts.orders("1,12", "2,jam")
    block = 'if row:id == 1 { Notify("ops", "{ToNumber(row:item) + 1}") }'
    alerts.write("sources/Shop/service.toml", '[tables.orders]\ntypes = { item = "text" }')
    alerts.program(f'trigger "A" when true {{ for row in orders {{ {block} }} }}')
    alerts.auto()
    assert hook.take() == [("13", "13")]
