"""The site's one style sheet and one script."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

from dmgen.settings.theme import Theme
from dmgen.site.templating import BUILT_IN_TEMPLATES

_STYLES = ("tokens", "page", "layouts", "controls", "views", "grid", "print")
_SCRIPTS = (
    *("readable", "links", "data", "inputs", "picker", "text", "value", "grid"),
    *("gaps", "omissions", "chart", "pointer", "download", "tabs", "chrome", "page"),
)


def style_sheet(theme: Theme, root: Path) -> bytes:
    """The built-in rules, then the theme's settings, then the project's templates/style.css."""
    colours = [*theme.colours, *(f"color-mix(in oklab, {colour} 55%, var(--text))" for colour in theme.colours)]
    settings = {f"series-{number}": colour for number, colour in enumerate(colours, 1)}
    settings |= {name: value for name, value in (("accent", theme.accent), ("font", theme.font)) if value}
    rules = _joined("styles", _STYLES, "css") + f":root{{{''.join(f'--{k}:{v};' for k, v in settings.items())}}}\n"
    own = root / "templates" / "style.css"
    return rules.encode() + (own.read_bytes().removeprefix(b"\xef\xbb\xbf") if own.is_file() else b"")


def page_script() -> bytes:
    """The files share one scope."""
    return f'(() => {{\n"use strict";\n{_joined("scripts", _SCRIPTS, "js")}}})();\n'.encode()


@cache
def _joined(folder: str, names: tuple[str, ...], extension: str) -> str:
    text = "".join((BUILT_IN_TEMPLATES / folder / f"{name}.{extension}").read_text(encoding="utf-8") for name in names)
    # Indentation, and comments that have a line to themselves, are not worth a reader's download.
    return re.sub(r"(?m)^ *(?:(?://.*|/\*.*\*/)?\n)?", "", text)
