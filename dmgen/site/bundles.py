"""Provides the one style sheet and the one script that every page of a site uses."""

from __future__ import annotations

import codecs
from pathlib import Path

from dmgen.settings.theme import Theme
from dmgen.site.templating import BUILT_IN_TEMPLATES

# The files in templates/styles/, in the order of the cascade.
_STYLES = ("tokens", "page", "layouts", "controls", "views", "grid", "print")


def style_sheet(theme: Theme, root: Path) -> bytes:
    """Returns the built-in rules, then the theme's variables, then the project's templates/style.css."""
    folder = BUILT_IN_TEMPLATES / "styles"
    built_in = "".join((folder / f"{name}.css").read_text(encoding="utf-8") for name in _STYLES)
    colours = [*theme.colours, *(f"color-mix(in oklab, {colour} 55%, var(--text))" for colour in theme.colours)]
    variables = {f"series-{number}": colour for number, colour in enumerate(colours, 1)}
    variables |= {name: value for name, value in (("accent", theme.accent), ("font", theme.font)) if value}
    declarations = "".join(f"--{name}:{value};" for name, value in variables.items())
    custom_path = root / "templates" / "style.css"
    custom = custom_path.read_bytes().removeprefix(codecs.BOM_UTF8) if custom_path.is_file() else b""
    return f"{built_in}:root{{{declarations}}}\n".encode() + custom


def page_script() -> bytes:
    """Returns the bundle that `python3 dev.py scripts` makes from the modules in templates/scripts/page/."""
    return (BUILT_IN_TEMPLATES / "scripts" / "page.min.js").read_bytes()
