"""The look of a site: `[theme]` in dmgen.toml. A bare `theme = "dark"` sets its mode."""

from __future__ import annotations

from dataclasses import dataclass

from dmgen.library.visuals.palettes import PALETTES
from dmgen.settings.schema import Invalid, flag, matching, one_of, setting, several, text

_colour = matching("#[0-9a-fA-F]{6}", 'a colour such as "#3a6fe0"')


def _palette(value: object) -> tuple[str, ...]:
    if isinstance(value, str) and not value.startswith("#"):
        return PALETTES[one_of(*PALETTES)(value)]
    if not value:
        raise Invalid("needs at least one colour")
    return several(_colour)(value)


@dataclass(frozen=True)
class Theme:
    mode: str = setting(one_of("auto", "light", "dark"), "auto")
    accent: str | None = setting(_colour)
    palette: tuple[str, ...] | None = setting(_palette)
    font: str | None = setting(matching(r"""[\w ,'"-]+""", 'a list of fonts, such as "Georgia, serif"'))
    # A file under sites/.
    logo: str | None = setting(text)
    footer: str | None = setting(text)
    # Whether the charts of `for` pages are drawn at build time too.
    draw_for_pages: bool = setting(flag, False)

    @property
    def colours(self) -> tuple[str, ...]:
        """The colours of series. With no palette of its own, a theme leads with its accent."""
        default = PALETTES["default"]
        return self.palette or (self.accent or default[0], *default[1:])
