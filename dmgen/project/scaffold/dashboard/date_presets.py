"""Chooses the presets of a page's date filter."""

from __future__ import annotations

from typing import NamedTuple

from dmgen.language.diagnostics.columns import column_reference
from dmgen.project.scaffold.dashboard.layout import call, list_of


class Presets(NamedTuple):
    options: tuple[str, ...]
    # The span that figures are compared with, in which `{}` stands for the input.
    earlier: str

    def input(self, column: str) -> str:
        options = {"presets": list_of(self.options), "default": '"all"', "label": '"Period"'}
        return f"input when = {call('DateRange', f'rows{column_reference(column)}', **options)}"


_YEARS = Presets(("10y", "25y"), "Previous({})")
_MONTHS = Presets(("1y", '"year to date"', '"last year"'), "{} - 1y")
_WEEKS = Presets(("4w", "13w"), "Previous({})")
_DAYS = Presets(("7d", "14d"), "Previous({})")


def presets_for(span_days: float, step_days: float) -> Presets | None:
    """Return presets that are well within the data's span, and that each hold several periods of a chart."""
    for presets, least_span, longest_step in (
        (_YEARS, 11_000, 366),
        (_MONTHS, 540, 31),
        (_WEEKS, 120, 7),
        (_DAYS, 27, 1),
    ):
        if span_days >= least_span and step_days <= longest_step:
            return presets
    return None
