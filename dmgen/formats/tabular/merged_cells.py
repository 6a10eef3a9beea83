"""Gives each row the label that a worksheet shows once, in a cell that is merged down several rows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from dmgen.formats.inference.value_patterns import cell_kind, pattern_of
from dmgen.formats.tabular.header import TableHeader
from dmgen.formats.tabular.rows import GridRow, MergedRange

# A period must be the whole name, because `Cost per month` is an amount.
_LABEL_NAME = re.compile(
    r"(?i:(?:(?:fiscal|financial|calendar|school|tax)[ _]?)?(?:year|quarter|month|week|day)|jahr|année|año|#"
    r"|(?:.*[\W_])?(?:id|no|nr|code)\.?|(?!total).+[\W_](?:number|#))|.*[a-z](?:ID|Id|No|Code)"
)


def with_merged_labels(
    rows: Iterable[GridRow], merges: Sequence[MergedRange], header: TableHeader, amounts: set[str]
) -> Iterator[GridRow]:
    """Repeat merged cells in the rows that they span. An amount stays in its first row, so a sum counts it once.

    The names of the columns with merged amounts are added to `amounts`.
    """
    by_first_row: dict[int, list[MergedRange]] = {}
    for merge in merges:
        if merge.last_row > merge.first_row and 0 <= merge.first_column < len(header.names):
            by_first_row.setdefault(merge.first_row, []).append(merge)
    # By column, a label and the last row that has it.
    labels: dict[int, tuple[str, int]] = {}
    for row in rows:
        for merge in by_first_row.get(row.number, ()):
            if (cell := row.cell(at := merge.first_column)) and _is_label(cell, at, header):
                labels[at] = cell, merge.last_row
            elif cell:
                amounts.add(header.names[at])
        labels = {at: label for at, label in labels.items() if label[1] >= row.number}
        if labels and any(row.cells):
            yield row._replace(cells=[labels[at][0] if at in labels else cell for at, cell in enumerate(row.cells)])
        else:
            yield row


def _is_label(cell: str, at: int, header: TableHeader) -> bool:
    is_number = cell_kind(cell) == "number" and pattern_of(cell) != "code"
    is_below_empty_corner = at == 0 and header.row is not None and not header.row.cells[0]
    return not is_number or is_below_empty_corner or bool(_LABEL_NAME.fullmatch(header.names[at]))
