"""Which names a user may give a program."""

from __future__ import annotations

import re
import unicodedata

from starlette.exceptions import HTTPException

from dmgen.data.accounts import TOKEN_USER
from dmgen.server.workbench import Workbench
from dmgen.site.routes import folder_named

_LONGEST_PART = 60
_DEEPEST = 4
# The site's own folders, and the names that Windows keeps for devices.
_RESERVED = re.compile(r"assets|index|con|prn|aux|nul|com\d|lpt\d")


def program_name(written: str) -> str:
    """ "Sales / Q3 report" is sales/q3-report."""
    parts = unicodedata.normalize("NFC", written).lower().removesuffix(".dm").split("/")
    parts = [re.sub(r"[^\w]+", "-", part).strip("-_") for part in parts]
    if not all(parts) or len(parts) > _DEEPEST or any(len(part.encode()) > _LONGEST_PART for part in parts):
        rule = f"up to {_DEEPEST} parts with / between them, each with a letter or digit and up to {_LONGEST_PART} long"
        raise HTTPException(422, f"A program's name has {rule}.")
    return "/".join(parts)


def is_free(bench: Workbench, user: str, name: str) -> bool:
    """Its pages must not stand where others' are, or may come to be."""
    sites, parts = bench.root / "sites", name.split("/")
    if user == TOKEN_USER and parts[-1] == "index":
        return not folder_named(name) or not (sites / f"{folder_named(name)}.dm").exists()
    outer = ["/".join(parts[:count]) for count in range(1, len(parts))]
    return not (
        any(map(_RESERVED.fullmatch, parts))
        or any((sites / name).rglob("*.dm"))
        or (sites / "_static" / name).exists()
        or any((sites / f"{folder}.dm").exists() for folder in outer)
        or bench.live.has_pages_in(name)
    )
