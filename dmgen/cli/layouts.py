"""How a table is written as CSV and as JSON."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import Any

from dmgen.plan.types import TEXT, Duration, Field, Record, Type
from dmgen.plan.value_format import as_iso, as_json, as_text

_FORMULA = re.compile(r"(?s)^[-=+@\t\r].")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')


class ExportFormat(ABC):
    # What stands around a text or a date, and a pattern that finds the texts that may need more than that.
    quote: str
    unusual: str
    # What follows a float that has no fraction.
    point: str

    def __init__(self, fields: Sequence[Field], before: Sequence[str], end: str) -> None:
        self.fields = fields
        # What stands before each cell of a row, and after the last.
        self.before = before
        self.end = end

    def line(self, row: Record) -> str:
        cells = zip(self.before, row, self.fields, strict=True)
        return "".join(before + self.cell(value, type_) for before, value, (_, type_) in cells) + self.end

    @abstractmethod
    def cell(self, value: Any, type_: Type) -> str: ...

    @abstractmethod
    def document(self, lines: Iterable[str]) -> Iterator[str]:
        """Each of `lines` may hold several."""


class Csv(ExportFormat):
    quote, unusual, point = "", f"{_FORMULA.pattern}|{_NEEDS_QUOTES.pattern}|^$", ""

    def __init__(self, fields: Sequence[Field]) -> None:
        super().__init__(fields, ["", *"," * (len(fields) - 1)], "\n")

    def cell(self, value: Any, type_: Type) -> str:
        if isinstance(value, str):
            # A spreadsheet would run a cell such as `=1+1`. A leading quote keeps it text.
            text = f"'{value}" if _FORMULA.match(value) else value
        elif isinstance(value, date | Duration):
            text = as_iso(value)
        else:
            text = as_json(value) if isinstance(value, list | dict) else as_text(value, type_)
        # Readers pass over a blank line.
        is_blank = not text and len(self.fields) == 1
        return '"' + text.replace('"', '""') + '"' if is_blank or _NEEDS_QUOTES.search(text) else text

    def document(self, lines: Iterable[str]) -> Iterator[str]:
        yield ",".join(self.cell(name, TEXT) for name, _ in self.fields) + "\n"
        yield from lines


class Json(ExportFormat):
    quote, unusual, point = '"', r'["\\\x00-\x1f]', ".0"

    def __init__(self, fields: Sequence[Field]) -> None:
        first, *others = (f"{as_json(name)}: " for name, _ in fields)
        super().__init__(fields, [f",\n{{{first}", *(f", {key}" for key in others)], "}")

    def cell(self, value: Any, type_: Type) -> str:
        return as_json(value)

    def document(self, lines: Iterable[str]) -> Iterator[str]:
        rest = iter(lines)
        yield "[" + (first := next(rest, "")).removeprefix(",")
        yield from rest
        yield "\n]\n" if first else "]\n"


LAYOUTS: dict[str, type[Csv | Json]] = {"csv": Csv, "json": Json}
