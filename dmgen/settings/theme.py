"""The `[theme]` settings in dmgen.toml, which style the site. A bare `theme = "dark"` sets the mode."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from dmgen.settings.schema import InvalidSettingError, flag, list_of, matching, one_of, setting, table_of, text

# Colours for categories. The first ones in each stay distinct for viewers with a colour-vision deficiency.
PALETTES = {
    "default": (
        "#3a6fe0", "#f5a031", "#35bda0", "#cf3f4b", "#a5cdfb", "#7b3f8f", "#f4e37a", "#26706a", "#ea86c9", "#8a6a1f",
    ),
    "okabe-ito": ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#f0e442", "#999999"),
    "muted": ("#4477aa", "#ee6677", "#228833", "#ccbb44", "#66ccee", "#aa3377", "#bbbbbb"),
}  # fmt: skip
_colour = matching("#[0-9a-fA-F]{6}", 'a colour such as "#3a6fe0"')


def _palette(value: object) -> tuple[str, ...]:
    if isinstance(value, str) and not value.startswith("#"):
        return PALETTES[one_of(*PALETTES)(value)]
    if not value:
        raise InvalidSettingError("needs at least one colour")
    return list_of(_colour)(value)


@dataclass(frozen=True)
class Theme:
    """The `[theme]` settings. Templates see this object as `theme`."""

    mode: str = setting(one_of("auto", "light", "dark"), "auto")
    accent: str | None = setting(_colour)
    palette: tuple[str, ...] | None = setting(_palette)
    # The colours of series, by their names.
    series: Mapping[str, str] = setting(table_of(_colour), {})
    font: str | None = setting(matching(r"""[\w ,'"-]+""", 'a list of fonts, such as "Georgia, serif"'))
    # A file under sites/.
    logo: str | None = setting(text)
    footer: str | None = setting(text)
    # Whether the charts of `for` pages are drawn at build time too.
    draw_for_pages: bool = setting(flag, False)

    @property
    def colours(self) -> tuple[str, ...]:
        """The colours of chart series: the palette, or else the default palette with the accent colour first."""
        default = PALETTES["default"]
        return self.palette or (self.accent or default[0], *default[1:])
