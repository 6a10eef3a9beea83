"""Opens Excel and OpenDocument workbooks, and lists their sheets without loading Arrow."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dmgen.errors import DmError
from dmgen.formats.request import InputFile, ReadRequest


def sheet_names(source: InputFile, request: ReadRequest) -> list[str]:
    """Return the names of the worksheets, with the hidden ones last."""
    with open_workbook(source) as book:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    return [sheet.name for sheet in sorted(sheets, key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)]


@contextmanager
def open_workbook(source: InputFile) -> Iterator[CalamineWorkbook]:
    try:
        with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            yield book
    except CalamineError as error:
        raise DmError(f"{source.display_path} cannot be read as a workbook: {error}.") from None
