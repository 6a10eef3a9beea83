"""Links with interpolated values, and the slugs that stand for values in URLs.

A link is resolved and checked once. The page script's logic/links.js then builds the same URLs for other rows.
"""

from __future__ import annotations

import posixpath
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, NotRequired, Protocol, TypedDict
from urllib.parse import quote, unquote

from dmgen.errors import DmError, Span, suggest
from dmgen.language.document import SlugStyle
from dmgen.plan.value_format import DisplayColumn, plain_text
from dmgen.views.view_data import JsonRow

# Literal text, and the indices of the columns whose values go between it.
LinkParts = Sequence[str | int]

NULL_SLUG = "none--0"
# A value that is its own slug.
_CLEAN_SLUG = re.compile("[a-z0-9]+(?:[-_][a-z0-9]+)*")
# Windows reserves names such as "con".
_FOLDER_NAME = re.compile("(?!(?:con|prn|aux|nul|com[0-9]|lpt[0-9])$).{1,80}", re.IGNORECASE)
_MAX_SLUG_PREFIX = 40
_SAFE_URL = re.compile(r"(?:https?://|mailto:|tel:)", re.IGNORECASE)
_SCHEME = re.compile(r"[\x00-\x20]*(?:[A-Za-z][\w+.\t\n\r-]*:|//)")
_IMAGE = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|avif)$", re.IGNORECASE)
_PLACEHOLDER = re.compile("\0(\\d+)\0")


class ResolvedLink(TypedDict):
    """A link template that has been checked against the site. The page script receives it as JSON."""

    # "site": `path` starts at the site's root, and its values become slugs.
    # "url": `rest` is the whole URL.
    # "value": the one column in `rest` holds a URL or, with `path`, the name of an image in that folder.
    # "none": the link is not safe to follow.
    kind: Literal["site", "url", "value", "none"]
    path: LinkParts
    # What follows the path. Its values are percent-encoded.
    rest: LinkParts
    # Whether the null value has a page.
    nulls: bool
    # The style of slug that the pages at `path` have chosen.
    slug: NotRequired[SlugStyle]


class BrokenLinkError(DmError):
    """A link leads to a path that the site does not have."""

    def __init__(self, path: str, span: Span, hint: str) -> None:
        super().__init__(f"This link leads to `{path[:200]}`, and the site has no such page or file.", span, hint)
        self.path = path


class LinkTargets(Protocol):
    """The pages and files that a link may lead to."""

    # The style of slug that each page has chosen, by its path.
    pages: Mapping[str, SlugStyle | None]

    def has(self, path: str) -> bool: ...


def resolve_link(
    parts: LinkParts,
    columns: Sequence[DisplayColumn],
    rows: Iterable[JsonRow],
    folder: str,
    targets: LinkTargets,
    span: Span,
) -> ResolvedLink:
    """Resolve a link of the program whose pages are in `folder`. It must have a target for each of the rows."""
    source = "".join(part.replace("\0", "\ufffd") if isinstance(part, str) else f"\0{part}\0" for part in parts)
    if _SAFE_URL.match(source) or source.startswith(("#", "?")):
        return ResolvedLink(kind="url", path=[], rest=parts, nulls=False)
    if _SCHEME.match(source):
        return ResolvedLink(kind="none", path=[], rest=[], nulls=False)
    path, rest = re.split("(?=[?#])|$", source, maxsplit=1)
    path = unquote(path.replace("%00", "\ufffd"))
    path = posixpath.normpath(posixpath.join("." if path.startswith("/") else folder, path.lstrip("/")))
    page = "index.html" if path == "." else f"{path}/index.html"
    indices = [part for part in split_placeholders(path) if isinstance(part, int)]
    # One row for each distinct path is enough to check.
    by_path = {tuple(None if row[index] is None else str(row[index]) for index in indices): row for row in rows}
    samples = list(by_path.values()) if indices else [()]

    def filled(template: str, row: JsonRow, to_text: Callable[[Any, DisplayColumn], str]) -> str:
        return _PLACEHOLDER.sub(lambda found: to_text(row[int(found[1])], columns[int(found[1])]), template)

    def has_page_in(style: SlugStyle) -> bool:
        return any(targets.pages.get(filled(page, row, partial(slug, style=style))) == style for row in samples)

    chosen_styles = {each for each in targets.pages.values() if each} if indices else set()
    style = next((each for each in sorted(chosen_styles) if has_page_in(each)), None)

    def exists(template: str, row: JsonRow) -> bool:
        return targets.has(filled(template, row, partial(slug, style=style)))

    # A link that is only a value may be a page's name, a URL, or the name of an image beside the program.
    is_bare_value = bool(_PLACEHOLDER.fullmatch(source))
    values = [str(row[indices[0]]) for row in samples if row[indices[0]] is not None] if is_bare_value else []
    names = [value for value in values if not _SAFE_URL.match(value)]
    candidates = samples if len(names) == len(values) else []
    target = next((each for each in (page, path) if any(exists(each, row) for row in candidates)), None)
    if target is None and is_bare_value:
        start = posixpath.join(folder, "")
        images = names and all(is_image(name) and targets.has(posixpath.normpath(start + name)) for name in names)
        return ResolvedLink(kind="value", path=[start] if images else [], rest=indices, nulls=False)
    null_rows = [row for row in samples if any(row[index] is None for index in indices)]
    for row in samples:
        if all(row[index] is not None for index in indices) and not exists(target or page, row):
            broken_path = filled(path, row, plain_text)
            known = (posixpath.dirname(each) for each in targets.pages)
            hint = suggest(broken_path, known) or "a link starts at its program's folder, or with / at the site's root"
            raise BrokenLinkError(broken_path, span, hint)
    has_null_pages = bool(null_rows) and all(exists(target or page, row) for row in null_rows)
    path_parts, rest_parts = split_placeholders(target or page), split_placeholders(rest)
    link = ResolvedLink(kind="site", path=path_parts, rest=rest_parts, nulls=has_null_pages)
    return link | {"slug": style} if style else link


def link_url(link: ResolvedLink, row: JsonRow, columns: Sequence[DisplayColumn], root: str) -> str | None:
    """Return the link's URL for one row, if it has one. `root` is the relative path to the site's root."""
    if link["kind"] == "value":
        value = row[int(link["rest"][0])]
        if not isinstance(value, str) or _SAFE_URL.match(value):
            return value if isinstance(value, str) else None
        return root + quote(f"{link['path'][0]}{value}".lstrip("/")) if link["path"] else None
    if link["kind"] == "none":
        return None
    url = root if link["kind"] == "site" else ""
    for part in link["path"]:
        if isinstance(part, str):
            url += quote(part)
        elif row[part] is not None or link["nulls"]:
            url += quote(slug(row[part], columns[part], link.get("slug")))
        else:
            return None
    for part in link["rest"]:
        if isinstance(part, str):
            url += part
        elif row[part] is not None:
            url += quote(plain_text(row[part], columns[part]), safe="")
    return url


def slug(value: Any, column: DisplayColumn, style: SlugStyle | None = None) -> str:
    """Return the URL segment for a value. It depends on the value alone, so it is the same in every build.

    Unless the value is a clean slug, it gets "--" and a checksum, so that two values do not share a URL. With a
    `style` it is just the value's words, if those can name a folder.
    """
    if value is None:
        return NULL_SLUG
    text = plain_text(value, column)
    if style and _FOLDER_NAME.fullmatch(words := _joined_words(text)):
        return words.lower() if style == "lower" else words
    if _CLEAN_SLUG.fullmatch(text) and _FOLDER_NAME.fullmatch(text):
        return text
    data = text.encode()
    checksum = f"{zlib.crc32(data):08x}"
    # Where the prefix says little about the value, the checksum alone must distinguish it from thousands of others.
    if not text.isascii() or len(text) > _MAX_SLUG_PREFIX:
        checksum += f"{zlib.crc32(data[::-1]):08x}"
    return f"{slugify(text)[:_MAX_SLUG_PREFIX].strip('-') or 'x'}--{checksum}"


def slugify(text: str) -> str:
    """Keep the ASCII letters and digits, in lower case, and put "-" in place of each run of other characters."""
    return re.sub("[^A-Za-z0-9]+", "-", _remove_accents(text)).lower()


def _joined_words(text: str) -> str:
    """Return the words of a text in any script, without accents and with "-" between them."""
    letters = unicodedata.normalize("NFC", _remove_accents(text))
    spaced = "".join(each if each == "_" or unicodedata.category(each)[0] in "LMN" else " " for each in letters)
    return "-".join(spaced.split())


def _remove_accents(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


def is_image(path: str) -> bool:
    return bool(_IMAGE.search(path))


def split_placeholders(template: str, placeholder: re.Pattern[str] = _PLACEHOLDER) -> list[str | int]:
    """Split a template into its literal text and the column index in each placeholder."""
    return [int(part) if index % 2 else part for index, part in enumerate(placeholder.split(template)) if part]
