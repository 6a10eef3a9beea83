"""Random pipelines against a plain-Python oracle."""

from datetime import date, datetime
from decimal import localcontext
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.oracle.pipelines import Pipeline, Pipelines
from support.oracle.terms import VALUES, ZONE
from support.seeds import seeds

CASES_PER_SEED = 25
ARROW_TYPES = {
    "int": pa.int32(),
    "big": pa.int64(),
    "decimal": pa.decimal128(18, 2),
    "float": pa.float64(),
    "text": pa.string(),
    "bool": pa.bool_(),
    "day": pa.date32(),
    "time": pa.timestamp("us", "UTC"),
}
TABLES = [
    {"k": "int", "a.b": "text", "it's": "decimal", "x[0]": "float", "order": "day", "at": "time", "big": "big"},
    {"k": "int", "a.b": "text", "Net sales": "decimal", "order": "day", "flag": "bool", "file_row_number": "int"},
    {"k": "int", 'q"': "text", "at": "time", "big": "big", "flag": "bool", "東": "int"},
]


def synthetic_sources(project, random):
    project.write("dmgen.toml", f'timezone = "{ZONE.key}"')
    sources = []
    for number, kinds in enumerate(TABLES):
        count = random.choice([1, 6, 12, 12, 20, 20])
        rows = [{name: random.choice([*VALUES[kind], None]) for name, kind in kinds.items()} for _ in range(count)]
        schema = pa.schema([(name, ARROW_TYPES[kind]) for name, kind in kinds.items()])
        pq.write_table(pa.Table.from_pylist(rows, schema), project.write(f"sources/T/t{number}.parquet", b""))
        sources.append(Pipeline(f'Table("T.t{number}")', kinds, rows))
    return sources


def as_printed(value, kind):
    if isinstance(value, datetime):
        return value.astimezone(ZONE).isoformat()
    if value is not None and kind in ("float", "rounded"):
        return pytest.approx(value, rel=1e-10, abs=1e-10)
    return value.isoformat() if isinstance(value, date) else value


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(8))
def test_pipelines_equal_the_oracle(project, seed):
    random = Random(seed)
    pipelines = Pipelines(random, synthetic_sources(project, random))
    for _ in range(CASES_PER_SEED):
        with localcontext(prec=60):
            table = pipelines.pipeline(random.randint(1, 6))
        floats = [name for name, kind in table.kinds.items() if kind in ("float", "rounded")]
        got = [
            [(name, float(cell) if cell and name in floats else cell) for name, cell in row.items()]
            for row in project.query(table.text, exact=True)
        ]
        wanted = [[(name, as_printed(row[name], kind)) for name, kind in table.kinds.items()] for row in table.rows]
        assert got == wanted, table.text
