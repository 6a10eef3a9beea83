"""The types of the values in tables, and the Python values that represent them.

A value is None, a bool, int, float, Decimal, str or date, a datetime in the project's time zone, a Duration, a list, or
(for a nested row) a dict.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

TypeKind = Literal["null", "bool", "int", "float", "decimal", "text", "date", "time", "duration", "list", "row"]
Grain = Literal["hour", "day", "week", "month", "quarter", "year"]

GRAINS: tuple[Grain, ...] = ("hour", "day", "week", "month", "quarter", "year")
GRAIN_MONTHS = {"month": 1, "quarter": 3, "year": 12}
# A month has its mean length.
GRAIN_MILLISECONDS = {"instant": 1, "hour": 3_600_000, "day": 86_400_000, "week": 604_800_000}
GRAIN_MILLISECONDS |= {grain: months * 2_629_800_000 for grain, months in GRAIN_MONTHS.items()}
MAX_DIGITS = 38
MICROSECONDS = {"d": 86_400_000_000, "h": 3_600_000_000, "min": 60_000_000, "s": 1_000_000}

Record = tuple[Any, ...]


class Duration(NamedTuple):
    """A length of time. Months and days vary in length, so they are stored separately from clock time."""

    months: int = 0
    days: int = 0
    microseconds: int = 0


class Ambiguity(NamedTuple):
    """The reason why a source's column was left as text, though it looks like dates or numbers."""

    message: str
    # A column with two possible readings cannot be used at all. One that only has a stray value can be used as text.
    is_unusable: bool


@dataclass(frozen=True)
class Type:
    """The type of a column or an expression. `scale` is for decimals, `item` for lists and `fields` for rows."""

    kind: TypeKind
    # The period that a date or time represents, or the unit that a duration is a whole number of.
    grain: Grain | None = None
    scale: int = 0
    item: Type | None = None
    fields: tuple[Field, ...] = ()
    ambiguity: Ambiguity | None = field(default=None, compare=False, repr=False)
    # For text that `Format` made from dates, each way to read it back. See calendar_order.py.
    date_readings: tuple[str, ...] = field(default=(), compare=False, repr=False)
    # For days, the period that their file or their program wrote them as. Charts check it against the values.
    written_grain: Grain | None = field(default=None, compare=False, repr=False)
    # For a source's numbers, the error for using them as a key. See checks/keys.py.
    key_error: str | None = field(default=None, compare=False, repr=False)

    @property
    def has_annotations(self) -> bool:
        """Whether it may differ from a type that equals it."""
        is_annotated = self.ambiguity or self.date_readings or self.written_grain or self.key_error
        return bool(is_annotated or self.item or self.fields)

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
    """Return the date or time type that has this grain."""
    return Type("time" if grain in (None, "hour") else "date", grain)


def fineness(grain: Grain | None) -> int:
    """Return a rank that is higher for shorter periods, and highest for an instant."""
    return -GRAINS.index(grain) if grain else 1


def common_grain(first: Grain | None, second: Grain | None) -> Grain | None:
    """Return the longest period that both grains are multiples of."""
    finer = max(first, second, key=fineness)
    return "day" if finer == "week" and first != second else finer


def common_type(first: Type, second: Type) -> Type | None:
    """Return the type that can hold the values of both types, if there is one."""
    if first == second or second == NULL:
        return with_annotations_of([first, second])
    if first == NULL:
        return second
    if first.is_number and second.is_number:
        shared = FLOAT if FLOAT in (first, second) else decimal(max(first.scale, second.scale))
        return replace(shared, key_error=error) if (error := first.key_error or second.key_error) else shared
    if first.is_temporal and second.is_temporal:
        return period_type(common_grain(first.grain, second.grain))
    if first.kind == second.kind == "duration":
        return Type("duration", common_grain(first.grain, second.grain))
    if first.item and second.item and (item := common_type(first.item, second.item)):
        return list_of(item)
    return None


def with_annotations_of(types: Sequence[Type]) -> Type:
    """Return the first of some equal types, with the ambiguity, key error and date readings that any of them has."""
    type_ = next((each for each in types if each.ambiguity or each.key_error), types[0])
    readings = tuple(dict.fromkeys(reading for each in types for reading in each.date_readings))
    return type_ if readings == type_.date_readings else replace(type_, date_readings=readings)


def matching_names(name: str, names: Iterable[str]) -> list[str]:
    """Return the exact match for `name`, or else the names that differ only in case and surrounding spaces."""
    known = list(names)
    if name in known:
        return [name]
    folded = name.strip().casefold()
    return [candidate for candidate in known if candidate.strip().casefold() == folded]
