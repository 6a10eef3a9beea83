"""Reads the period that a file covers from its path, such as the year of `1997.csv`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dmgen.project.scaffold.dashboard.periods import MONTH_NAME

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH = r"(?P<month>0?[1-9]|1[0-2])"
_DAY = r"(?P<day>0?[1-9]|[12]\d|3[01])"
_NAME = rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?P<name>{MONTH_NAME})(?![a-z])"
_QUARTER = r"[Qq](?P<quarter>[1-4])"
_GAP = r"[-_ ./]"
# The finest come first.
_FORMS = (
    ("date", rf"{_YEAR}{_GAP}{_MONTH}{_GAP}{_DAY}"),
    ("date", rf"{_YEAR}(?P<month>0[1-9]|1[0-2])(?P<day>0[1-9]|[12]\d|3[01])(?:\d{{4}}|\d{{6}})?"),
    ("date", rf"{_DAY}{_GAP}{_MONTH}{_GAP}{_YEAR}"),
    ("date", rf"{_MONTH}{_GAP}{_DAY}{_GAP}{_YEAR}"),
    ("date", rf"{_DAY}{_GAP}?{_NAME}{_GAP}?{_YEAR}"),
    ("date", rf"{_NAME}{_GAP}?{_DAY},?{_GAP}{_YEAR}"),
    ("month", rf"{_YEAR}{_GAP}?(?P<month>0[1-9]|1[0-2])"),
    ("month", rf"(?P<month>0[1-9]|1[0-2]){_GAP}{_YEAR}"),
    ("month", rf"{_YEAR}{_GAP}?{_NAME}"),
    ("month", rf"{_NAME}{_GAP}?{_YEAR}"),
    ("quarter", rf"{_YEAR}{_GAP}?{_QUARTER}"),
    ("quarter", rf"{_QUARTER}{_GAP}{_YEAR}"),
    ("year", _YEAR),
    ("month", _NAME),
)
_PART_NUMBER = re.compile(r"(?:part|chunk|shard|batch)[-_ ]?\d+", re.IGNORECASE)
_MONTH_STARTS = "jan feb mar apr may jun jul aug sep oct nov dec"


class FilePeriods(NamedTuple):
    # The name for a column of them.
    unit: str
    # Each file's period, written so that later ones sort last.
    texts: dict[Path, str]


def periods_of(paths: Sequence[Path], folder: Path) -> FilePeriods | None:
    """Return the files' periods, if each path below the folder has one and they are not all the same."""
    names = [_PART_NUMBER.sub("", path.relative_to(folder).as_posix()) for path in paths]
    for unit, form in _FORMS:
        found = [match for name in names if (match := re.search(rf"(?<!\d){form}(?!\d)", name))]
        if len(found) == len(paths) and len(set(texts := [_text(match.groupdict()) for match in found])) > 1:
            return FilePeriods(unit, dict(zip(paths, texts, strict=True)))
    return None


def _text(parts: dict[str, str]) -> str:
    if "quarter" in parts:
        return f"{parts['year']}-Q{parts['quarter']}"
    if "name" in parts:
        parts["month"] = str(_MONTH_STARTS.split().index(parts["name"][:3].lower()) + 1)
    return "-".join(parts[each].zfill(2) for each in ("year", "month", "day") if each in parts)
