"""How the states of a parameter are numbered. Options count from 0, in the order of their table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from dmgen.plan.nodes import ParameterKind

# Nothing is filtered. An empty set means the same.
ALL_STATE = -1


def state_number(kind: ParameterKind, chosen: Sequence[int]) -> int:
    """The state in which exactly these options are chosen."""
    if not chosen:
        return ALL_STATE
    if kind == "set":
        return sum(1 << option for option in set(chosen))
    if kind == "span":
        first, last = min(chosen), max(chosen)
        return last * (last + 1) // 2 + first
    return chosen[0]


def state_count(kind: ParameterKind, options: int) -> int:
    counts = {"one": options, "one or all": options + 1, "span": options * (options + 1) // 2 + 1}
    return 1 << options if kind == "set" else counts[kind]


def state_choices(kind: ParameterKind, options: int) -> Iterator[Sequence[int]]:
    """The options that each state chooses. All is the empty choice."""
    if kind != "one":
        yield ()
    if kind == "set":
        yield from ([bit for bit in range(options) if mask >> bit & 1] for mask in range(1, 1 << options))
    elif kind == "span":
        yield from (range(first, last + 1) for last in range(options) for first in range(last + 1))
    else:
        yield from ((option,) for option in range(options))
