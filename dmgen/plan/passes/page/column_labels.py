"""Describes stored columns in the author's terms, for error messages and the build's report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dmgen.plan.exprs import column_names, replace_subexpressions, subexpressions
from dmgen.plan.nodes import Aggregate, Apply, Expr, Literal, Measure, OptionOf, Plan, Projection, Ref, Scan, Window
from dmgen.plan.operators import measure_label
from dmgen.plan.passes.page.nodes import Form, Read, StoredColumn
from dmgen.plan.passes.page.reach import CLAMPED
from dmgen.plan.passes.page.sources import flatten
from dmgen.plan.steps import HIDDEN_PREFIX, lineage
from dmgen.plan.tree import walk
from dmgen.plan.types import BOOL, FLOAT

_FORMS = {Form.IDENTITY: "shuffled codes", Form.ORDER: "ranks", Form.VALUE: "values"}
_SYMBOLS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
# The name that the compiler gives to a column that the author did not name.
_DEFAULT_NAME = "value"


class ColumnLabel(NamedTuple):
    """What a stored column holds, such as `Sum(amount)`, and how much of it is published, such as "values"."""

    name: str
    form: str


def label_columns(reads: Sequence[Read], columns: Iterable[StoredColumn]) -> list[ColumnLabel]:
    """Label the columns of the table that serves these reads. Those that would read the same are numbered."""
    labeller = _Labeller(reads)
    labels = list(map(labeller.label, columns))
    totals, seen = Counter(labels), Counter[ColumnLabel]()
    for position, label in enumerate(labels):
        if totals[label] > 1:
            seen[label] += 1
            labels[position] = label._replace(name=f"{label.name} ({seen[label]} of {totals[label]})")
    return labels


def plain_names(read: Read) -> list[str]:
    """Return the distinct names of a read's columns, sorted, without their forms."""
    labeller = _Labeller([read])
    return sorted({labeller.label(column).name for _, column in read.columns})


def source_tables(read: Read) -> list[str]:
    """Return the IDs of the tables that a read's rows come from."""
    return sorted({each.table for each in walk(read.base) if isinstance(each, Scan)})


class _Labeller:
    def __init__(self, reads: Sequence[Read]) -> None:
        # The expression for each column of the base table that the compiler added.
        self._definitions = {
            name: expr
            for step in _steps_with_columns(reads[0].base)
            for name, expr in step.columns
            if name.startswith(HIDDEN_PREFIX) and expr != Ref(name, expr.type)
        }
        # The first name that the author gave to each computed value.
        self._given_names: dict[Expr, str] = {}
        for step in _steps_with_columns(*(read.source for read in reads)):
            columns = flatten(step).columns if isinstance(step, Projection) else {}
            for name, expr in columns.items():
                if name != _DEFAULT_NAME and not name.startswith(HIDDEN_PREFIX):
                    self._given_names.setdefault(self._expanded(expr), name)

    def label(self, column: StoredColumn) -> ColumnLabel:
        expr = self._expanded(column.expr)
        if isinstance(expr, OptionOf):
            return ColumnLabel(self._name(expr.value), f"positions among the options of `{expr.parameter.name}`")
        return ColumnLabel(self._name(expr), _FORMS[column.form])

    def _expanded(self, expr: Expr) -> Expr:
        def definition(part: Expr) -> Expr | None:
            found = self._definitions.get(part.name) if isinstance(part, Ref) else None
            return found and self._expanded(found)

        return replace_subexpressions(expr, definition)

    def _name(self, expr: Expr) -> str:
        match expr:
            case Ref():
                return _written_name(expr.name)
            case _ if expr in self._given_names:
                return self._given_names[expr]
            case Measure():
                arguments = ", ".join(self._name(whole_float(each)) for each in expr.args)
                condition = f" by a test of {self._inputs(expr.where)}" if expr.where else ""
                return f"{measure_label(expr)}({arguments}){condition}"
            case Window(op="row_number"):
                return "row number"
            case Apply(op="truncate", args=(value,)):
                return f"{expr.detail.title()}({self._name(value)})"
            case Apply(op="cast", args=(value,)):
                return self._name(value)
            case Apply(op="case") if expr.detail == CLAMPED:
                return self._name(expr.args[-1])
            case Apply(op="bin", args=(value, _)):
                return f"bins of {self._name(value)}"
            case Apply(op=op, args=(Ref() | Literal(), Ref() | Literal())) if op in _SYMBOLS:
                terms = (str(each.value) if isinstance(each, Literal) else self._name(each) for each in expr.args)
                return f" {_SYMBOLS[op]} ".join(terms)
        if not column_names(expr):
            return "a computed value"
        return f"{'a test of' if expr.type == BOOL else 'a value computed from'} {self._inputs(expr)}"

    def _inputs(self, expr: Expr) -> str:
        return " and ".join(dict.fromkeys(map(_written_name, column_names(expr))))


def _steps_with_columns(*tables: Plan) -> list[Projection | Aggregate]:
    """Return the steps that define the columns of these tables, the earliest first."""
    steps = {step for table in tables for step in lineage(table) if isinstance(step, Projection | Aggregate)}
    return sorted(steps, key=lambda step: (len(lineage(step)), step.digest))


def _written_name(name: str) -> str:
    """Remove the prefix that keeps apart the columns of a join's two sides."""
    return name.partition(" ")[2] or name[1:] if name.startswith(HIDDEN_PREFIX) else name


def whole_float(expr: Expr) -> Expr:
    """Return the value that an expression is a part of, if it is one of the parts that a float is summed in."""
    # Each part tests that the value lies between two opposite limits.
    for part in subexpressions(expr):
        match part:
            case Apply(
                op="and", args=(Apply(op="gt", args=(value, Literal(value=float(low)))), Apply(op="lt") as upper)
            ):
                if upper.args == (value, Literal(-low, FLOAT)):
                    return value
    return expr
