"""Which names a user may give a program."""

from __future__ import annotations

import re
import unicodedata

from starlette.exceptions import HTTPException

from dmgen.server.request_context import ServerState
from dmgen.site.routes import folder_for_name
from dmgen.state.accounts import TOKEN_USER

_MAX_PART_BYTES = 60
_MAX_PARTS = 4
# The site's own folders, and the names that Windows keeps for devices.
_RESERVED = re.compile(r"assets|index|con|prn|aux|nul|com\d|lpt\d")


def normalize_program_name(written: str) -> str:
    """Turn "Sales / Q3 report" into sales/q3-report. A leading `_` stays, as it keeps a file out of the site."""
    parts = unicodedata.normalize("NFC", written).lower().removesuffix(".dm").split("/")
    parts = [re.sub(r"\W+", "-", part).lstrip("-").rstrip("-_") for part in parts]
    if not all(parts) or len(parts) > _MAX_PARTS or any(len(part.encode()) > _MAX_PART_BYTES for part in parts):
        rule = f"each with a letter or digit and up to {_MAX_PART_BYTES} long"
        raise HTTPException(422, f"A program's name has up to {_MAX_PARTS} parts with / between them, {rule}.")
    return "/".join(parts)


def is_name_available(bench: ServerState, user: str, name: str) -> bool:
    """Its pages must not stand where others' are, or may come to be."""
    sites, parts = bench.root / "sites", name.split("/")
    # A build publishes the files in sites/_static/ as they are, which would be the program's text.
    if parts[0].casefold() == "_static":
        return False
    if user == TOKEN_USER and parts[-1] == "index":
        return not folder_for_name(name) or not (sites / f"{folder_for_name(name)}.dm").exists()
    outer = ["/".join(parts[:count]) for count in range(1, len(parts))]
    return not (
        any(map(_RESERVED.fullmatch, parts))
        or any((sites / name).rglob("*.dm"))
        or (sites / "_static" / name).exists()
        or any((sites / f"{folder}.dm").exists() for folder in outer)
        or bench.public_site.has_pages_in(name)
    )
