"""From a column's survey to its type, or to the reason why it stays text."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

import pyarrow as pa

from dmgen.errors import DmError
from dmgen.formats.arrays import from_numpy, matches, to_mask
from dmgen.formats.cells.chunk import Example
from dmgen.formats.cells.dates import INSTANT, WALL_CLOCK, to_moments
from dmgen.formats.cells.numbers import NUMBER_FORMS, Size, to_numbers
from dmgen.formats.cells.spellings import SPELLINGS
from dmgen.formats.cells.survey import YES, Survey
from dmgen.formats.request import Request, quoted, toml_key, toml_text
from dmgen.plan.types import MAX_DIGITS, Doubt

_MAX_SCALE = 9
_ABSENT = ("blank", "marker")
_DATES = ("date", "any order", "day first", "month first")
_NUMBER_TYPES = ("int", "float", "decimal", "number")


class Verdict(NamedTuple):
    type: pa.DataType
    convert: Callable[[pa.Array], pa.Array] | None = None
    doubt: Doubt | None = None


class Habits(NamedTuple):
    """What the whole table shows of its writer's ways, for a column that does not show it itself."""

    forms: frozenset[str]
    delimiters: frozenset[str]


_TEXT = Verdict(pa.string())


@dataclass(frozen=True)
class Case:
    """One column, and all that bears on its type."""

    name: str
    survey: Survey
    habits: Habits
    request: Request
    declared: str | None
    date_format: str | None
    spelling: str | None

    def decide(self) -> Verdict:
        survey, declared = self.survey, self.declared
        present = survey.total(*survey.found) - survey.total(*_ABSENT)
        if declared == "text":
            return _TEXT
        if declared == "bool":
            misses = survey.declared.get("misses")
            return self._stray(misses, "true or false") if misses else Verdict(pa.bool_(), _to_bools)
        if declared in _NUMBER_TYPES:
            return self._numbers()
        if self.spelling and (verdict := self._declared_dates(self.spelling, present)):
            return verdict
        if declared:
            return self._dates()
        if not present:
            is_text = "marker" in survey.found or survey.stored - {"cell"}
            return _TEXT if is_text else Verdict(pa.null(), lambda values: pa.nulls(len(values)))
        if 2 * survey.total(*_DATES, "no such date") >= present:
            # 2010-11 and 2011-12 are more likely financial years than months.
            return _TEXT if survey.spellings == {"month"} and "calendar month" not in survey.traits else self._dates()
        if survey.total("short date") == present:
            example = survey.found["short date"]
            sign = example.value[2]
            cure = self.request.cure(f'date_format = "%d{sign}%m{sign}%y"')
            return self._doubt(f"{example} does not show which part is the year", f"{cure}, or the order that is meant")
        if 2 * survey.total(*NUMBER_FORMS) >= present:
            return self._numbers()
        return Verdict(pa.bool_(), _to_bools) if survey.total("bool") == present and self._may_convert() else _TEXT

    def _may_convert(self) -> bool:
        return bool(self.declared or self.survey.stored - {"string", "text"})

    def _numbers(self) -> Verdict:
        survey, point = self.survey, self._decimal_sign()
        if stray := self._other_than(NUMBER_FORMS):
            return self._stray(stray, "a number")
        if wrong := survey.found.get("comma" if point == "." else "point"):
            return self._stray(wrong, f"a number with a decimal {'point' if point == '.' else 'comma'}", "decimal")
        units = {unit: example for unit, example in survey.units.items() if unit or "%" in survey.units}
        if not self.declared and (code := survey.found.get("code") or units.get("+") or self._stored_as_text()):
            cure = f"use `ToNumber`, or {self._types_cure('number')}"
            return self._doubt(f"{code} is written as a code or as text, and is kept as it is", cure)
        if len(units) > 1:
            first, second, *_ = units.values()
            return self._doubt(f"{first} and {second} are in different units", "split the column with `Extract`")
        if not point:
            unsure = survey.found.get("point?") or survey.found["comma?"]
            cure = self.request.cure('decimal = ","', 'decimal = "."')
            return self._doubt(f"{unsure} may be a fraction or a number of thousands", cure, ambiguous=True)
        sizes = (survey.sizes.get((form, point)) or survey.sizes.get((form, ".")) for form in survey.found)
        size = reduce(Size.merged, filter(None, sizes), Size())
        percent = "%" in units
        if not (target := self._number_type(size, percent)):
            example = survey.found.get("point") or next(iter(survey.found.values()))
            cause = f"its values, such as {example}, do not all fit `{self.declared or 'int'}`"
            return self._doubt(cause, self._types_cure("float"))
        return Verdict(target, partial(to_numbers, point=point, percent=percent, target=target))

    def _stored_as_text(self) -> Example | None:
        return None if self._may_convert() else next(iter(self.survey.units.values()))

    def _number_type(self, size: Size, percent: bool) -> pa.DataType | None:
        declared, scale = self.declared, size.scale + 2 * percent
        is_exact = self.survey.stored == {"exact"} or any(unit not in ("", "%") for unit in self.survey.units)
        whole = not size.fractional and not percent
        fits = size.digits + scale <= MAX_DIGITS and not size.scientific
        if declared == "float":
            return pa.float64()
        if whole and declared != "decimal":
            return pa.int64() if not size.huge else pa.decimal128(MAX_DIGITS, 0) if fits else None
        if fits and (declared == "decimal" or (declared != "int" and (scale <= _MAX_SCALE or size.huge or is_exact))):
            return pa.decimal128(18 if size.digits + scale <= 18 else MAX_DIGITS, scale)
        return None if declared in ("int", "decimal") else pa.float64()

    def _decimal_sign(self) -> str | None:
        survey, shown = self.survey, self.habits.forms & {"point", "comma"}
        if self.request.settings.decimal:
            return self.request.settings.decimal
        if survey.total("point", "comma") or not survey.total("point?", "comma?"):
            return "," if survey.total("comma") > survey.total("point") else "."
        if survey.total("point?") and survey.total("comma?"):
            return None
        if shown == {"point"} or survey.stored & {"number", "exact"}:
            return "."
        if self.habits.delimiters == {","}:
            return None if shown else "."
        if shown:
            return "," if shown == {"comma"} else None
        return "." if survey.total("point?") and ";" not in self.habits.delimiters else None

    def _declared_dates(self, spelling: str, present: int) -> Verdict | None:
        fits, misses = self.survey.declared.get("fits"), self.survey.declared.get("misses")
        if fits and not misses:
            return self._moments([(spelling, False)], "declared ")
        own = not isinstance(self.request.settings.date_format, str)
        if misses and not self.survey.total(*_DATES) and (own or (fits and 2 * fits.total >= present)):
            return self._stray(misses, f"a date of the form `{self.date_format}`")
        return None

    def _dates(self) -> Verdict:
        survey, order = self.survey, self._order()
        if stray := self._other_than(_DATES):
            return self._stray(stray, "a date", "date_format")
        if order and (wrong := survey.found.get("month first" if order == "day first" else "day first")):
            return self._stray(wrong, f"a date with the {order}, as the others are", "date_format")
        if not order and (unsure := survey.found.get("any order")):
            sign = "/" if "/" in unsure.value else "-"
            year = "%Y" if unsure.value.split(sign)[2][:4].isdigit() and len(unsure.value.split(sign)[2]) > 3 else "%y"
            cure = self.request.cure(*(f'date_format = "{sign.join([*way, year])}"' for way in _ORDERS))
            cause = f"the order of day and month is ambiguous in {unsure} and in every other date"
            return self._doubt(cause, cure, ambiguous=True)
        names = [name for name in SPELLINGS if name in survey.spellings] or ["iso"]
        return self._moments(
            [(SPELLINGS[name], name.startswith("either") and order == "month first") for name in names]
        )

    def _order(self) -> str | None:
        declared = (self.date_format or "").replace("%-", "%")
        if declared.startswith(("%d", "%m")):
            return "day first" if declared.startswith("%d") else "month first"
        if self.survey.total("day first", "month first"):
            return max("day first", "month first", key=self.survey.total)
        shown = self.habits.forms & {"day first", "month first"}
        return next(iter(shown)) if len(shown) == 1 else None

    def _moments(self, spellings: list[tuple[str, bool]], prefix: str = "") -> Verdict:
        traits = self.survey.traits
        target = INSTANT if f"{prefix}zoned" in traits else WALL_CLOCK if f"{prefix}timed" in traits else pa.date32()
        if self.declared == "time" and target == pa.date32():
            target = WALL_CLOCK
        if self.declared == "date" and target == WALL_CLOCK:
            target = pa.date32()
        return Verdict(target, partial(to_moments, spellings=spellings, target=target, timezone=self.request.timezone))

    def _other_than(self, forms: Iterable[str]) -> Example | None:
        others = [example for form, example in self.survey.found.items() if form not in (*forms, *_ABSENT)]
        return others[0]._replace(total=sum(example.total for example in others)) if others else None

    def _stray(self, example: Example, wanted: str, *settings: str) -> Verdict:
        more = f", nor are {example.total - 1:,} more" if example.total > 2 else ""
        cure = self.request.cure(f"null = [{toml_text(example.value)}]", *settings)
        return self._doubt(f"{example} is not {wanted}{more}", f"mend the value, or {cure}")

    def _doubt(self, cause: str, cure: str, ambiguous: bool = False) -> Verdict:
        column = f"column {quoted(self.name)} of {self.request.table_id}"
        if self.declared:
            raise DmError(f"{column} cannot be read as `{self.declared}`: {cause}", hint=cure)
        if ambiguous:
            return _TEXT._replace(doubt=Doubt(f"{column} cannot be read: {cause}; {cure}", True))
        return _TEXT._replace(doubt=Doubt(f"{column} is text, because {cause}; {cure}", False))

    def _types_cure(self, kind: str) -> str:
        return self.request.cure(f'types = {{ {toml_key(self.name)} = "{kind}" }}')


_ORDERS = (("%d", "%m"), ("%m", "%d"))


def _to_bools(values: pa.Array) -> pa.Array:
    return from_numpy(matches(values, YES), to_mask(values.is_valid()))
