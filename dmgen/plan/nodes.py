"""The node classes of a plan: expressions, the steps that produce tables, and parameters.

They share a module because they refer to each other: a step holds expressions, and an expression may hold a subquery.
"""

from __future__ import annotations

import enum
import typing
from dataclasses import field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from dmgen.errors import Span
from dmgen.plan.tree import Node, node
from dmgen.plan.types import BOOL, INT, NULL, Field, Record, Type


class Uses(enum.IntFlag):
    """The features that an expression contains. TABLE means a subquery."""

    NOTHING = 0
    COLUMNS = 1
    AGGREGATE = 2
    WINDOW = 4
    TABLE = 8


class Expr(Node):
    """An expression, which has a value for each row of the table that the enclosing step reads."""

    type: Type
    direct_use = Uses.NOTHING
    uses: Uses
    # The number of nodes, counting a shared subexpression each time that it is used, as SQL must.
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

    @property
    def varies_by_row(self) -> bool:
        """Whether it reads the enclosing step's table. If not, it is a constant or depends only on subqueries."""
        return bool(self.uses & ~Uses.TABLE)

    @property
    def reads_other_rows(self) -> bool:
        """Whether it contains an aggregate or a window."""
        return bool(self.uses & (Uses.AGGREGATE | Uses.WINDOW))


class Plan(Node):
    """A query whose result is an ordered table."""

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        fields = self._compute_fields()
        # With a repeated name, one column would silently replace the other.
        assert len({name for name, _ in fields}) == len(fields), f"{self!r} repeats a name"
        return fields

    def _compute_fields(self) -> tuple[Field, ...]:
        raise NotImplementedError

    @cached_property
    def refs(self) -> dict[str, Ref]:
        """A reference to each column, by name."""
        return {name: _ref(name, type_) for name, type_ in self.fields}


def child_tables(parent: Node) -> list[Plan]:
    """Return the inputs of a plan, or the subquery of an expression."""
    return [child for child in parent.children if isinstance(child, Plan)]


NamedExprs = tuple[tuple[str, Expr], ...]
# Each key is an expression and whether it is descending. Nulls come last either way.
SortKeys = tuple[tuple[Expr, bool], ...]
JoinKind = typing.Literal["inner", "left", "right", "full", "semi", "anti"]
ParameterKind = typing.Literal["one", "one or all", "set", "span", "text"]


class Consent(enum.IntEnum):
    """What the author lets a site hold, beyond what its pages display. Each level includes those below it."""

    NONE = 0
    ALL_GROUPS = 1
    ROWS = 2

    @property
    def phrase(self) -> str:
        """The level as a program writes it after `publish`, such as "all groups"."""
        return self.name.lower().replace("_", " ")


CONSENT_BY_PHRASE = {level.phrase: level for level in Consent if level}


@node
class Parameter(Node):
    """A loop variable or an input. It chooses among the rows of `options`, which may depend on other parameters.

    Each possible choice is a state (see states.py). The options of a "span" have the columns `start` and `end`, and
    those of a "set" or "one or all" have one column. A "text" is whatever the viewer types, so only the page can
    evaluate it, and its one option is its default.
    """

    name: str
    kind: ParameterKind
    options: Plan
    is_input: bool
    # The chosen values, a span's start and excluded end, or the name of a span's preset. Empty means All, or the first
    # option where there is no All.
    default: tuple[Any, ...] = ()
    # The width of the steps of a span of numbers, or of a slider.
    step: Expr | None = None
    # Distinguishes two nested loops that have the same variable and options.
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
    """A reference to a column of the table that the enclosing step reads."""

    name: str
    type: Type
    direct_use = Uses.COLUMNS


def _ref(name: str, type_: Type) -> Ref:
    """Return a cached `Ref` where possible. Most steps pass most columns on, and would each build the same nodes."""
    return Ref(name, type_) if type_.has_annotations else _cached_ref(name, type_)


# Types that differ only in their annotations are equal, so only types that have none are cached.
_cached_ref = lru_cache(maxsize=4096)(Ref)


@node
class Apply(Expr):
    """A scalar operation. `detail` is a constant that affects its SQL, such as a unit."""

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
    """A window function, which computes a value from the rows around each row.

    `per` partitions the rows, and rows that tie on `order` keep the table's order. `reach` is a number of rows or a
    Duration: how far `lag` and `lead` look, and how far back a moving aggregate goes.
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
    """A scalar subquery: the value of a table with one column and at most one row, or null if it has no row."""

    table: Plan
    type: Type
    direct_use = Uses.TABLE


@node
class InTable(Expr):
    """Whether the only column of a table contains the value. Null matches null."""

    value: Expr
    table: Plan
    type: Type = BOOL
    direct_use = Uses.TABLE


@node
class Picked(Expr):
    """The value of a loop variable or a `Choice`: a column of the option that a parameter of kind "one" has chosen."""

    parameter: Parameter
    column: str
    type: Type


@node
class Chosen(Expr):
    """Whether a parameter has chosen the option whose first column equals `value`. At All, this is always true.

    For a parameter of kind "text", it is whether `value` contains that text, ignoring case.
    """

    value: Expr
    parameter: Parameter
    type: Type = BOOL


@node
class IsAll(Expr):
    """Whether an input is at All. Unlike a choice of every option, All also matches values that are not options."""

    parameter: Parameter
    type: Type = BOOL


@node
class OptionOf(Expr):
    """The position of the parameter's option whose first column equals `value`, or -1, whatever is chosen."""

    value: Expr
    parameter: Parameter
    type: Type = INT

    def __post_init__(self) -> None:
        super().__post_init__()
        self.__dict__["parameters"] = self.value.parameters | self.parameter.options.parameters


class _DeclaredColumns(Plan):
    """A plan that lists its fields, instead of deriving them from an input."""

    columns: tuple[Field, ...]

    def _compute_fields(self) -> tuple[Field, ...]:
        return self.columns


@node
class Scan(_DeclaredColumns):
    """A read of a table of the catalog. The fingerprint changes whenever the table's content does."""

    table: str
    fingerprint: str
    columns: tuple[Field, ...]
    # The columns that a database was not asked for, since no plan uses them. The fingerprint covers which they are.
    unfetched: frozenset[str] = field(default=frozenset(), compare=False)
    reads_added = 1


class InlineRows(list[Record]):
    """The rows of `Values`. This is not a tuple, so that traversal does not search it for nodes."""


@node
class Values(_DeclaredColumns):
    """A table of constants."""

    columns: tuple[Field, ...]
    rows: InlineRows
    reads_added = 1


ONE_ROW = Values((Field("", NULL),), InlineRows([(None,)]))


class Step(Plan):
    """A plan that transforms one input table."""

    input: Plan

    def _compute_fields(self) -> tuple[Field, ...]:
        return self.input.fields


class TableRange(NamedTuple):
    """The date range that `Table(...)` limits a table to. `first` and `last` are both included."""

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
    """The rows for which the condition is true."""

    input: Plan
    condition: Expr
    # Set on the filter that applies a table's range, so that pages can say which range they show.
    range: TableRange | None = None


def _computed_fields(columns: NamedExprs) -> tuple[Field, ...]:
    """Return the fields of these columns. A computed number has no spelling, so it loses its source's key error."""
    return tuple(
        Field(
            name, replace(expr.type, key_error=None) if expr.type.key_error and not isinstance(expr, Ref) else expr.type
        )
        for name, expr in columns
    )


@node
class Projection(Step):
    """A table of columns that are computed from each row, like the SELECT list of SQL."""

    input: Plan
    columns: NamedExprs

    def _compute_fields(self) -> tuple[Field, ...]:
        return _computed_fields(self.columns)


@node
class Aggregate(Step):
    """A table with a row for each distinct key, sorted by key. With no keys, it always has one row."""

    input: Plan
    keys: NamedExprs
    measures: tuple[tuple[str, Measure], ...]

    @property
    def columns(self) -> NamedExprs:
        return (*self.keys, *self.measures)

    def _compute_fields(self) -> tuple[Field, ...]:
        return _computed_fields(self.columns)


@node
class Sort(Step):
    """A stable sort."""

    input: Plan
    keys: SortKeys


@node
class Slice(Step):
    """The rows from `start` up to `stop`, counted from 0 within each group of the columns `per`."""

    input: Plan
    start: int
    stop: int
    per: tuple[str, ...] = ()
    # Whether it may take any rows if there are too many, so that the engine need not compute and sort them all.
    any_rows: bool = False


@node
class Explode(Step):
    """A table with a row for each item of a list. The item becomes the new column `name`."""

    input: Plan
    name: str
    items: Expr

    def _compute_fields(self) -> tuple[Field, ...]:
        return (*self.input.fields, Field(self.name, self.items.type.item or NULL))


@node
class RequireUnique(Step):
    """An assertion that the input repeats no key, within each group of the columns `per`."""

    input: Plan
    keys: tuple[Expr, ...]
    per: tuple[str, ...] = ()
    nulls_match: bool = False
    span: Span | None = field(default=None, compare=False)


@node
class PublishAll(Step):
    """A marker for the author's consent to publish the groups that a top-N or a filter in the input hides."""

    input: Plan


@node
class PublishRows(PublishAll):
    """A marker for the author's consent to publish single rows, and so all groups too."""


@node
class Pivoted(Step):
    """A marker for the result of a `Pivot` whose headings depend on the page or on an input.

    It has a column for each heading of any state, and `names` lists those columns. The only column of `headings` lists
    the names that the current state has.
    """

    input: Plan
    names: frozenset[str] = field(compare=False)
    headings: Plan


@node
class Join(Plan):
    """A join of two tables that share no column name. Rows are ordered by the left side, then by the right."""

    left: Plan
    right: Plan
    kind: JoinKind
    condition: Expr
    joins_added = 1

    def _compute_fields(self) -> tuple[Field, ...]:
        return self.left.fields if self.kind in ("semi", "anti") else self.left.fields + self.right.fields


@node
class Union(_DeclaredColumns):
    """The concatenation of tables that have the same fields."""

    inputs: tuple[Plan, ...]
    columns: tuple[Field, ...]


@node
class RawSql(_DeclaredColumns):
    """A user's validated SELECT. `parts` holds its text, and the tables and values that were written in braces."""

    parts: tuple[str | Plan | Expr, ...]
    columns: tuple[Field, ...]


# Add a new plan node here, and mypy reports each `match` that has no case for it.
ConcreteStep = Filter | Projection | Aggregate | Sort | Slice | Explode | RequireUnique | PublishAll | Pivoted
ConcretePlan = ConcreteStep | Scan | Values | Join | Union | RawSql


def concrete(plan: Plan) -> ConcretePlan:
    """Return the plan typed as the union of the node classes, for a `match` that ends in `assert_never`."""
    assert isinstance(plan, ConcretePlan), f"{plan!r} is missing from ConcretePlan"
    return plan
