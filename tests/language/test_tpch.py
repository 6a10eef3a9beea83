"""The 22 TPC-H queries, written as programs, give the same rows as plain SQL."""

from datetime import date
from decimal import Decimal

import pytest
from language.tpch.timing import GENERATOR, PLAIN, lay_out

pytestmark = pytest.mark.skipif(not GENERATOR, reason="tpchgen-cli is not installed")
# Large enough for every query to find rows.
SCALE = 0.03


@pytest.fixture(scope="module")
def tpch(make_project):
    project = make_project()
    return project, lay_out(project.root, SCALE)


def as_printed(value):
    if isinstance(value, float):
        return pytest.approx(Decimal(value), rel=Decimal("1e-11"))
    return value.isoformat() if isinstance(value, date) else value


@pytest.mark.parametrize("number", range(1, 23))
def test_program_equals_plain_sql(tpch, number):
    project, database = tpch
    wanted = database.sql(PLAIN[number]).to_arrow_table().to_pylist()
    assert wanted and None not in wanted[0].values()
    got = project.query((project.root / "sites" / f"q{number:02}.dm").read_text(encoding="utf-8"), exact=True)
    assert [list(row.items()) for row in got] == [[(k, as_printed(v)) for k, v in row.items()] for row in wanted]
