"""Holds the grain of `Period(:d, grain)` fixed, where an input or a loop variable chooses it.

A grain is part of a column's type, so one plan cannot serve several. `Period` raises `NeedsGrain`, and variants.py then
evaluates the whole statement once for each grain.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from dmgen.errors import DmError, Span
from dmgen.plan.nodes import Expr

# For each expression that names a grain, the value that it is fixed at.
GrainNames = Mapping[Expr, str | None]


class NeedsGrain(DmError):
    """`name` is a grain that depends on a parameter, and has not been fixed."""

    def __init__(self, name: Expr, span: Span) -> None:
        parameter = min(each.name for each in name.parameters)
        super().__init__(f"The grain must be known here, but it depends on `{parameter}`.", span)
        self.name = name


class FixedGrains:
    """The grains that are fixed at this point of a program's evaluation."""

    def __init__(self) -> None:
        self.names: GrainNames = {}

    def value_of(self, name: Expr, span: Span) -> str | None:
        if name not in self.names:
            raise NeedsGrain(name, span)
        return self.names[name]

    @contextmanager
    def replaced_by(self, names: GrainNames) -> Iterator[None]:
        outer, self.names = self.names, names
        try:
            yield
        finally:
            self.names = outer
