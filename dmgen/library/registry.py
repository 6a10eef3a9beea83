"""The one list of built-in functions, which the checker and the reference both read."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from typing import TypeVar

from dmgen.language.evaluation.builtin import Builtin
from dmgen.language.evaluation.call import CallResult

_Implementation = TypeVar("_Implementation", bound=Callable[..., CallResult])

# In the order of the reference.
_MODULES = (
    "sources",
    "messages",
    "tables",
    "grouping",
    "sorting",
    "joins",
    "reshaping",
    "aggregates",
    "windows",
    "dates",
    "conditionals",
    "numbers",
    "text",
    "conversions",
    "profile",
    "inputs",
    "visuals",
    "notifications",
)
_registered: dict[str, Builtin] = {}


def builtin(
    name: str, group: str, *, named: bool = False, block: bool = False, usage: str | None = None
) -> Callable[[_Implementation], _Implementation]:
    """Register a function under a heading of the reference. `Builtin` describes the options."""

    def register(implementation: _Implementation) -> _Implementation:
        _registered[name] = Builtin(name, group, implementation, named, block, usage)
        return implementation

    return register


def forget(name: str) -> None:
    """Remove a function that a project registered."""
    _registered.pop(name, None)


def builtins() -> Mapping[str, Builtin]:
    for module in _MODULES:
        importlib.import_module(f"dmgen.library.{module}")
    return _registered
