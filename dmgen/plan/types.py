"""The types of values in tables, and the Python values that stand for them.

A value is None, a bool, int, float, Decimal, str or date, a datetime in the project's zone, a Duration, a list, or (for
a nested row) a dict.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

TypeKind = Literal["null", "bool", "int", "float", "decimal", "text", "date", "time", "duration", "list", "row"]
Grain = Literal["hour", "day", "week", "month", "quarter", "year"]

GRAINS: tuple[Grain, ...] = ("hour", "day", "week", "month", "quarter", "year")
MAX_DIGITS = 38

Record = tuple[Any, ...]


class Duration(NamedTuple):
    """Months and days go by the calendar, so they are kept apart from clock time."""

    months: int = 0
    days: int = 0
    microseconds: int = 0


class Ambiguity(NamedTuple):
    """Why a source's column stayed text, though it looks like dates or numbers."""

    message: str
    # An ambiguous column cannot be used at all. One with a stray value can be used as text.
    is_unusable: bool


@dataclass(frozen=True)
class Type:
    kind: TypeKind
    # The period that a date or time stands for, or the unit that a duration is a whole number of.
    grain: Grain | None = None
    scale: int = 0
    item: Type | None = None
    fields: tuple[Field, ...] = ()
    ambiguity: Ambiguity | None = field(default=None, compare=False, repr=False)

    @property
    def is_number(self) -> bool:
        return self.kind in ("int", "float", "decimal")

    @property
    def is_exact(self) -> bool:
        return self.kind in ("int", "decimal")

    @property
    def is_temporal(self) -> bool:
        return self.kind in ("date", "time")

    def __str__(self) -> str:
        return f"list of {self.item}" if self.item else self.kind


class Field(NamedTuple):
    name: str
    type: Type


NULL = Type("null")
BOOL = Type("bool")
INT = Type("int")
FLOAT = Type("float")
TEXT = Type("text")
DATE = Type("date", "day")
TIME = Type("time")
DURATION = Type("duration")


def decimal(scale: int) -> Type:
    return Type("decimal", scale=scale)


def list_of(item: Type) -> Type:
    return Type("list", item=item)


def period_type(grain: Grain | None) -> Type:
    """The type of a moment at this grain."""
    return Type("time" if grain in (None, "hour") else "date", grain)


def fineness(grain: Grain | None) -> int:
    """A rank that is higher for shorter periods, and highest for an instant."""
    return -GRAINS.index(grain) if grain else 1


def common_grain(first: Grain | None, second: Grain | None) -> Grain | None:
    """The longest period that both grains are whole numbers of."""
    finer = max(first, second, key=fineness)
    return "day" if finer == "week" and first != second else finer


def common_type(first: Type, second: Type) -> Type | None:
    """The type that holds the values of both, if there is one."""
    if first == second or second == NULL:
        return second if second.ambiguity else first
    if first == NULL:
        return second
    if first.is_number and second.is_number:
        return FLOAT if FLOAT in (first, second) else decimal(max(first.scale, second.scale))
    if first.is_temporal and second.is_temporal:
        return period_type(common_grain(first.grain, second.grain))
    if first.kind == second.kind == "duration":
        return Type("duration", common_grain(first.grain, second.grain))
    if first.item and second.item and (item := common_type(first.item, second.item)):
        return list_of(item)
    return None


def matching_names(name: str, names: Iterable[str]) -> list[str]:
    """The names that `name` means: itself, or else those that differ only in letter case and outer spaces."""
    known = list(names)
    if name in known:
        return [name]
    folded = name.strip().casefold()
    return [candidate for candidate in known if candidate.strip().casefold() == folded]


MICROSECONDS = {"d": 86_400_000_000, "h": 3_600_000_000, "min": 60_000_000, "s": 1_000_000}
