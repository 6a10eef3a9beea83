"""Reads a dump as text, in the encoding that it states."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator

from dmgen.formats.blocks import raw_blocks, split_at_line_ends, text_blocks
from dmgen.formats.request import InputFile, ReadRequest

HEAD_SIZE = 1 << 16
_SET_ENCODING = re.compile(rb"(?i)(?<![^\r\n])(?:/\*!\d+ )?SET (?:NAMES |client_encoding *= *)'?+([\w-]+)")
# Signs of raw bytes, which would mislead detection, or of mysqldump's `--compact`, which leaves out `SET NAMES`.
_MYSQL_DEFAULT = re.compile(
    rb"(?is)[`\"] (?:\w*blob|(?:var)?binary)\b|_binary '|\A(?!.*SET @OLD_).*SET @saved_cs_client"
)
# The databases' names that Python lacks. MySQL's `latin1`, unlike PostgreSQL's `LATIN1`, is Windows-1252.
_CODECS = {
    **dict.fromkeys(("utf8mb3", "utf8mb4", "binary", "UNICODE"), "utf-8"),
    **{f"WIN{page}": f"cp{page}" for page in (866, 874, *range(1250, 1259))},
    **dict.fromkeys(("koi8r", "KOI8R"), "koi8-r"),
    "latin1": "cp1252",
}


def stated_encoding(source: InputFile, request: ReadRequest) -> str | None:
    """Return the encoding that the settings or the dump state, if it is one that extends ASCII."""
    head = next(raw_blocks(source, request.without_progress(), HEAD_SIZE), b"")
    found = _SET_ENCODING.search(head)
    name = found[1].decode() if found else "utf-8" if _MYSQL_DEFAULT.search(head) else ""
    encoding = request.settings.encoding or _CODECS.get(name, name)
    # A byte-order mark shows that an editor has saved the file since.
    if not encoding or head.startswith(codecs.BOM_UTF8):
        return None
    try:
        return encoding if "SET".encode(encoding) == b"SET" else None
    except (LookupError, UnicodeError):
        return None


def dump_text(source: InputFile, request: ReadRequest) -> Iterator[str]:
    """Yield the dump in blocks of whole lines.

    MySQL writes binary values as raw bytes amid the text. They survive as surrogate escapes.
    """
    if encoding := stated_encoding(source, request):
        blocks = split_at_line_ends(raw_blocks(source, request), source)
    else:
        blocks = text_blocks(source, request)
    for block in blocks:
        text = block.decode(encoding or "utf-8", "surrogateescape")
        # Where lines end in CR alone, a `--` comment would otherwise swallow the rest.
        yield text if "\n" in text else text.replace("\r", "\n")
