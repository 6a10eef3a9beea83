"""Gives each row the label that a worksheet shows once, in a cell that is merged down several rows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from dmgen.formats.inference.value_patterns import cell_kind, pattern_of
from dmgen.formats.tabular.rows import GridRow, MergedRange

_LABEL_NAME = re.compile(r"(?i)(?:^|[\W_])(?:id|no|nr|code|number|year|quarter|month|week|day|#)\.?$")


def with_merged_labels(
    rows: Iterable[GridRow], merges: Sequence[MergedRange], names: Sequence[str]
) -> Iterator[GridRow]:
    """Repeat merged cells in the rows that they span. An amount stays in its first row, so a sum counts it once."""
    by_first_row: dict[int, list[MergedRange]] = {}
    for merge in merges:
        if merge.last_row > merge.first_row and 0 <= merge.first_column < len(names):
            by_first_row.setdefault(merge.first_row, []).append(merge)
    # By column, a label and the last row that has it.
    labels: dict[int, tuple[str, int]] = {}
    for row in rows:
        for merge in by_first_row.get(row.number, ()):
            if (cell := row.cell(at := merge.first_column)) and _is_label(cell, at, names[at]):
                labels[at] = cell, merge.last_row
        labels = {at: label for at, label in labels.items() if label[1] >= row.number}
        if labels and any(row.cells):
            yield row._replace(cells=[labels[at][0] if at in labels else cell for at, cell in enumerate(row.cells)])
        else:
            yield row


def _is_label(cell: str, at: int, name: str) -> bool:
    is_amount = cell_kind(cell) == "number" and pattern_of(cell) != "code"
    return not is_amount or at == 0 or bool(_LABEL_NAME.search(name))
