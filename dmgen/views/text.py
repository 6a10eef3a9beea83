"""The text view: a title or Markdown, with escaped values interpolated into it."""

from __future__ import annotations

import inspect
import re
from collections.abc import Mapping, Sequence
from html import escape, unescape
from typing import Any, NamedTuple
from urllib.parse import unquote

from dmgen.errors import DmError
from dmgen.graph.result import ParameterState
from dmgen.language.document import TextTemplate
from dmgen.language.evaluation.interpolation import OPTIONAL_PART
from dmgen.plan.nodes import Apply, Picked, Projection
from dmgen.plan.value_format import DisplayColumn, display_formatter
from dmgen.views.anchors import PageAnchors, fragment_url, heading_id
from dmgen.views.columns import describe_column
from dmgen.views.links import LinkParts, link_url, resolve_link, split_placeholders
from dmgen.views.view import RenderContext, View, ViewContext
from dmgen.views.view_data import JsonRow

# A code fence may set an id and classes, with which it could pose as a part of the page itself.
_CODE_BLOCK = re.compile("<pre[^>]*><code[^>]*>")
# Stands for a value while Markdown is converted. These are private-use characters.
_PLACEHOLDER = re.compile("\U000f0000(\\d+)\U000f0001")
_FOOTNOTE_LINK = re.compile(r'<a class="footnote-(?:back)?ref" (href="[^"]*")[^>]*>')
# An attribute that is worked out for each page. For a heading, it is the place where its id will be.
_ATTRIBUTE = re.compile(
    r'(?<=<a) href="(?P<href>[^"]*)"'
    r'|(?<=") src="(?P<src>[^"]*)"(?=[^<>]*>)'
    r'|(?:(?<=<sup)|(?<=<li)) id="(?P<footnote>[^"]*)"'
    r"|(?<=<h[1-6])(?=>(?P<heading>.*?)</h[1-6]>)",
    re.DOTALL,
)
_TAG = re.compile("<[^>]*>")


class _Anchor(NamedTuple):
    """A "heading" or a "footnote", which gets an id, or a "link" to an id on the page."""

    kind: str
    name: LinkParts


class TextView(View):
    """A text with interpolated values, which the page script updates when an input changes."""

    script = "text"

    def __init__(self, template: TextTemplate, context: ViewContext, *, markdown: bool = False) -> None:
        self._template = template
        self._columns = _template_columns(template)
        self._formatters = [display_formatter(column, context.locale) for column in self._columns]
        self.datasets = [context.dataset(template.values, template.span, self._columns)] if template.values else []
        self._anchors: list[_Anchor] = []
        # An id leaves out the values that an input changes, so that links to it hold in every state.
        self._varying = _input_dependent_columns(template)
        # Each part is HTML, the index of a value's column, or an attribute that holds a link or an anchor.
        self._parts: list[Any] = [part if isinstance(part, int) else escape(part) for part in template.parts]
        if markdown:
            source = "".join(
                each.replace("\U000f0000", "\ufffd") if isinstance(each, str) else f"\U000f0000{each}\U000f0001"
                for each in template.parts
            )
            converted = context.steps.run("text", str(template.span), source, lambda: markdown_html(source))
            self._parts = self._markdown_parts(converted, context)

    def script_options(self) -> Mapping[str, Any]:
        return {"parts": self._parts}

    def plain_text(self, state: ParameterState) -> str:
        row = self._row(state)
        parts = self._template.parts
        return "".join(part if isinstance(part, str) else self._formatters[part](row[part]) for part in parts)

    def html(self, context: RenderContext) -> str:
        row = self._row(context.state)
        anchors = self._anchor_values(row, context.anchors) if self._anchors else []
        pieces = []
        for part in self._parts:
            if isinstance(part, str):
                pieces.append(part)
            elif isinstance(part, int):
                pieces.append(escape(self._formatters[part](row[part])))
            elif "anchor" in part:
                pieces.append(f' data-anchor {part["attribute"]}="{escape(anchors[part["anchor"]])}"')
            elif url := link_url(part["link"], row, self._columns, context.root):
                pieces.append(f' {part["attribute"]}="{escape(url)}"')
        return "".join(pieces)

    def _row(self, state: ParameterState) -> JsonRow:
        rows = self.datasets[0].rows(state) if self.datasets else ()
        return rows[0] if rows else [None] * len(self._columns)

    def _anchor_values(self, row: JsonRow, page: PageAnchors) -> list[str]:
        """Return the value of each anchor's attribute. A link leads to an id of its own text if there is one."""

        def value(index: int) -> str:
            is_fixed = index not in self._varying and row[index] is not None
            return self._formatters[index](row[index]) if is_fixed else ""

        names = ["".join(each if isinstance(each, str) else value(each) for each in it.name) for it in self._anchors]
        values, own_ids = [""] * len(names), dict[str, str]()
        for index, (anchor, name) in enumerate(zip(self._anchors, names, strict=True)):
            if anchor.kind != "link":
                name = heading_id(name) if anchor.kind == "heading" else name
                values[index] = page.add(name)
                own_ids.setdefault(name, values[index])
        for index, (anchor, name) in enumerate(zip(self._anchors, names, strict=True)):
            if anchor.kind == "link":
                own = own_ids.get(name) or (name and own_ids.get(heading_id(name)))
                if not own and name.startswith("fnref:"):
                    message = (
                        f"This text defines the footnote `[^{name.removeprefix('fnref:')}]`, but does not cite it."
                    )
                    raise DmError(message, self._template.span, "define a footnote in the text that cites it")
                has_null = any(isinstance(each, int) and row[each] is None for each in anchor.name)
                values[index] = fragment_url(own or name) if own or has_null else page.link(name, self._template.span)
        return values

    def _markdown_parts(self, html: str, context: ViewContext) -> list[Any]:
        """Split HTML into parts, with one for each link, image, heading and footnote."""
        rows = [rows[0] for dataset in self.datasets for rows in dataset.all_states if rows]
        parts: list[Any] = []
        position = 0
        for match in _ATTRIBUTE.finditer(html):
            parts += _split_placeholders(html[position : match.start()])
            position = match.end()
            source = _TAG.sub("", match[match.lastgroup or 0])
            value = [unescape(part) if isinstance(part, str) else part for part in _split_placeholders(source)]
            if match.lastgroup in ("heading", "footnote"):
                parts.append(self._add_anchor(match.lastgroup, value))
            elif match.lastgroup == "href" and source.startswith("#") and self._varying.isdisjoint(value):
                value[0] = str(value[0])[1:]
                parts.append(self._add_anchor("link", [unquote(it) if isinstance(it, str) else it for it in value]))
                if source.startswith("#fnref"):
                    parts.append(f' aria-label="{escape(context.translate("Back to the text"))}"')
            else:
                span = self._template.span
                link = resolve_link(value, self._columns, rows, context.folder, context.link_targets, span)
                parts.append({"attribute": match.lastgroup, "link": link})
        return [*parts, *_split_placeholders(html[position:])]

    def _add_anchor(self, kind: str, name: LinkParts) -> dict[str, Any]:
        self._anchors.append(_Anchor(kind, name))
        return {"attribute": "href" if kind == "link" else "id", "anchor": len(self._anchors) - 1}


def markdown_html(text: str) -> str:
    """Convert Markdown to HTML. Raw HTML stays text, so that no program can put a script in a viewer's page."""
    try:
        html = _convert(text, numbers_by_definition=False)
    except AttributeError:
        # The library fails to renumber footnotes if one is empty.
        html = _convert(text, numbers_by_definition=True)
    # Code that scrolls sideways must be reachable by keyboard.
    return _CODE_BLOCK.sub('<pre tabindex="0"><code>', _FOOTNOTE_LINK.sub(r"<a \1>", html))


def _convert(text: str, *, numbers_by_definition: bool) -> str:
    import markdown  # noqa: PLC0415 - only uncached Markdown needs it

    converter = markdown.Markdown(
        extensions=["tables", "fenced_code", "sane_lists", "footnotes"],
        extension_configs={"footnotes": {"USE_DEFINITION_ORDER": numbers_by_definition, "BACKLINK_TEXT": "↑"}},
        output_format="html",
    )
    converter.preprocessors.deregister("html_block")
    converter.inlinePatterns.deregister("html")
    return converter.convert(inspect.cleandoc(text))


def _split_placeholders(text: str) -> list[str | int]:
    return split_placeholders(text, _PLACEHOLDER)


def _input_dependent_columns(template: TextTemplate) -> set[int]:
    plan = template.values
    if plan is None:
        return set()
    values = [value for _, value in plan.columns] if isinstance(plan, Projection) else [plan] * len(plan.fields)
    return {index for index, value in enumerate(values) if any(each.is_input for each in value.parameters)}


def _template_columns(template: TextTemplate) -> Sequence[DisplayColumn]:
    columns = [describe_column(field) for field in template.values.fields] if template.values else []
    values = template.values.columns if isinstance(template.values, Projection) else ()
    for column, (_, value) in zip(columns, values, strict=False):
        if isinstance(value, Apply) and value.detail == OPTIONAL_PART:
            column["missing"] = ""
        if isinstance(value, Picked) and column["kind"] in ("text", "int"):
            # A loop variable is a label, even if it is a number.
            column["label"] = True
        elif column["kind"] == "int":
            # In prose, four digits may be a year.
            column["number"]["groupFrom"] = 5
    return columns
