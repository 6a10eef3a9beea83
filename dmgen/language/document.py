"""What a program evaluates to: pages of blocks, whose data are lazy plans."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from dmgen.errors import Span
from dmgen.plan.gap_filling import GapRule
from dmgen.plan.nodes import Parameter, Plan

InputKind = Literal["Dropdown", "MultiSelect", "DateRange", "Presets", "Range", "Choice", "Toggle"]


@dataclass(frozen=True)
class TextTemplate:
    """A text with values in it. A str part is the author's own writing; an int is a column of the row `values`."""

    parts: tuple[str | int, ...]
    values: Plan | None
    span: Span


@dataclass(frozen=True)
class Input:
    """A control. The columns of its parameter's options depend on its kind:

    Dropdown, MultiSelect, Choice, Toggle: the value. A Toggle's options are false, then true.
    DateRange, Range: `start` and the excluded `end` of each step, in order and without gaps.
    Presets: the name ("30d", or "" for All), the last value before the span, and the last value in it.
    """

    name: str
    kind: InputKind
    parameter: Parameter
    label: str | None
    span: Span
    # Whether a Range is of whole numbers, so that each step has a last value.
    has_whole_numbers: bool = False


@dataclass(frozen=True)
class Visual:
    """A visualization or a layout. `kind` is the name of its function, or "Markdown" with the text `body`."""

    kind: str
    span: Span
    id: str | None = None
    # By role: "data" is what it shows, and "title" its title.
    tables: Mapping[str, Plan] = field(default_factory=dict)
    texts: Mapping[str, TextTemplate] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    children: tuple[Block, ...] = ()


@dataclass(frozen=True)
class Conditional:
    """`condition` has one row, with one value that is true or false."""

    condition: Plan
    then: tuple[Block, ...]
    otherwise: tuple[Block, ...]
    span: Span


@dataclass(frozen=True)
class Repeat:
    """The body once for each option of the parameter."""

    parameter: Parameter
    body: tuple[Block, ...]
    span: Span


@dataclass(frozen=True)
class Check:
    """A data test. `condition` has one row, with one value that must be true."""

    condition: Plan
    message: TextTemplate
    span: Span


@dataclass(frozen=True)
class Print:
    """A value for the console. The table of a "scalar" has one row and one column, and that of a "row" one row."""

    shape: Literal["scalar", "row", "table"]
    table: Plan
    span: Span
    # For a chart's table, how the chart fills its empty periods.
    gaps: GapRule | None = None
    # The most rows that are wanted.
    max_rows: int | None = None


@dataclass(frozen=True)
class Notification:
    """A message that a trigger sends. Its texts are what the author wrote, with values between."""

    channels: tuple[str, ...]
    title: tuple[str | Print, ...]
    body: tuple[str | Print, ...]
    span: Span


Block = Visual | Conditional | Repeat | Input | Check | Print | Notification


def walk_blocks(blocks: Iterable[Block]) -> Iterator[Block]:
    """Each block and those inside it, in the order written."""
    for block in blocks:
        yield block
        if isinstance(block, Visual):
            yield from walk_blocks(block.children)
        elif isinstance(block, Conditional):
            yield from walk_blocks(block.then + block.otherwise)
        elif isinstance(block, Repeat):
            yield from walk_blocks(block.body)


@dataclass(frozen=True)
class Page:
    """A page or, with `each`, a page for each option of that parameter."""

    title: TextTemplate
    path: TextTemplate | None
    each: Parameter | None
    body: tuple[Block, ...]
    span: Span


class When(NamedTuple):
    # One row, with one value that is true or false.
    condition: Plan


class OnNew(NamedTuple):
    table: Plan
    # The key of each of its rows, and what stands after `by`.
    keys: Plan
    key_source: str


class Every(NamedTuple):
    schedule: str


@dataclass(frozen=True)
class Trigger:
    name: str
    cause: When | OnNew | Every
    # Gives its blocks, for these rows as `$New`. Raises DmErrors.
    actions: Callable[[Plan | None], tuple[Block, ...]]
    span: Span


@dataclass(frozen=True)
class Program:
    """A program with no pages is a console program.

    Visualizations outside any `page` form one page, which comes first and has the program's title.
    """

    # The file's path under sites/ without its extension, such as "games/epitaphs".
    name: str
    title: str
    # The users and groups that it is for; None means everyone.
    audience: tuple[str, ...] | None
    # The inputs that all its pages share.
    inputs: tuple[Input, ...]
    pages: tuple[Page, ...]
    # Its checks and prints outside pages, with the conditions and loops around them.
    statements: tuple[Block, ...]
    span: Span
    has_triggers: bool = False

    @property
    def has_only_triggers(self) -> bool:
        """Then it has no page of its own, not even a console."""
        prints = any(isinstance(block, Print) for block in walk_blocks(self.statements))
        return self.has_triggers and not (self.pages or prints)
