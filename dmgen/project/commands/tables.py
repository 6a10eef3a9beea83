"""`dmgen tables`: the catalog as a table."""

from __future__ import annotations

from dmgen.errors import DmError, collect_errors
from dmgen.graph.checks_and_prints import PrintedValue
from dmgen.plan.types import INT, TEXT, Field, Record
from dmgen.project.run import ProjectRun
from dmgen.project.user_tables import sort_table_ids

_FIELDS = (Field("id", TEXT), Field("rows", INT), Field("columns", TEXT), Field("description", TEXT))


def list_tables(run: ProjectRun) -> tuple[PrintedValue, list[DmError]]:
    """The viewer's tables, and the faults of those that cannot be read."""
    faults = run.project.catalog.errors()
    rows: list[Record] = []
    for table_id in sort_table_ids(run.project, run.project.catalog.ids()):
        rows.append((table_id, None, "", "cannot be read"))
        with collect_errors(faults):
            columns = ", ".join(f"{name} ({type_})" for name, type_ in run.row_security.table(table_id).plan.fields)
            rows[-1] = (table_id, run.row_security.row_count(table_id), columns, run.tables.load(table_id).description)
    return PrintedValue("table", _FIELDS, rows), faults
