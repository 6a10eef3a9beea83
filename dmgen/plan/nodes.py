"""The nodes of a plan: expressions, the steps that make tables, and parameters.

They refer to each other (a step holds expressions, and an expression may ask a table), so they share a module.
"""

from __future__ import annotations

import enum
import typing
from dataclasses import field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from dmgen.errors import Span
from dmgen.plan.tree import Node, node
from dmgen.plan.types import BOOL, INT, NULL, Field, Record, Type


class Uses(enum.IntFlag):
    NOTHING = 0
    COLUMNS = 1
    AGGREGATE = 2
    WINDOW = 4
    TABLE = 8


class Expr(Node):
    """A value for each row of the table that the enclosing step reads."""

    type: Type
    direct_use = Uses.NOTHING
    uses: Uses
    # The number of nodes once shared parts are written out, as they are in SQL.
    size: int

    def __post_init__(self) -> None:
        super().__post_init__()
        uses, size = self.direct_use, 1
        for operand in self.operands:
            uses, size = uses | operand.uses, size + operand.size
        self.__dict__.update(uses=uses, size=size)

    @property
    def operands(self) -> list[Expr]:
        return [child for child in self.children if isinstance(child, Expr)]


class Plan(Node):
    """An ordered table."""

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        fields = self._compute_fields()
        # One column would silently stand in for the other.
        assert len({name for name, _ in fields}) == len(fields), f"{self!r} repeats a name"
        return fields

    def _compute_fields(self) -> tuple[Field, ...]:
        raise NotImplementedError

    @cached_property
    def refs(self) -> dict[str, Ref]:
        return {name: _ref(name, type_) for name, type_ in self.fields}


NamedExprs = tuple[tuple[str, Expr], ...]
# Each key is an expression and whether it descends. Nulls come last either way.
SortKeys = tuple[tuple[Expr, bool], ...]
JoinKind = typing.Literal["inner", "left", "right", "full", "semi", "anti"]
ParameterKind = typing.Literal["one", "one or all", "set", "span"]


@node
class Parameter(Node):
    """A loop variable or an input: it picks among the rows of `options`, which may depend on other parameters.

    The options of a "span" have the columns `start` and `end`; those of a "set" or "one or all" have one column.
    """

    name: str
    kind: ParameterKind
    options: Plan
    is_input: bool
    # The chosen values, or a span's start and excluded end. Empty means All, or the first option where there is no All.
    default: tuple[Any, ...] = ()
    # The width of a span's steps, where they are numbers.
    step: Expr | None = None
    # Tells apart two loops that have the same variable and options.
    nesting: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.__dict__.update(parameters=self.parameters | {self}, table_reads=0, needs_lifting=True)


@node
class Literal(Expr):
    value: Any
    type: Type


@node
class Ref(Expr):
    name: str
    type: Type
    direct_use = Uses.COLUMNS


def _ref(name: str, type_: Type) -> Ref:
    """Most steps pass most columns on, so each would make the same nodes again."""
    return Ref(name, type_) if type_.ambiguity or type_.fields or type_.item else _cached_ref(name, type_)


# Types that differ only in their doubt are equal, so only those that can hold none are shared.
_cached_ref = lru_cache(maxsize=4096)(Ref)


@node
class Apply(Expr):
    """A scalar operation. `detail` is a constant that shapes its SQL, such as a unit."""

    op: str
    args: tuple[Expr, ...]
    type: Type
    detail: Any = None


@node
class Measure(Expr):
    """An aggregate over the rows of a group. `order` decides which row is first or last."""

    op: str
    args: tuple[Expr, ...]
    type: Type
    where: Expr | None = None
    order: SortKeys = ()
    detail: Any = None
    direct_use = Uses.AGGREGATE


@node
class Window(Expr):
    """A value from the rows around each row. Rows that tie on `order` keep the table's order.

    `reach` is a number of rows or a Duration: how far `lag` and `lead` look, and how far back an aggregate goes.
    """

    op: str
    args: tuple[Expr, ...]
    type: Type
    per: tuple[Expr, ...] = ()
    order: SortKeys = ()
    where: Expr | None = None
    frame: typing.Literal["all", "running", "moving"] = "all"
    reach: Any = None
    detail: Any = None
    direct_use = Uses.WINDOW


@node
class Cell(Expr):
    """The one column of a table that has at most one row; null if it has none."""

    table: Plan
    type: Type
    direct_use = Uses.TABLE


@node
class InTable(Expr):
    """Whether the one column of a table holds the value. Null counts as a value."""

    value: Expr
    table: Plan
    type: Type = BOOL
    direct_use = Uses.TABLE


@node
class Picked(Expr):
    """A column of the option that a parameter of kind "one" picks."""

    parameter: Parameter
    column: str
    type: Type


@node
class Chosen(Expr):
    """Whether a parameter's choice holds the option whose first column equals `value`. All holds every value."""

    value: Expr
    parameter: Parameter
    type: Type = BOOL


@node
class IsAll(Expr):
    """Whether an input is at All, which differs from a choice of every option: it also holds all other values."""

    parameter: Parameter
    type: Type = BOOL


@node
class OptionOf(Expr):
    """The position of the parameter's option whose first column equals `value`, or -1. No choice changes it."""

    value: Expr
    parameter: Parameter
    type: Type = INT

    def __post_init__(self) -> None:
        super().__post_init__()
        self.__dict__["parameters"] = self.value.parameters | self.parameter.options.parameters


@node
class Scan(Plan):
    """A table of the catalog. The fingerprint changes whenever its content does."""

    table: str
    fingerprint: str
    columns: tuple[Field, ...]
    reads_added = 1

    def _compute_fields(self) -> tuple[Field, ...]:
        return self.columns


class InlineRows(list[Record]):
    """The rows of `Values`. Not a tuple, so that traversal does not look inside for nodes."""


@node
class Values(Plan):
    columns: tuple[Field, ...]
    rows: InlineRows
    reads_added = 1

    def _compute_fields(self) -> tuple[Field, ...]:
        return self.columns


ONE_ROW = Values((Field("", NULL),), InlineRows([(None,)]))


class Step(Plan):
    """A table made from one other."""

    input: Plan

    def _compute_fields(self) -> tuple[Field, ...]:
        return self.input.fields


class TableRange(NamedTuple):
    """The part of a table that `Table(...)` gives. `first` and `last` are dates or times, and both are included."""

    table: str
    column: str
    first: Any
    last: Any
    is_default: bool
    # The newest of the old rows that a default range leaves out, and the oldest of those that lie in the future.
    newest_hidden_past: Any = None
    oldest_hidden_future: Any = None


@node
class Filter(Step):
    input: Plan
    condition: Expr
    # Set on the filter that applies a table's range, so that pages can say which range they show.
    range: TableRange | None = None


@node
class Project(Step):
    input: Plan
    columns: NamedExprs

    def _compute_fields(self) -> tuple[Field, ...]:
        return tuple(Field(name, expr.type) for name, expr in self.columns)


@node
class Aggregate(Step):
    """A row for each distinct key, sorted by key. With no keys there is always one row."""

    input: Plan
    keys: NamedExprs
    measures: tuple[tuple[str, Measure], ...]

    def _compute_fields(self) -> tuple[Field, ...]:
        return tuple(Field(name, expr.type) for name, expr in (*self.keys, *self.measures))


@node
class Sort(Step):
    input: Plan
    keys: SortKeys


@node
class Slice(Step):
    """The rows from `start` up to `stop`, counted from 0 within each group of the columns `per`."""

    input: Plan
    start: int
    stop: int
    per: tuple[str, ...] = ()
    # Whether any rows will do where there are more than it takes, so that the engine need not make and sort them all.
    any_rows: bool = False


@node
class Explode(Step):
    """A row for each item of a list, which becomes the new column `name`."""

    input: Plan
    name: str
    items: Expr

    def _compute_fields(self) -> tuple[Field, ...]:
        return (*self.input.fields, Field(self.name, self.items.type.item or NULL))


@node
class RequireUnique(Step):
    """Its input, which must not repeat a key. `per` names columns whose groups are tested apart."""

    input: Plan
    keys: tuple[Expr, ...]
    per: tuple[str, ...] = ()
    nulls_match: bool = False
    span: Span | None = field(default=None, compare=False)


@node
class PublishAll(Step):
    """Its input, with the author's leave to publish the groups that a top-N or a filter in it hides."""

    input: Plan


@node
class Pivoted(Step):
    """The result of a `Pivot` whose headings depend on the page or on an input.

    It has a column for each heading of any state, and those are `names`. The one column of `headings` lists the names
    that the current state has.
    """

    input: Plan
    names: frozenset[str] = field(compare=False)
    headings: Plan


@node
class Join(Plan):
    """The two sides share no column name. Rows come in the left side's order, then the right side's."""

    left: Plan
    right: Plan
    kind: JoinKind
    condition: Expr
    joins_added = 1

    def _compute_fields(self) -> tuple[Field, ...]:
        return self.left.fields if self.kind in ("semi", "anti") else self.left.fields + self.right.fields


@node
class Union(Plan):
    """Tables with the same fields, one after the other."""

    inputs: tuple[Plan, ...]
    columns: tuple[Field, ...]

    def _compute_fields(self) -> tuple[Field, ...]:
        return self.columns


@node
class RawSql(Plan):
    """A checked SELECT. `parts` holds its text, and the tables and values that stood in braces."""

    parts: tuple[str | Plan | Expr, ...]
    columns: tuple[Field, ...]

    def _compute_fields(self) -> tuple[Field, ...]:
        return self.columns


# Add a new plan node here, and mypy reports each `match` that has no case for it.
ConcreteStep = Filter | Project | Aggregate | Sort | Slice | Explode | RequireUnique | PublishAll | Pivoted
ConcretePlan = ConcreteStep | Scan | Values | Join | Union | RawSql


def concrete(plan: Plan) -> ConcretePlan:
    """Return the plan typed as the union of the node classes, for a `match` that ends in `assert_never`."""
    assert isinstance(plan, ConcretePlan), f"{plan!r} is missing from ConcretePlan"
    return plan
