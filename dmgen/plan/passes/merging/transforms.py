"""Translates the steps that follow a merge to Vega transforms. The field `place` holds the order of the rows."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import compress, count

from dmgen.plan.exprs import column_names
from dmgen.plan.nodes import Apply, Expr, Literal, Parameter, Ref, SortKeys, Uses, Window
from dmgen.plan.passes.merging import vega_expressions
from dmgen.plan.passes.merging.measures import VegaTransform, formula
from dmgen.plan.passes.merging.vega_expressions import CannotMerge, MagnitudeBound, VegaExpr, round_to_scale
from dmgen.plan.steps import HIDDEN_PREFIX
from dmgen.plan.types import BOOL, INT, Duration, Type

SORT_BY_POSITION: VegaTransform = {"type": "collect", "sort": {"field": ["place"]}}

_MERGED_PREFIX = HIDDEN_PREFIX + "merged "
_WINDOW_OPS = {"count": "valid", "sum": "sum", "mean": "mean", "min": "min", "max": "max", "stddev": "stdev"}
# A window cannot see more rows than a page may be sent.
_MAX_WINDOW_ROWS = 100_000

# Each sort key is a field and whether it is descending.
_SortFields = Sequence[tuple[str, bool]]


class TransformPipeline:
    """Collects the transforms that the page runs on the merged rows.

    A value that no choice affects is left to the engine. It is listed, with its field, in `constants` or, if it differs
    by row, in `computed`.
    """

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

    def merged_column(self, vega: VegaExpr, type_: Type) -> Ref:
        """Return a reference to a value that only the page can compute."""
        name = f"{_MERGED_PREFIX}{len(self._merged)}"
        self._merged[name] = vega
        self.require_exact(vega, type_)
        return Ref(name, type_)

    def require_exact(self, vega: VegaExpr, type_: Type) -> None:
        """Have the build check that an integer or a decimal stays small enough for the page's floats."""
        if type_.is_exact:
            self.bounds.append(lambda totals: vega.bound(totals) * 10**type_.scale)

    def is_precomputable(self, expr: Expr) -> bool:
        """Whether the engine can compute the expression, because no choice affects it."""
        is_merged = any(name.startswith(_MERGED_PREFIX) for name in column_names(expr))
        return not is_merged and expr.parameters.isdisjoint(self._inputs)

    def output(self, field: str, expr: Expr) -> None:
        """Add a transform that writes the expression's value to a field."""
        code = self._translate(expr).code
        self.transforms.append(formula(field, vega_expressions.round_float(code, expr.type)))

    def window(self, window: Window) -> Ref:
        value = (self._store_in_field(window.args[0]), self._translate(window.args[0])) if window.args else None
        per = [self._store_in_field(key) for key in window.per]
        transform, vega = _window_transform(window, value, per, self._sort_fields(window.order), self.new_field())
        self.transforms.append(transform)
        self.depends_on_other_rows = True
        column = self.merged_column(vega, window.type)
        self._window_values[column] = window.args
        return column

    def sources(self, outputs: Iterable[Expr], follows: Callable[[Apply], bool] = lambda _: True) -> set[Expr]:
        """Return all that flows into these values through operations that `follows` accepts, except conditions."""
        found: set[Expr] = set()
        pending = list(outputs)
        while pending:
            if (expr := pending.pop()) not in found and expr.type != BOOL:
                found.add(expr)
                pending += expr.args if isinstance(expr, Apply) and follows(expr) else self._window_values.get(expr, ())
        return found

    def sort(self, keys: SortKeys) -> None:
        number = self._add_row_numbers([*self._sort_fields(keys), ("place", False)])
        self.transforms += [formula("place", f"datum.{number}"), SORT_BY_POSITION]

    def filter(self, condition: Expr) -> None:
        self.transforms.append({"type": "filter", "expr": self._translate(condition).code})

    def slice(self, start: int, stop: int) -> None:
        number = self._add_row_numbers([("place", False)])
        self.transforms.append({"type": "filter", "expr": f"datum.{number} > {start} && datum.{number} <= {stop}"})
        self.depends_on_other_rows = True

    def _add_row_numbers(self, order: _SortFields) -> str:
        field = self.new_field()
        self.transforms.append({"type": "window", "sort": _sort_spec(order), "ops": ["row_number"], "as": [field]})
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
        vega = vega_expressions.vega_operation(expr, operands)
        for part, each in zip((expr, *expr.args), (vega, *operands), strict=True):
            self.require_exact(each, part.type)
        # Storing it in a field keeps nested operations from repeating each other's code.
        self.transforms.append(formula(field := self.new_field(), vega.code))
        return VegaExpr(f"datum.{field}", vega.bound)

    def _store_in_field(self, expr: Expr) -> str:
        self.output(field := self.new_field(), expr)
        return field

    def _sort_fields(self, keys: SortKeys) -> _SortFields:
        fields = []
        for key, descending in keys:
            if self.is_precomputable(key) and key.uses & Uses.COLUMNS:
                # The engine ranks the values that it can compute, so that text and times sort as they do in SQL.
                fields.append((self._store_in_field(Window("rank", (), INT, order=((key, descending),))), False))
            else:
                value = self._store_in_field(key)
                self.transforms.append(formula(missing := self.new_field(), f"!isValid(datum.{value})"))
                fields += [(missing, False), (value, descending)]
        return fields


def drop_unused_transforms(
    transforms: Sequence[VegaTransform], outputs: Sequence[str]
) -> tuple[list[VegaTransform], set[str]]:
    """Return the transforms that the outputs need, and the fields that those read. No others are published."""
    needed = set(outputs)
    used = []
    for transform in reversed(transforms):
        written_fields = transform.get("as", ())
        wanted = [name in needed for name in ([written_fields] if isinstance(written_fields, str) else written_fields)]
        if transform["type"] in ("aggregate", "joinaggregate"):
            transform = transform | {key: list(compress(transform[key], wanted)) for key in ("ops", "fields", "as")}
        if any(wanted) or not wanted or transform["type"] == "aggregate":
            needed.update(re.findall(r"\w+", json.dumps(transform)))
            used.append(transform)
    return used[::-1], needed


def _window_transform(
    window: Window, value: tuple[str, VegaExpr] | None, per: list[str], order: _SortFields, result: str
) -> tuple[VegaTransform, VegaExpr]:
    """Return a transform that writes a window to `result`, and its value. `value` is the operand's field and code."""
    if isinstance(window.reach, Duration):
        raise CannotMerge("a window over a length of time")
    by_position = window.op in ("row_number", "rank", "lag", "lead")
    if window.where or not (by_position or (window.op in _WINDOW_OPS and (not value or window.args[0].type.is_number))):
        raise CannotMerge("this window", "use `Running`, `Moving`, `Share`, `Rank`, `RowNumber`, `Lag` or `Lead`")
    transform = {
        "type": "window",
        "groupby": per,
        "sort": _sort_spec(order if window.op == "rank" else [*order, ("place", False)]),
        "frame": {"all": [None, None], "running": [None, 0], "moving": [1 - (window.reach or 1), 0]}[window.frame],
        "ignorePeers": True,
        "ops": [_WINDOW_OPS.get(window.op, window.op) if value or by_position else "count"],
        "fields": [value and value[0]],
        "params": [window.reach if by_position else None],
        "as": [result],
    }
    rounded = round_to_scale(f"datum.{result}", window.type)
    code = f"(isValid(datum.{result}) ? {rounded} : {0 if window.op == 'sum' else 'null'})"
    if window.op in ("lag", "lead") and window.reach == 0 and value:
        code = f"datum.{value[0]}"
    return transform, VegaExpr(code, value[1].bound if value and window.op != "count" else lambda _: _MAX_WINDOW_ROWS)


def _sort_spec(fields: _SortFields) -> dict[str, list[str]]:
    order = ["descending" if descending else "ascending" for _, descending in fields]
    return {"field": [field for field, _ in fields], "order": order}
