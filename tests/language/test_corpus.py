"""The cases in corpus/, whose expected values are derived from the language's definition."""

import json
import re
from decimal import Decimal
from pathlib import Path

import pytest

CORPUS = Path(__file__).with_name("corpus")
TABLES = 't = Table("T.sales"); shops = Table("T.shops"); odd = Table("T.odd")\n'
TABLES += 'empty = Table("T.empty"); ambiguous = Table("T.ambiguous")\n'


def cases():
    for path in sorted(CORPUS.glob("*.txt")):
        text = path.read_text(encoding="utf-8")
        for case in re.finditer(r"(?s:(.+?)) =([>!]) (.+)\n", text):
            yield pytest.param(*case.groups(), id=f"{path.stem}:{text.count(chr(10), 0, case.start()) + 1}")


@pytest.mark.parametrize(("program", "kind", "expected"), list(cases()))
def test_case(corpus, program, kind, expected):
    if kind == "!":
        message = corpus.query_error(TABLES + program)
        assert expected in message
        assert message.startswith("<query>:")
        return
    value, wanted = corpus.query(TABLES + program, exact=True), json.loads(expected, parse_float=Decimal)
    # A column is written as its bare values.
    if value and isinstance(value, list) and isinstance(value[0], dict) and not isinstance(wanted[0], dict):
        value = [cell for row in value for cell in row.values()]
    # By their text, so that 1, 1.0 and 1.00 differ.
    assert repr(value) == repr(wanted)
