"""Numbers the states of a parameter. A state is one possible choice among the parameter's options.

Options count from 0, in the order of their table. The state of a single choice is its option's number, that of a set is
a bit mask, and that of a span is its position in the list of all spans.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from dmgen.plan.nodes import ParameterKind

# The state that filters nothing. An empty set of options means the same.
ALL_STATE = -1
# The number of states that stands for more than anyone could list, such as those of free text.
COUNTLESS_STATES = 10**15


def state_number(kind: ParameterKind, chosen: Sequence[int]) -> int:
    """Return the state in which exactly these options are chosen."""
    if not chosen:
        return ALL_STATE
    if kind == "set":
        return sum(1 << option for option in set(chosen))
    if kind == "span":
        first, last = min(chosen), max(chosen)
        return last * (last + 1) // 2 + first
    return chosen[0]


def state_count(kind: ParameterKind, options: int) -> int:
    if kind == "text":
        return COUNTLESS_STATES
    counts = {"one": options, "one or all": options + 1, "span": options * (options + 1) // 2 + 1}
    return 1 << options if kind == "set" else counts[kind]


def state_choices(kind: ParameterKind, options: int) -> Iterator[Sequence[int]]:
    """Yield the options that each state chooses. All is the empty choice."""
    if kind != "one":
        yield ()
    if kind == "set":
        yield from ([bit for bit in range(options) if mask >> bit & 1] for mask in range(1, 1 << options))
    elif kind == "span":
        yield from (range(first, last + 1) for last in range(options) for first in range(last + 1))
    else:
        yield from ((option,) for option in range(options))
