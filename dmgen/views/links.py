"""Links that authors write, with values in them. templates/scripts/links.js fills them in the page."""

from __future__ import annotations

import posixpath
import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Protocol, TypedDict
from urllib.parse import quote, unquote

from dmgen.errors import DmError, Span, suggest
from dmgen.plan.value_format import DisplayColumn, plain_text
from dmgen.views.view_data import JsonRow

# MERGED: A value's part of a URL. templates/scripts/links.js makes the same slugs in the page.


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


# The author's own text, and the positions of columns.
LinkParts = Sequence[str | int]

_SAFE_URL = re.compile(r"(?:https?://|mailto:|tel:)", re.IGNORECASE)
_SCHEME = re.compile(r"[\x00-\x20]*(?:[A-Za-z][\w+.\t\n\r-]*:|//)")
_IMAGE = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|avif)$", re.IGNORECASE)
_PLACEHOLDER = re.compile("\0(\\d+)\0")


class ResolvedLink(TypedDict):
    # "site": `path` starts at the site's root, and its values become slugs. "url": `rest` is the whole address.
    # "value": the one column in `rest` holds an address or, with `path`, the name of an image in that folder.
    # "none": it is not safe to follow.
    kind: Literal["site", "url", "value", "none"]
    path: LinkParts
    # Its values are percent-encoded.
    rest: LinkParts
    # Whether the null value has a page.
    nulls: bool


class BrokenLinkError(DmError):
    def __init__(self, path: str, span: Span, hint: str) -> None:
        super().__init__(f"This link leads to `{path[:200]}`, and the site has no such page or file.", span, hint)
        self.path = path


class LinkTargets(Protocol):
    """The pages and files that a link may lead to."""

    def pages(self) -> Iterable[str]: ...

    def has(self, path: str) -> bool: ...


def resolve_link(
    parts: LinkParts,
    columns: Sequence[DisplayColumn],
    rows: Iterable[JsonRow],
    folder: str,
    targets: LinkTargets,
    span: Span,
) -> ResolvedLink:
    """A link written in the program whose pages are in `folder`. It must lead somewhere for each of the rows."""
    written = "".join(part.replace("\0", "\ufffd") if isinstance(part, str) else f"\0{part}\0" for part in parts)
    if _SAFE_URL.match(written) or written.startswith(("#", "?")):
        return ResolvedLink(kind="url", path=[], rest=parts, nulls=False)
    if _SCHEME.match(written):
        return ResolvedLink(kind="none", path=[], rest=[], nulls=False)
    path, rest = re.split("(?=[?#])|$", written, maxsplit=1)
    path = unquote(path.replace("%00", "\ufffd"))
    path = posixpath.normpath(posixpath.join("." if path.startswith("/") else folder, path.lstrip("/")))
    page = "index.html" if path == "." else f"{path}/index.html"
    used = [part for part in split_placeholders(path) if isinstance(part, int)]
    cases = list(
        {tuple(str(row[index]) if row[index] is not None else None for index in used): row for row in rows}.values()
    )
    if not used:
        cases = [()]

    def leads(template: str, row: JsonRow) -> bool:
        return targets.has(_PLACEHOLDER.sub(lambda slot: slug(row[int(slot[1])], columns[int(slot[1])]), template))

    # A value alone may be a page's name, an address, or the name of an image beside the program.
    whole = (
        [str(row[used[0]]) for row in cases if row[used[0]] is not None] if _PLACEHOLDER.fullmatch(written) else None
    )
    local = [value for value in whole or () if not _SAFE_URL.match(value)]
    tried = cases if whole is None or len(local) == len(whole) else []
    target = next((each for each in (page, path) if any(leads(each, row) for row in tried)), None)
    if target is None and whole is not None:
        start = posixpath.join(folder, "")
        images = local and all(_IMAGE.search(name) and targets.has(posixpath.normpath(start + name)) for name in local)
        return ResolvedLink(kind="value", path=[start] if images else [], rest=used, nulls=False)
    nulls = [row for row in cases if any(row[index] is None for index in used)]
    for row in cases:
        if all(row[index] is not None for index in used) and not leads(target or page, row):
            wanted = "".join(
                each if isinstance(each, str) else plain_text(row[each], columns[each])
                for each in split_placeholders(path)
            )
            known = (posixpath.dirname(each) for each in targets.pages())
            hint = suggest(wanted, known) or "a link starts at its program's folder, or with / at the site's root"
            raise BrokenLinkError(wanted, span, hint)
    has_null_pages = bool(nulls) and all(leads(target or page, row) for row in nulls)
    return ResolvedLink(
        kind="site", path=split_placeholders(target or page), rest=split_placeholders(rest), nulls=has_null_pages
    )


def link_url(link: ResolvedLink, row: JsonRow, columns: Sequence[DisplayColumn], root: str) -> str | None:
    """Where the link leads for this row, from a page whose way up to the site's root is `root`."""
    if link["kind"] == "value":
        value = row[int(link["rest"][0])]
        if not isinstance(value, str) or _SAFE_URL.match(value):
            return value if isinstance(value, str) else None
        return root + quote(f"{link['path'][0]}{value}".lstrip("/")) if link["path"] else None
    if link["kind"] == "none":
        return None
    text = root if link["kind"] == "site" else ""
    for part in link["path"]:
        if isinstance(part, str):
            text += quote(part)
        elif row[part] is not None or link["nulls"]:
            text += slug(row[part], columns[part])
        else:
            return None
    for part in link["rest"]:
        if isinstance(part, str):
            text += part
        elif row[part] is not None:
            text += quote(plain_text(row[part], columns[part]), safe="")
    return text


def split_placeholders(template: str, slot: re.Pattern[str] = _PLACEHOLDER) -> list[str | int]:
    """The text between the slots, and the number in each."""
    return [int(part) if index % 2 else part for index, part in enumerate(slot.split(template)) if part]
