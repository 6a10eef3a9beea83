"""Finds what calamine does not report in a workbook's XML: formulas with no saved value, and ODS's merged cells."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple
from xml.etree.ElementTree import ParseError, fromstring, iterparse
from zipfile import BadZipFile, ZipFile, is_zipfile

from dmgen.errors import DmError
from dmgen.formats.request import InputFile

# Zero-based row and column.
Position = tuple[int, int]

_BLOCK_SIZE = 4 << 20
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# A cell with a formula: its column, its row, its other attributes, its formula, and its value if it has one.
_FORMULA_CELL = re.compile(
    rb'<c r="([A-Z]+)([0-9]+)"([^<>]*)>\s*<f\b[^<>]*(?:/>|>([^<]*)</f>)\s*(?:<v[^<>/]*>([^<]*)</v>)?(<is>)?'
)
# A formula that sums up a range within one column.
_AGGREGATE = re.compile(
    rb"(?i)=?(?:SUM|SUBTOTAL|AVERAGE|MEDIAN|MIN|MAX|COUNTA?)\((?:\d+, ?)?\$?([A-Z]+)\$?\d+:\$?\1\$?\d+\)"
)


class SheetDetails(NamedTuple):
    """What the XML of a worksheet shows."""

    unsaved_formulas: tuple[Position, ...] = ()
    # The first and last cell of each range. None leaves them to calamine, which parses the sheet again for them.
    merged_ranges: list[tuple[Position, Position]] | None = None
    # The formulas such as `SUM(B2:B9)`, among those with no saved value.
    aggregates: frozenset[Position] = frozenset()


def sheet_details(source: InputFile, name: str) -> SheetDetails:
    """Scan the sheet of this name. A binary workbook has no XML, and only spreadsheet programs write its formulas."""
    try:
        return _scan(source.path, name)
    except (BadZipFile, KeyError, ParseError, ValueError, zlib.error) as error:
        raise DmError(f"{source.display_path} cannot be read as a workbook: {error}.") from None


def _scan(path: Path, name: str) -> SheetDetails:
    if not is_zipfile(path):
        return SheetDetails()
    with ZipFile(path) as archive:
        if "xl/workbook.xml" in archive.namelist():
            return _scan_xlsx(archive, name)
        if "content.xml" not in archive.namelist():
            return SheetDetails()
        with archive.open("content.xml") as content:
            has_merges = any(b"-spanned=" in block for block in _blocks(content))
        with archive.open("content.xml") as content:
            return SheetDetails(merged_ranges=list(_ods_merges(content, name)) if has_merges else [])


def _scan_xlsx(archive: ZipFile, name: str) -> SheetDetails:
    book = fromstring(archive.read("xl/workbook.xml"))
    sheets = (sheet for sheet in book.iterfind("{*}sheets/{*}sheet") if sheet.get("name") == name)
    ids = [value for sheet in sheets for key, value in sheet.items() if key.endswith("}id")]
    relations = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {
        str(PurePosixPath("/xl", each.attrib["Target"]))[1:].lower() for each in relations if each.get("Id") in ids
    }
    if not (part := next((each for each in archive.namelist() if each.lower() in targets), None)):
        return SheetDetails()
    # XlsxWriter saves 0 for every formula, and asks the program that opens the file to calculate them.
    only_zeros = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    unsaved, zeros, has_merges = {}, {}, False
    with archive.open(part) as sheet:
        for block in _blocks(sheet):
            has_merges = has_merges or b"mergeCell" in block
            has_formulas = b"</f>" in block or b"<f " in block
            for column, row, attributes, formula, value, inline in _FORMULA_CELL.findall(block) if has_formulas else ():
                if not (value or inline or b't="str"' in attributes):
                    unsaved[_position(column, row)] = formula
                elif only_zeros := only_zeros and value == b"0":
                    zeros[_position(column, row)] = formula
    unsaved |= zeros if only_zeros else {}
    aggregates = frozenset(position for position, formula in unsaved.items() if _AGGREGATE.fullmatch(formula))
    return SheetDetails(tuple(unsaved), None if has_merges else [], aggregates)


def _blocks(xml: IO[bytes]) -> Iterator[bytes]:
    """Yield XML in blocks that end before a cell. Where there is none, they overlap, so that no name is cut."""
    overlap = b""
    while block := xml.read(_BLOCK_SIZE):
        data = overlap + block
        cut = data.rfind(b"<c ") if len(block) == _BLOCK_SIZE else -1
        yield data[:cut] if cut > 0 else data
        overlap = data[cut:] if cut > 0 else data[-20:] * (len(block) == _BLOCK_SIZE)
    yield overlap


def _position(letters: bytes, row: bytes) -> Position:
    column = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
    return int(row) - 1, column - 1


def _ods_merges(content: IO[bytes], name: str) -> Iterator[tuple[Position, Position]]:
    row, is_wanted = 0, False
    for event, element in iterparse(content, ("start", "end")):
        if (event, element.tag) == ("start", f"{_ODS}table"):
            row, is_wanted = 0, element.get(f"{_ODS}name") == name
        elif (event, element.tag) == ("end", f"{_ODS}table-row"):
            column = 0
            for cell in element if is_wanted else ():
                height, width = (int(cell.get(f"{_ODS}number-{each}-spanned", 1)) for each in ("rows", "columns"))
                if height * width > 1:
                    yield (row, column), (row + height - 1, column + width - 1)
                column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            row += int(element.get(f"{_ODS}number-rows-repeated", 1))
            element.clear()
