"""The nodes that only the page's queries have. No engine ever gets one."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from typing import Literal, Protocol

from dmgen.plan.checks.privacy import PrivacyFlow
from dmgen.plan.nodes import Aggregate, Expr, Filter, Join, Parameter, Plan, Slice
from dmgen.plan.tree import Node, node, walk
from dmgen.plan.types import BOOL, TEXT, Field, Type


class CannotEvaluate(Exception):
    """The page cannot evaluate a step. `what` names it in the user's terms, and `part` is the node."""

    def __init__(self, what: str, part: Node, hint: str) -> None:
        self.what = what
        self.part = part
        self.hint = hint


class Statistics(Protocol):
    """What the passes need to know about the data."""

    def flow(self, table: Plan) -> PrivacyFlow: ...

    def option_count(self, parameter: Parameter) -> int: ...

    def estimated_rows(self, table: Plan) -> int: ...


class Form(enum.IntEnum):
    """How much of a column a site holds. Each form reveals all that those before it do."""

    # Shuffled codes, which show only which rows have equal values.
    IDENTITY = 0
    # Codes in the order of the values.
    ORDER = 1
    VALUE = 2


@node
class IsChosen(Expr):
    """Whether an input has chosen the option at a position. At All, this is always true."""

    position: Expr
    parameter: Parameter
    type: Type = BOOL


@node
class HasText(Expr):
    """Whether a value contains the text of a search, ignoring case. While that is empty, this is always true."""

    value: Expr
    parameter: Parameter
    type: Type = BOOL


@node
class TypedText(Expr):
    """The text of a search."""

    parameter: Parameter
    type: Type = TEXT


@node
class FilteredRows(Plan):
    """The columns `names` of a static table, in the rows that meet some conditions on live inputs.

    The conditions read only plain columns of `source`.
    """

    source: Plan
    conditions: tuple[Expr, ...]
    names: tuple[str, ...]

    def _compute_fields(self) -> tuple[Field, ...]:
        return tuple(Field(name, self.source.refs[name].type) for name in self.names)


@node
class ChosenOptions(Filter):
    """The options that an input has chosen. Its control displays all the rows of `input`."""


@node
class FirstRows(Slice):
    """A slice of a table that has only the rows that some state's slice keeps."""


@node
class TopRows(Filter):
    """A filter on a rank, of a table that has only the rows that the filter keeps in some state."""


@node
class Lookup(Join):
    """A join whose looked-up table has only rows that some state matches, so that the join hides none."""


@node
class Merge(Aggregate):
    """An aggregate that displays all its input, as a total displays the sums that it is made of."""


@node
class StoredColumn(Node):
    """A column of a stored table. `expr` reads the base table, and is a `Measure` for a statistic of groups."""

    expr: Expr
    form: Form
    # Columns that have the same domain are matched with each other, so equal values get equal codes in all of them.
    domain: str = ""


@node
class Read(Plan):
    """The rows of a stored table that meet some conditions on live inputs, in no particular order."""

    base: Plan
    columns: tuple[tuple[str, StoredColumn], ...]
    conditions: tuple[Expr, ...]
    # "groups" has a row for each combination of its keys, and a "constant" has one row at most.
    kind: Literal["rows", "groups", "constant"]
    # For groups, the values that decide which group a row is in, without those that follow from the others.
    grain: tuple[Expr, ...]
    # No state selects a row of the base table for which this is false.
    reach: Expr
    # Whether it reads no data other than the options of inputs and the ends of a series.
    is_public: bool
    # Why it reveals single rows whatever the view does with it, if it does.
    reveals_rows: str
    # The same columns before they were rewritten over the base table. Checks run on this plan.
    source: Plan

    def _compute_fields(self) -> tuple[Field, ...]:
        return tuple(Field(name, column.expr.type) for name, column in self.columns)

    @property
    def enumerated_parameters(self) -> frozenset[Parameter]:
        """The parameters for each of whose states the build stores another version of the table."""
        return self.base.parameters.union(self.reach.parameters, *(column.parameters for _, column in self.columns))


def reads_in(plan: Node) -> Iterator[Read]:
    return (each for each in walk(plan) if isinstance(each, Read))
