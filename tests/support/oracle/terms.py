"""Random expressions, each with its meaning in plain Python."""

import json
import math
import operator
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from typing import NamedTuple
from zoneinfo import ZoneInfo

ZONE = ZoneInfo("America/New_York")
# Instants are stored in UTC. These lie around the ends of a day, a month, a year and daylight saving.
_INSTANTS = ["2016-12-31T23:30", "2017-01-01T05:00", "2017-10-01T03:59", "2017-11-05T05:30", "2017-11-05T06:30"]
_INSTANTS += ["2017-11-06T04:30", "2017-11-06T05:00", "2017-11-01T03:00", "2017-03-12T07:00"]
VALUES = {
    "int": [0, 1, 1, 2, 3, -2, 7],
    "big": [2**53 + 1, 2**53, 2**63 - 1, -(2**63) + 1, 5],
    "decimal": [Decimal(text) for text in ("0.10", "0.20", "2.00", "-1.25", "90071992547409.93", "0.00")],
    "float": [0.5, -1.5, 2.0, 0.0, 1024.25],
    "text": ["a", "A", "b", "", "O'Hare", "é", "東京", " a", "%_"],
    "bool": [True, False],
    "day": [date(2017, *each) for each in [(1, 31), (2, 28), (10, 30), (10, 31), (11, 1), (11, 5), (11, 6), (11, 30)]],
    "time": [datetime.fromisoformat(text).replace(tzinfo=UTC) for text in _INSTANTS],
}
EXACT = ("int", "big", "decimal")
NUMBERS = (*EXACT, "float")
PERIODS = ("day", "week", "month", "year")
MOMENTS = ("time", *PERIODS)
# The kind "rounded" is a float whose last digits depend on how it was computed, so nothing is made from it.
KEYS = (*NUMBERS, "text", "bool", *MOMENTS)
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Term(NamedTuple):
    text: str
    kind: str
    of: Callable


def quoted(text):
    return json.dumps(text, ensure_ascii=False).replace("{", "{{").replace("}", "}}")


def column(name, kind):
    return Term(f":{name}" if name.isidentifier() else f":{quoted(name)}", kind, lambda row: row[name])


def strict(text, kind, function, *terms):
    """A term that is null where any of its parts is."""

    def of(row):
        values = [term.of(row) for term in terms]
        return None if None in values else function(*values)

    return Term(text, kind, of)


def start_of(grain, value):
    day = value.astimezone(ZONE).date() if isinstance(value, datetime) else value
    starts = {"week": day - timedelta(day.weekday()), "month": day.replace(day=1), "year": date(day.year, 1, 1)}
    return starts.get(grain, day)


def add_months(day, months):
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    last = date(year + (month == 11), (month + 1) % 12 + 1, 1) - timedelta(1)
    return last.replace(day=min(day.day, last.day))


def compared(symbol, a, b):
    if symbol in _ORDERINGS:
        return a is not None and b is not None and _ORDERINGS[symbol](a, b)
    return (a == b) == (symbol == "==")


class Terms:
    """Makes terms over a table with these kinds of column."""

    def __init__(self, random, kinds):
        self.random = random
        self.kinds = kinds

    def column(self, *kinds):
        names = [name for name, kind in self.kinds.items() if kind in kinds]
        return column(name := self.random.choice(names), self.kinds[name]) if names else None

    def literal(self, kind):
        if kind in MOMENTS:
            grain = self.random.choice(["day", "month", "year"])
            value = start_of(grain, self.random.choice(VALUES["day"]))
            return Term("@" + value.isoformat()[: {"day": 10, "month": 7, "year": 4}[grain]], grain, lambda _: value)
        value = self.random.choice(VALUES[kind])
        text = quoted(value) if kind == "text" else f"{value}e0" if kind == "float" else str(value).lower()
        return Term(text, kind, lambda _: value)

    def value(self, *kinds, depth=2):
        """A term of one of these kinds that uses a column, or None if the table has none that would do."""
        base = self.column(*kinds)
        if not base or not depth or self.random.random() < 0.4:
            return base
        made = self._made_from(self.value(base.kind, depth=depth - 1), depth - 1)
        return made if made.kind in kinds else base

    def quotient(self):
        a, b = self.value(*NUMBERS), self.value(*NUMBERS)
        if not a or self.random.random() < 0.6:
            return None
        return strict(f"({a.text} / {b.text})", "rounded", lambda x, y: float(x) / float(y) if y else None, a, b)

    def trigonometry(self):
        a = self.value("int", "float", depth=0)
        if not a or self.random.random() < 0.8:
            return None
        name = self.random.choice(["sin", "cos", "tan", "asin", "acos", "atan"])

        def of(number):
            return None if name in ("asin", "acos") and abs(number) > 1 else getattr(math, name)(number) / math.pi

        return strict(f"({name.title()}({a.text}) / Pi())", "rounded", of, a)

    def _made_from(self, a, depth):
        pick = self.random.choice
        other = self.value(a.kind, depth=depth) if a.kind in MOMENTS or pick([0, 1]) else self.literal(a.kind)
        match pick(["fallback", "if", "by type", "by type", "by type", "by type"]), a.kind:
            case "fallback", _:
                return Term(f"({a.text} ?? {other.text})", a.kind, lambda r: (other if a.of(r) is None else a).of(r))
            case "if", _:
                test = self.condition(depth)
                text = f"If({test.text}, {a.text}, {other.text})"
                return Term(text, a.kind, lambda row: (a if test.of(row) else other).of(row))
            case _, "text":
                return pick(
                    [
                        strict(f"({a.text} + {other.text})", "text", operator.add, a, other),
                        strict(f"Upper({a.text})", "text", str.upper, a),
                        strict(f"Length({a.text})", "int", len, a),
                        strict(f"Substring({a.text}, 1, 2)", "text", lambda text: text[1:3], a),
                    ]
                )
            case _, "bool":
                return self.condition(depth)
            case _, kind if kind in MOMENTS:
                return self._from_moment(a)
        return self._from_number(a, other)

    def _from_number(self, a, other):
        small = self.value("int", depth=0) or self.literal("int")
        choices = [
            strict(f"({a.text} + {other.text})", a.kind, operator.add, a, other),
            strict(f"({small.text} - {a.text})", a.kind, operator.sub, small, a),
            strict(f"({a.text} * {small.text})", a.kind, operator.mul, a, small),
            strict(f"Abs(-{a.text})", a.kind, abs, a),
            strict(f"Floor({a.text})", "big", math.floor, a),
            strict(f"Round({a.text})", "big", lambda x: int(Decimal(x).to_integral_value(ROUND_HALF_UP)), a),
        ]
        if a.kind in ("int", "big"):
            choices.append(strict(f"({a.text} % {small.text})", "int", lambda x, y: x % y if y else None, a, small))
            choices.append(strict(f"({a.text} * 0.25)", "decimal", lambda x: x * Decimal("0.25"), a))
            choices.append(strict(f"Bin({a.text}, 5)", a.kind, lambda x: Fraction(x) // 5 * 5, a))
        return self.random.choice(choices)

    def _from_moment(self, a):
        grain = self.random.choice(PERIODS)
        choices = [
            strict(f"{grain.title()}({a.text})", grain, lambda value: start_of(grain, value), a),
            strict(f'Part({a.text}, "weekday")', "int", lambda value: start_of("day", value).isoweekday(), a),
        ]
        if a.kind in ("day", "month"):
            choices.append(strict(f"({a.text} + 1mo)", a.kind, lambda day: add_months(day, 1), a))
            choices.append(strict(f"({a.text} - 2d)", "day", lambda day: day - timedelta(2), a))
        if a.kind == "time":
            choices.append(strict(f"({a.text} + 90min)", "time", lambda time: time + timedelta(minutes=90), a))
        return self.random.choice(choices)

    def condition(self, depth=2):
        pick = self.random.choice
        form = pick(["compare"] * 4 + ["null", "list", "range"] + ["and", "or", "not"] * bool(depth))
        if form in ("and", "or", "not"):
            a, b = self.condition(depth - 1), self.condition(depth - 1)
            if form == "not":
                return Term(f"(not {a.text})", "bool", lambda row: not a.of(row))
            joined = all if form == "and" else any
            return Term(f"({a.text} {form} {b.text})", "bool", lambda row: joined([a.of(row), b.of(row)]))
        a = self.value(*KEYS, depth=depth)
        if not a:
            return Term("true", "bool", lambda _: True)
        if form == "null":
            return Term(f"({a.text} == null)", "bool", lambda row: a.of(row) is None)
        # A week is no whole number of months, and a float holds no big number.
        family = next((each for each in (EXACT, ("time", "day", "month", "year")) if a.kind in each), (a.kind,))
        if a.kind == "week":
            return self._comparison(a, pick(["==", "<"]), self.column("week") or a)
        b, c = self.literal(a.kind), self.literal(a.kind)
        if form == "list":
            tests = [self._comparison(a, "==", each) for each in (b, c)]
            with_null, negated = pick([True, False]), pick([True, False])
            text = f"({a.text} {'not ' * negated}in [{b.text}, {c.text}{', null' * with_null}])"
            return Term(
                text, "bool", lambda r: negated != (with_null if a.of(r) is None else any(t.of(r) for t in tests))
            )
        if form == "range" and a.kind != "bool":
            low, high = self._comparison(a, ">=", b), self._comparison(a, "<", c)
            return Term(f"({a.text} in {b.text}..{c.text})", "bool", lambda row: low.of(row) and high.of(row))
        first, second = self.random.sample([a, pick([b, self.value(*family, depth=depth) or b])], 2)
        return self._comparison(first, pick(["==", "!=", *_ORDERINGS]), second)

    def _comparison(self, a, symbol, b):
        """A period stands for each instant in it, so two dates compare at the longer grain."""
        grain = max(a.kind, b.kind, key=MOMENTS.index) if a.kind in MOMENTS else "time"

        def of(row):
            values = (term.of(row) for term in (a, b))
            return compared(symbol, *(start_of(grain, v) if v and grain != "time" else v for v in values))

        return Term(f"({a.text} {symbol} {b.text})", "bool", of)
