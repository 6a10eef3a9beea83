"""The ids of a page's headings and footnotes, and the links that lead to them. anchors.js follows those links."""

from __future__ import annotations

import re
import unicodedata
from html import unescape
from urllib.parse import quote, unquote

from dmgen.errors import DmError, Span, suggest

# An id also names a global variable, so a heading may have neither an id of the page's own elements nor a name that
# its scripts or Vega look for.
_RESERVED_ID = re.compile(
    r"content|sidebar|(?:dmgen|input)(?:-.*)?|tab(?:-\d+)?(?:-.*name)?|clip\d+|gradient_\d+"
    r"|vega|define|exports|global|module|process|require"
)
_ANCHOR_LINK = re.compile(r'(?<=<a data-anchor href="#)[^"]*')
_TAG = re.compile("<[^<>]*>")
_TARGET_ATTRIBUTE = re.compile(r"""\s(?:id|data-viz)=["']?([^"'>]*)""")


def heading_id(text: str) -> str:
    """Return the id for a heading: its letters and digits in lower case, with "-" for each run of spaces."""
    kept = (each for each in text.lower() if each in "-_" or each.isspace() or unicodedata.category(each)[0] in "LMN")
    name = "-".join("".join(kept).split()) or "section"
    return f"section-{name}" if _RESERVED_ID.fullmatch(name) else name


def fragment_url(id_: str) -> str:
    return "#" + quote(id_, safe=":")


class PageAnchors:
    """The anchors of one page, which its texts add while it is rendered."""

    def __init__(self) -> None:
        self._ids: set[str] = set()
        self._last_numbers: dict[str, int] = {}
        # The place in the program of each link to an anchor outside its own text, by what follows its "#".
        self._links: dict[str, Span] = {}

    def add(self, name: str) -> str:
        """Return a new id. It is the name or, once that is taken, the name and a number."""
        id_ = name
        while id_ in self._ids:
            self._last_numbers[name] = self._last_numbers.get(name, 1) + 1
            id_ = f"{name}-{self._last_numbers[name]}"
        self._ids.add(id_)
        return id_

    def link(self, fragment: str, span: Span) -> str:
        """Return the URL of a link whose target may not be rendered yet. `resolve` completes it."""
        self._links.setdefault(fragment, span)
        return fragment_url(fragment)

    def resolve(self, html: str) -> str:
        """Point each link in the page's content that names a heading at that heading's id."""
        if not self._links:
            return html
        return _ANCHOR_LINK.sub(lambda match: fragment_url(self._target(unquote(match[0])))[1:], html)

    def require_targets(self, page: bytes) -> None:
        """Raise if a link leads nowhere in the finished page, where a view or a template may also be its target."""
        # Browsers take both of these for the top of the page.
        others = [each for each in self._links if self._target(each) not in self._ids and each not in ("", "top")]
        tags = _TAG.findall(page.decode()) if others else []
        targets = {unescape(name) for tag in tags for name in _TARGET_ATTRIBUTE.findall(tag)}
        for fragment in (each for each in others if each not in targets):
            known = (f"#{each}" for each in sorted(targets))
            hint = suggest(f"#{fragment}", known) or "a heading such as `## Next steps` has the anchor `#next-steps`"
            message = f"This link leads to `#{fragment[:200]}`, and the page has no such heading or view."
            raise DmError(message, self._links[fragment], hint)

    def _target(self, fragment: str) -> str:
        return (
            heading_id(fragment)
            if fragment and fragment not in self._ids and heading_id(fragment) in self._ids
            else fragment
        )
