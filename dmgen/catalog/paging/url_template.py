"""Filling in the names in braces of a URL from the settings."""

from __future__ import annotations

import re
from collections.abc import Mapping
from urllib.parse import quote

from dmgen.catalog.secrets import expand_variables
from dmgen.settings.service import PLACEHOLDER


def fill_url_template(template: str, values: Mapping[str, object], home: str) -> str:
    """A query parameter whose value is None is left out, and a name that `values` lacks stays as it is written."""
    for name in [name for name, value in values.items() if value is None and f"{{{name}}}" in template]:
        template = re.sub(rf"(?<=[?&])[^?&#]*(?<!\$)\{{{name}\}}[^&#]*&?", "", template).rstrip("?&")
    texts = {name: quote("" if each is None else str(each), safe="", errors="replace") for name, each in values.items()}
    return "".join(
        texts.get(piece, f"{{{piece}}}") if place % 2 else expand_variables(piece, home)
        for place, piece in enumerate(PLACEHOLDER.split(template))
    )
