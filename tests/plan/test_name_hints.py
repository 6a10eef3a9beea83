"""What a column's name says about adding it up."""

import pytest

from dmgen.plan.name_hints import may_add_up


@pytest.mark.parametrize("name", ["Cost / conv.", "km/h", "Revenue/user"])
def test_a_slash_means_per(name):
    assert not may_add_up(name)


@pytest.mark.parametrize("name", ["Profit/Loss", "Gain/(loss)", "Debit / Credit", "Sales w/ tax", "Sales 2023/24"])
def test_a_slash_that_is_no_division(name):
    assert may_add_up(name)
