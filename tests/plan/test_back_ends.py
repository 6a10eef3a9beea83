"""Each back end implements every aggregate and every scalar operation, or declines it by name."""

import json

import pytest
from scripts.node import run_node
from support.paths import REPOSITORY

from dmgen.engines.spark import scalars
from dmgen.engines.spark.dialect import SparkDialect
from dmgen.engines.sql.dialect import SqlDialect
from dmgen.engines.sql.expressions import ExpressionWriter
from dmgen.engines.sql.query_builder import OrderKey, Relation
from dmgen.engines.sql.scalars.registry import WRITERS
from dmgen.plan.nodes import Measure, Ref
from dmgen.plan.operators import AGGREGATES, PAGE_ONLY_AGGREGATES
from dmgen.plan.passes.page.program import DECLINED_OPERATIONS
from dmgen.plan.types import INT

ROWS = Relation("rows", {"x": "c1"}, (OrderKey("c2", INT),))


def page_functions(module, table):
    """The names in a table of functions in templates/scripts/query/."""
    url = (REPOSITORY / "templates" / "scripts" / "query" / module).as_uri()
    script = f"console.log(JSON.stringify(Object.keys((await import({json.dumps(url)})).{table})))"
    return set(json.loads(run_node("--input-type=module", "--eval", script)))


def written_aggregates(writer):
    """The aggregates for which an engine's writer gives SQL."""
    written = set()
    for op, operator in AGGREGATES.items():
        try:
            writer.value(Measure(op, (Ref("x", INT),) * operator.operand_count, INT, detail=0.5))
        except KeyError:
            continue
        written.add(op)
    return written


def test_the_page_has_every_aggregate():
    assert page_functions("aggregates.js", "AGGREGATES") == set(AGGREGATES)


def test_the_page_has_or_declines_every_scalar_operation():
    assert page_functions("scalars.js", "SCALARS") == WRITERS.keys() - DECLINED_OPERATIONS.keys()
    assert DECLINED_OPERATIONS.keys() <= WRITERS.keys()


def test_duckdb_has_or_declines_every_aggregate():
    writer = ExpressionWriter(ROWS, SqlDialect("UTC"), None)
    assert written_aggregates(writer) == AGGREGATES.keys() - PAGE_ONLY_AGGREGATES


def test_spark_has_or_declines_every_aggregate():
    pytest.importorskip("pyspark")
    from dmgen.engines.spark.expressions import SparkExpressionWriter

    writer = SparkExpressionWriter(ROWS, SparkDialect("UTC"), None, None)
    assert written_aggregates(writer) == AGGREGATES.keys() - PAGE_ONLY_AGGREGATES


def test_spark_writes_only_scalar_operations_that_exist():
    """Spark runs every other one in DuckDB, so it has no gap. `ordered_as` comes from its own rewrites."""
    assert {*scalars._SPARK_WRITERS, *scalars._SAME_AS_DUCKDB} - WRITERS.keys() == {"ordered_as"}
