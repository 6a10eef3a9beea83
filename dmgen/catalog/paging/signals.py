"""Detects what a response says about further pages, in its headers and in the JSON around its records."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

# The response headers that describe paging, in lower case.
PAGING_HEADERS = ("link", "x-wp-totalpages", "x-total-pages", "x-total-count", "x-next-page")

_LINK = re.compile(r'<([^<>]*)>((?:[^<"]|"[^"]*")*)')
_RELATIONS = re.compile(r'(?i);\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))')
_URL = re.compile(r"(?i)https?://|[/?]")

# These match a field's name in lower case and without punctuation, so `has_more` and `hasMore` are one name.
_CONTAINER = re.compile(r"meta(data)?|responsemetadata|links|pag(es?|ing|ination)|(page)?info|cursors?|next(page)?")
_NEXT_LINK = re.compile(r"(odata)?next(page|records)?(link|url|uri|href)")
_NEXT = re.compile(r"next(page)?(token|cursor|offset|marker|key)?|continuation(token)?")
_INSIDE_NEXT = re.compile(r"href|link|url|uri|after|offset|cursor|token")
_HAS_MORE = re.compile(r"has(more|next)(page|pages|results|items)?|more(results)?|istruncated|exceededtransferlimit")
_PAGES = re.compile(r"totalpages|pagecount|n(b|um)pages|lastpage|pages")
_PAGE = re.compile(r"(current)?page(number)?")
_TOTAL = re.compile(r"total(count|results|items|records|entries|elements|size)")
# `total` and `count` may as well be data, so they are trusted only beside a field that gives the page's place or size.
_WINDOW = re.compile(r"(current|per)?page(size)?|offset|limit|skip|start(at)?|maxresults|next|previous")
_ERROR = re.compile(r"errors?")
_PAGING_FIELDS = (_NEXT_LINK, _NEXT, _HAS_MORE, _PAGES, _TOTAL, _WINDOW, _ERROR)


class PagingSignals(NamedTuple):
    """What one page says about the rest of its listing. None means that it does not say."""

    # The next page according to the Link header.
    header_link: str | None = None
    # The next page according to the JSON, and the path of the field that holds it or a token for it.
    body_link: str | None = None
    next_field: str | None = None
    # Whether it says outright that more records follow, and the field or header that says so.
    has_more: bool | None = None
    evidence: str = ""
    # Whether it looks like the last page: its next link is null, or its number is that of all the pages.
    looks_last: bool = False
    # The number of records in the whole listing.
    total: int | None = None
    # Whether the server says that it left records out, as GitHub's search does when it times out.
    is_partial: bool = False

    @property
    def links_to_next(self) -> bool:
        return bool(self.header_link or self.next_field)


def read_signals(
    headers: Mapping[str, str], document: object, path: Sequence[str], count: int, position: int
) -> PagingSignals:
    """Collect the signals of the page at `position`, counted from 1, whose `count` records are at `path`."""
    links = _parse_link_header(headers.get("link", ""))
    found: dict[str, Any] = {"header_link": links.get("next"), "looks_last": "prev" in links}
    if "next" in links and "last" in links:
        found |= {"has_more": True, "evidence": "the `Link` header"}
    if headers.get("x-next-page"):
        found |= {"has_more": True, "evidence": "the `X-Next-Page` header"}
    if (total := _whole_number(headers.get("x-total-count"))) is not None:
        found["total"] = total
    if (pages := _whole_number(headers.get("x-wp-totalpages") or headers.get("x-total-pages"))) is not None:
        # The first URL may be that of a later page, and then `position` is wrong, so the links come first.
        has_more = "next" in links if links.keys() & {"next", "prev"} else position < pages
        evidence = f"a header that counts {pages:,} pages"
        found |= {"has_more": True, "evidence": evidence} if has_more else {"looks_last": True}
    fields = list(_envelope(document, path))
    return PagingSignals(**found | _next_in(fields) | _counts_in(fields, count, position) | _flags_in(fields))


def reported_error(document: object, path: Sequence[str] = ()) -> str | None:
    """Return the error that a JSON response reports beside its records, or in their place."""
    for key, value in document.items() if isinstance(document, dict) else ():
        if is_error_field(key) and key not in path[:1] and value and isinstance(value, str | dict | list):
            return str(value.get("message", value) if isinstance(value, dict) else value)
    return None


def is_error_field(name: str) -> bool:
    return bool(_ERROR.fullmatch(_normalize_key(name)))


def mentions_paging(text: str) -> bool:
    """Return whether a piece of JSON has any field that `read_signals` or `reported_error` might act on."""
    names = {_normalize_key(key) for key in set(re.findall(r'"([^"]{1,40})"\s*:', text))}
    return "rel" in names or any(pattern.fullmatch(name) for name in names for pattern in _PAGING_FIELDS)


class _Field(NamedTuple):
    path: str
    name: str
    value: Any


def _envelope(parent: object, path: Sequence[str], prefix: str = "", depth: int = 0) -> Iterator[_Field]:
    """Yield the fields on the way to the records, and those in objects such as `meta` or `links`."""
    for key, value in parent.items() if isinstance(parent, dict) and depth < 8 else ():
        name = _normalize_key(key)
        if key in path[:1]:
            yield from _envelope(value, path[1:], f"{prefix}{key}.", depth + 1)
        elif isinstance(value, dict) and _NEXT.fullmatch(name):
            inner = (each for each in value if _INSIDE_NEXT.fullmatch(_normalize_key(each)))
            yield from (_Field(f"{prefix}{key}.{each}", name, value[each]) for each in inner)
        elif isinstance(value, dict) and _CONTAINER.fullmatch(name):
            yield from _envelope(value, (), f"{prefix}{key}.", depth + 1)
        elif isinstance(value, list) and name in ("link", "links"):
            for index, link in enumerate(value):
                if isinstance(link, dict) and link.get("rel", link.get("relation")) == "next":
                    target = "href" if "href" in link else "url"
                    yield _Field(f"{prefix}{key}[{index}].{target}", "nextlink", link.get(target))
        else:
            yield _Field(prefix + key, name, value)


def _next_in(fields: list[_Field]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for path, name, value in fields:
        # Airtable calls its token `offset`.
        is_token = name == "offset" and isinstance(value, str) and not value.isdigit()
        if not (is_token or _NEXT.fullmatch(name) or _NEXT_LINK.fullmatch(name)):
            continue
        if value in (None, "", 0, -1):
            found["looks_last"] = True
        elif isinstance(value, str) and (_NEXT_LINK.fullmatch(name) or _URL.match(value)):
            return {"body_link": value, "next_field": path}
        elif isinstance(value, str | int):
            found["next_field"] = path
    return found


def _counts_in(fields: list[_Field], count: int, position: int) -> dict[str, Any]:
    found: dict[str, Any] = {}
    numbers = [(path, name, number) for path, name, value in fields if (number := _whole_number(value)) is not None]
    position = max([position, *(number for _, name, number in numbers if _PAGE.fullmatch(name))])
    has_window = any(_WINDOW.fullmatch(field.name) for field in fields)
    for path, name, number in numbers:
        if _PAGES.fullmatch(name) and (has_window or name != "pages"):
            found |= {"has_more": True, "evidence": f"`{path}`"} if position < number else {"looks_last": True}
        # Many servers mean the size of this page by `count`.
        elif _TOTAL.fullmatch(name) or (has_window and (name == "total" or (name == "count" and number > count))):
            found["total"] = number
    return found


def _flags_in(fields: list[_Field]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for path, name, value in fields:
        if isinstance(value, bool) and _HAS_MORE.fullmatch(name):
            found |= {"has_more": value, "evidence": f"`{path}`"}
        elif value is True and name == "incompleteresults":
            found["is_partial"] = True
    return found


def _parse_link_header(header: str) -> dict[str, str]:
    """Parse a Link header into a URL for each relation."""
    links: dict[str, str] = {}
    for url, parameters in _LINK.findall(header):
        if found := _RELATIONS.search(parameters):
            for relation in (found[1] or found[2] or "").lower().split():
                links.setdefault(relation, url)
    return links


def _normalize_key(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _whole_number(value: object) -> int | None:
    return int(str(value)) if isinstance(value, int | str) and re.fullmatch(r"[0-9]{1,18}", str(value)) else None
