"""The read-only table of all built-in functions, which the evaluator, completion and the reference use."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType

from dmgen.language.evaluation.builtin import Builtin
from dmgen.library import (
    aggregates,
    conditionals,
    conversions,
    dates,
    grouping,
    inline_tables,
    inputs,
    joins,
    messages,
    notifications,
    numbers,
    profile,
    reshaping,
    sorting,
    sources,
    tables,
    text,
    windows,
)
from dmgen.library.visuals import charts, freshness, grid, layouts, maps, overlays, summaries, value

# In the order of the function reference.
_MODULES = (
    *(sources, inline_tables, messages, tables, grouping, sorting, joins, reshaping, profile),
    *(aggregates, windows, dates, conditionals, numbers, text, conversions),
    *(inputs, value, grid, charts, maps, summaries, overlays, layouts, freshness, notifications),
)

BUILTINS: Mapping[str, Builtin] = MappingProxyType(
    {name: function for module in _MODULES for name, function in module.FUNCTIONS.by_name.items()}
)
