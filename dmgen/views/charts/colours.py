"""Chooses a colour for each series, so that the series which appear together differ."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from dmgen.settings.theme import Theme


class SeriesGroup(NamedTuple):
    """The series that one chart shows at once."""

    # Those that need a colour.
    names: tuple[str, ...]
    # The CSS colours of the others.
    taken: tuple[str, ...]


def series_group(names: Iterable[str], fixed: Mapping[str, str]) -> SeriesGroup:
    """Return the group of these series, of which those in `fixed` have a colour already."""
    names = list(names)
    return SeriesGroup(
        tuple(name for name in names if name not in fixed), tuple(fixed[name] for name in names if name in fixed)
    )


def choose_colours(groups: Iterable[SeriesGroup], palette: Sequence[str], theme: Theme) -> dict[str, str]:
    """Give each series, in order, the first colour of the palette that the groups it is in use least."""
    variables = dict(zip((colour.lower() for colour in theme.colours), theme_palette(theme), strict=False))

    def identity(colour: str) -> str:
        return variables.get(colour.lower(), colour.lower())

    uses_by_series: dict[str, list[Counter[str]]] = defaultdict(list)
    for group in dict.fromkeys(groups):
        uses = Counter(map(identity, group.taken))
        for name in group.names:
            uses_by_series[name].append(uses)
    chosen = {}
    for name, uses_by_group in uses_by_series.items():
        clashes = Counter[str]()
        for uses in uses_by_group:
            clashes.update(uses)
        chosen[name] = min(palette, key=lambda colour: clashes[identity(colour)])
        for uses in uses_by_group:
            uses[identity(chosen[name])] += 1
    return chosen


def theme_palette(theme: Theme) -> list[str]:
    """Return the style sheet's variables for the theme's colours, and then for a second shade of each."""
    return [f"var(--series-{number + 1})" for number in range(2 * len(theme.colours))]
