"""A value's part of a URL. templates/scripts/links.js makes the same slugs in the page."""

from __future__ import annotations

import re
import unicodedata
import zlib
from typing import Any

from dmgen.views.columns import DisplayColumn
from dmgen.views.readable import plain_text

NULL_SLUG = "none--0"
_CLEAN_SLUG = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)$)(?=.{1,80}$)[a-z0-9]+(?:[-_][a-z0-9]+)*")
_MAX_SLUG_PREFIX = 40


def slug(value: Any, column: DisplayColumn) -> str:
    """It depends on this value alone, so it never changes. Any value but a clean slug gains "--" and a checksum."""
    if value is None:
        return NULL_SLUG
    text = plain_text(value, column)
    if _CLEAN_SLUG.fullmatch(text):
        return text
    data = text.encode()
    checksum = f"{zlib.crc32(data):08x}"
    # Where the words say little of the value, the checksum alone must tell it from thousands of others.
    if not text.isascii() or len(text) > _MAX_SLUG_PREFIX:
        checksum += f"{zlib.crc32(data[::-1]):08x}"
    return f"{slugify(text)[:_MAX_SLUG_PREFIX].strip('-') or 'x'}--{checksum}"


def slugify(text: str) -> str:
    """The text's ASCII letters and digits in lower case, with "-" for whatever stands between them."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return re.sub("[^A-Za-z0-9]+", "-", unaccented).lower()
