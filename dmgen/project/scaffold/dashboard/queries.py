"""Runs pieces of the program that is being written, to learn what its page would show."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from dmgen.graph.checks_and_prints import run_statements
from dmgen.language.diagnostics.columns import column_reference
from dmgen.language.document import Print
from dmgen.plan.types import Record
from dmgen.project.run import ProjectRun

_SAMPLE_ROWS = 100_000
# A sample takes runs of rows, because every nth row would miss values that come in turn.
_RUN_ROWS = 1009


class Queries:
    def __init__(self, run: ProjectRun) -> None:
        self._run = run

    def records(self, text: str) -> Sequence[Record]:
        """Return the rows of the last statement."""
        return run_statements(self._run.evaluate_query(text), self._run.results)[-1].rows

    def count(self, definition: str, steps: str = "") -> int:
        """Return the size of the table `rows`, which `definition` defines, after some more steps."""
        return int(str(self.records(f"{definition}\nCount(rows{steps})")[0][0]))

    def columns(self, definition: str, names: Sequence[str], steps: str = "") -> pa.Table:
        """Return these columns of the table `rows`, after some more steps."""
        if not names:
            return pa.table({})
        text = f"{definition}\nrows{steps} |> Select({', '.join(map(column_reference, names))})"
        printed = self._run.evaluate_query(text).statements[-1]
        assert isinstance(printed, Print)
        return self._run.queries.arrow(printed.table, "init").rename_columns(list(names))

    def sample(self, definition: str, names: Sequence[str], rows: int) -> pa.Table:
        """Return these columns, from all over a table that has about this many rows."""
        stride = rows // _SAMPLE_ROWS
        numbered = ' |> Derive("row of the sample" = RowNumber())'
        steps = f'{numbered} |> Where(:"row of the sample" % {stride * _RUN_ROWS} < {_RUN_ROWS})'
        return self.columns(definition, names, steps if stride > 1 else "")
