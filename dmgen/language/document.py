"""The result of evaluating a program: pages of blocks, whose data are lazy plans."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from dmgen.errors import Span
from dmgen.plan import nodes
from dmgen.plan.gap_filling import GapRule
from dmgen.plan.nodes import Consent, Parameter, Plan
from dmgen.plan.number_format import NumberFormat

InputKind = Literal["Dropdown", "MultiSelect", "DateRange", "Presets", "Range", "Choice", "Toggle", "Slider", "Search"]
SlugStyle = Literal["lower", "keep case"]


@dataclass(frozen=True)
class TextTemplate:
    """Interpolated text. A str part is what the author wrote, and an int is a column of the one-row `values`."""

    parts: tuple[str | int, ...]
    values: Plan | None
    span: Span


@dataclass(frozen=True)
class Input:
    """An input control. The columns of its parameter's options depend on its kind:

    Dropdown, MultiSelect, Choice, Toggle, Slider: the value. A Toggle's options are false, then true.
    DateRange, Range: `start` and the excluded `end` of each step, in order and without gaps. A column for each
        preset follows, which has its name and says whether it includes the step.
    Presets: the name ("30d", or "" for All), the last value before the span, and the last value in it.
    Search: the default text, as the only option.
    """

    name: str
    kind: InputKind
    parameter: Parameter
    label: str | None
    span: Span
    # Whether a Range is of whole numbers, so that each step has a last value.
    has_whole_numbers: bool = False
    # The name and the label of each preset of a DateRange.
    presets: tuple[tuple[str, str], ...] = ()
    # Whether its options are a group of buttons.
    has_buttons: bool = False
    # How a Slider writes its value.
    format: NumberFormat | None = None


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
    drill: Drill | None = None


class Drill(NamedTuple):
    """The rows behind a visualization's marks or cells. Positions are those of the grid's undisplayed columns."""

    grid: Visual
    # For each of the visualization's columns that identify a row, the position of the column with the same value.
    keys: Mapping[str, int]
    # For each of its aggregates, the further values that a row must have to count in it.
    cells: Mapping[str, tuple[tuple[int, nodes.Literal], ...]]


@dataclass(frozen=True)
class Conditional:
    """The two branches of an `if`. `condition` is a table of one boolean cell."""

    condition: Plan
    then: tuple[Block, ...]
    otherwise: tuple[Block, ...]
    span: Span
    # Whether the branches hold the same views for different grains, so that they have the same ids.
    are_variants: bool = False


@dataclass(frozen=True)
class Repeat:
    """A `for` loop: the body is repeated for each option of the parameter."""

    parameter: Parameter
    body: tuple[Block, ...]
    span: Span


@dataclass(frozen=True)
class Check:
    """A data test. `condition` is a table of one boolean cell, which must be true."""

    condition: Plan
    message: TextTemplate
    span: Span


@dataclass(frozen=True)
class Print:
    """A value to print. The table has one cell if the shape is "scalar", and one row if it is "row"."""

    shape: Literal["scalar", "row", "table"]
    table: Plan
    span: Span
    # For a chart's table, how the chart fills its empty periods.
    gaps: GapRule | None = None
    max_rows: int | None = None


@dataclass(frozen=True)
class Notification:
    """A message that a trigger sends. Its title and body alternate between literal text and values."""

    channels: tuple[str, ...]
    title: tuple[str | Print, ...]
    body: tuple[str | Print, ...]
    span: Span


Block = Visual | Conditional | Repeat | Input | Check | Print | Notification


def walk_blocks(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield each block and the blocks inside it, in source order."""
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
    # What a `publish` statement of the page, or of its program, allows.
    consent: Consent = Consent.NONE
    # How its values are written in its path, if not with a checksum.
    slug: SlugStyle | None = None
    # The colour of each series that a `Colors` statement of the page, or of its program, names.
    colours: Mapping[str, str] = field(default_factory=dict)


class When(NamedTuple):
    """The cause of a `when` trigger. `condition` is a table of one boolean cell."""

    condition: Plan


class OnNew(NamedTuple):
    """The cause of an `on new` trigger: rows of the table whose keys have not been seen before."""

    table: Plan
    # The key of each of its rows, and the source text after `by`.
    keys: Plan
    key_source: str


class Every(NamedTuple):
    """The cause of an `every` trigger: a cron schedule."""

    schedule: str


@dataclass(frozen=True)
class Trigger:
    """A named cause, and the actions to take when it fires."""

    name: str
    cause: When | OnNew | Every
    # Evaluates the trigger's block with the given rows as `$New`. Raises DmErrors.
    actions: Callable[[Plan | None], tuple[Block, ...]]
    span: Span


@dataclass(frozen=True)
class Program:
    """An evaluated program. One with no pages is a console program.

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
        """Whether it has triggers but no page and no output, and so needs no console page either."""
        prints = any(isinstance(block, Print) for block in walk_blocks(self.statements))
        return self.has_triggers and not (self.pages or prints)
