"""The steps that follow a merge, as Vega transforms. The field `place` holds the order of the rows."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any

from dmgen.plan.exprs import column_names
from dmgen.plan.nodes import Apply, Expr, Literal, Parameter, Ref, SortKeys, Uses, Window
from dmgen.plan.passes.merging import vega_expressions
from dmgen.plan.passes.merging.measures import VegaTransform, formula
from dmgen.plan.passes.merging.vega_expressions import CannotMerge, MagnitudeBound, VegaExpr, round_to_scale
from dmgen.plan.steps import HIDDEN_PREFIX
from dmgen.plan.types import BOOL, INT, Duration, Type

# MERGED: Windows over merged rows, as Vega's window transform.


_WINDOW_OPS = {"count": "valid", "sum": "sum", "mean": "mean", "min": "min", "max": "max", "stddev": "stdev"}
# No window sees more rows than a page may be sent.
_MAX_WINDOW_ROWS = 100_000

SortFields = Sequence[tuple[str, bool]]


def _sort_spec(fields: SortFields) -> dict[str, list[str]]:
    return {
        "field": [field for field, _ in fields],
        "order": ["descending" if down else "ascending" for _, down in fields],
    }


def window_transform(
    window: Window, value: tuple[str, VegaExpr] | None, per: list[str], order: SortFields, result: str
) -> tuple[dict[str, Any], VegaExpr]:
    """The transform that puts the window in the field `result`. `value` is its operand's field and term."""
    if isinstance(window.reach, Duration):
        raise CannotMerge("a window that goes by the calendar")
    by_position = window.op in ("row_number", "rank", "lag", "lead")
    if window.where or not (by_position or (window.op in _WINDOW_OPS and (not value or window.args[0].type.is_number))):
        raise CannotMerge("this window", "use `Running`, `Moving`, `Share`, `Rank`, `RowNumber`, `Lag` or `Lead`")
    frame = {"all": [None, None], "running": [None, 0], "moving": [1 - (window.reach or 1), 0]}[window.frame]
    transform = {
        "type": "window",
        "groupby": per,
        "sort": _sort_spec(order if window.op == "rank" else [*order, ("place", False)]),
        "frame": frame,
        "ignorePeers": True,
        "ops": [_WINDOW_OPS.get(window.op, window.op) if value or by_position else "count"],
        "fields": [value and value[0]],
        "params": [window.reach if by_position else None],
        "as": [result],
    }
    code = f"(isValid(datum.{result}) ? {round_to_scale(f'datum.{result}', window.type)} : {0 if window.op == 'sum' else 'null'})"
    if window.op in ("lag", "lead") and window.reach == 0 and value:
        code = f"datum.{value[0]}"
    return transform, VegaExpr(code, value[1].bound if value and window.op != "count" else lambda _: _MAX_WINDOW_ROWS)


_MERGED_PREFIX = HIDDEN_PREFIX + "merged "
SORT_BY_POSITION: VegaTransform = {"type": "collect", "sort": {"field": ["place"]}}


class TransformPipeline:
    """What no choice changes is left to the engine: it is asked for in `constants`, or for each row in `computed`."""

    def __init__(self, inputs: Sequence[Parameter]) -> None:
        self.transforms: list[VegaTransform] = []
        self.constants: dict[Expr, str] = {}
        self.computed: dict[Expr, str] = {}
        # The page's arithmetic is exact while each of these, a whole number, has at most 15 digits.
        self.bounds: list[MagnitudeBound] = []
        # Whether a step so far depends on which other rows there are.
        self.depends_on_other_rows = False
        self._inputs = inputs
        self._merged: dict[str, VegaExpr] = {}
        self._window_values: dict[Expr, tuple[Expr, ...]] = {}
        self.new_field: Callable[[], str] = (f"f{number}" for number in count()).__next__

    def merged_column(self, term: VegaExpr, type_: Type) -> Ref:
        """An expression for a value that only the page can work out."""
        name = f"{_MERGED_PREFIX}{len(self._merged)}"
        self._merged[name] = term
        self.require_exact(term, type_)
        return Ref(name, type_)

    def require_exact(self, term: VegaExpr, type_: Type) -> None:
        if type_.is_exact:
            self.bounds.append(lambda totals: term.bound(totals) * 10**type_.scale)

    def is_precomputable(self, expr: Expr) -> bool:
        is_merged = any(name.startswith(_MERGED_PREFIX) for name in column_names(expr))
        return not is_merged and expr.parameters.isdisjoint(self._inputs)

    def output(self, field: str, expr: Expr) -> None:
        code = self._translate(expr).code
        self.transforms.append(formula(field, vega_expressions.round_float(code, expr.type)))

    def window(self, window: Window) -> Ref:
        value = (self._store_in_field(window.args[0]), self._translate(window.args[0])) if window.args else None
        per = [self._store_in_field(key) for key in window.per]
        transform, term = window_transform(window, value, per, self._sort_fields(window.order), self.new_field())
        self.transforms.append(transform)
        self.depends_on_other_rows = True
        column = self.merged_column(term, window.type)
        self._window_values[column] = window.args
        return column

    def sources(self, shown: Iterable[Expr], follows: Callable[[Apply], bool] = lambda _: True) -> set[Expr]:
        """All that goes into these values through the operations that it `follows`, except in a condition or order."""
        found: set[Expr] = set()
        waiting = list(shown)
        while waiting:
            if (expr := waiting.pop()) not in found and expr.type != BOOL:
                found.add(expr)
                waiting += expr.args if isinstance(expr, Apply) and follows(expr) else self._window_values.get(expr, ())
        return found

    def sort(self, keys: SortKeys) -> None:
        place = self._add_row_numbers([*self._sort_fields(keys), ("place", False)])
        self.transforms += [formula("place", f"datum.{place}"), SORT_BY_POSITION]

    def filter(self, condition: Expr) -> None:
        code = self._translate(condition).code
        self.transforms.append({"type": "filter", "expr": code})

    def slice(self, start: int, stop: int) -> None:
        number = self._add_row_numbers([("place", False)])
        self.transforms.append({"type": "filter", "expr": f"datum.{number} > {start} && datum.{number} <= {stop}"})
        self.depends_on_other_rows = True

    def _add_row_numbers(self, order: SortFields) -> str:
        self.transforms.append(
            {"type": "window", "sort": _sort_spec(order), "ops": ["row_number"], "as": [field := self.new_field()]}
        )
        return field

    def _translate(self, expr: Expr) -> VegaExpr:
        if isinstance(expr, Literal) and (written := vega_expressions.vega_literal(expr)):
            return written
        if self.is_precomputable(expr):
            known, row = (self.computed, "row") if expr.uses & Uses.COLUMNS else (self.constants, "row.constants")
            field = known[expr] = known.get(expr) or self.new_field()
            return VegaExpr(f"datum.{row}.{field}", lambda totals: totals[field])
        if isinstance(expr, Ref):
            return self._merged[expr.name]
        if not isinstance(expr, Apply):
            raise CannotMerge("a second test against the input", "use it once, as `Where(:a in name)`, before `Group`")
        operands = [self._translate(arg) for arg in expr.args]
        term = vega_expressions.vega_operation(expr, operands)
        for part, each in zip((expr, *expr.args), (term, *operands), strict=True):
            self.require_exact(each, part.type)
        # Kept in a field, so that nested steps do not repeat each other's text.
        self.transforms.append(formula(field := self.new_field(), term.code))
        return VegaExpr(f"datum.{field}", term.bound)

    def _store_in_field(self, expr: Expr) -> str:
        self.output(field := self.new_field(), expr)
        return field

    def _sort_fields(self, keys: SortKeys) -> SortFields:
        fields = []
        for key, descending in keys:
            if self.is_precomputable(key) and key.uses & Uses.COLUMNS:
                # The engine ranks what it knows, so that text and times sort as they do everywhere else.
                fields.append((self._store_in_field(Window("rank", (), INT, order=((key, descending),))), False))
            else:
                value = self._store_in_field(key)
                self.transforms.append(formula(missing := self.new_field(), f"!isValid(datum.{value})"))
                fields += [(missing, False), (value, descending)]
        return fields


# MERGED: Dropping the transforms, and with them the published statistics, that no shown column needs.


_FIELD_NAME = re.compile(r"\w+")


def drop_unused_transforms(
    transforms: Sequence[VegaTransform], shown: Sequence[str]
) -> tuple[list[VegaTransform], set[str]]:
    """The transforms that count, and the names that they read."""
    needed = set(shown)
    kept = []
    for transform in reversed(transforms):
        made = transform.get("as", ())
        wanted = [name in needed for name in ([made] if isinstance(made, str) else made)]
        if transform["type"] in ("aggregate", "joinaggregate"):
            lists = {
                key: [x for x, want in zip(transform[key], wanted, strict=True) if want]
                for key in ("ops", "fields", "as")
            }
            transform = transform | lists
        if any(wanted) or not wanted or transform["type"] == "aggregate":
            needed.update(_FIELD_NAME.findall(json.dumps(transform)))
            kept.append(transform)
    return kept[::-1], needed
