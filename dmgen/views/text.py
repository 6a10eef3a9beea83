"""The text view: a title or Markdown, with escaped values interpolated into it."""

from __future__ import annotations

import inspect
import re
from collections.abc import Mapping, Sequence
from html import escape, unescape
from typing import Any

from dmgen.graph.result import ParameterState
from dmgen.language.document import TextTemplate
from dmgen.plan.nodes import Picked, Projection
from dmgen.plan.value_format import DisplayColumn, display_formatter
from dmgen.views.columns import describe_column
from dmgen.views.links import link_url, resolve_link, split_placeholders
from dmgen.views.view import RenderContext, View, ViewContext
from dmgen.views.view_data import JsonRow

# A code fence may set an id and classes, with which it could pose as a part of the page itself.
_CODE_BLOCK = re.compile("<pre[^>]*><code[^>]*>")
# Stands for a value while Markdown is converted. These are private-use characters.
_PLACEHOLDER = re.compile("\U000f0000(\\d+)\U000f0001")
_URL_ATTRIBUTE = re.compile(r'(?<=<a) (href)="([^"]*)"|(?<=") (src)="([^"]*)"(?=[^<>]*>)')


class TextView(View):
    """A text with interpolated values, which the page script updates when an input changes."""

    script = "text"

    def __init__(self, template: TextTemplate, context: ViewContext, *, markdown: bool = False) -> None:
        self._template = template
        self._columns = _template_columns(template)
        self._formatters = [display_formatter(column, context.locale) for column in self._columns]
        self.datasets = [context.dataset(template.values, template.span, self._columns)] if template.values else []
        # Each part is HTML, the index of a value's column, or an attribute that holds a link.
        self._parts: list[Any] = [part if isinstance(part, int) else escape(part) for part in template.parts]
        if markdown:
            source = "".join(
                each.replace("\U000f0000", "\ufffd") if isinstance(each, str) else f"\U000f0000{each}\U000f0001"
                for each in template.parts
            )
            converted = context.steps.run("text", str(template.span), source, lambda: markdown_html(source))
            self._parts = self._parts_with_links(converted, context)

    def script_options(self) -> Mapping[str, Any]:
        return {"parts": self._parts}

    def plain_text(self, state: ParameterState) -> str:
        row = self._row(state)
        parts = self._template.parts
        return "".join(part if isinstance(part, str) else self._formatters[part](row[part]) for part in parts)

    def html(self, context: RenderContext) -> str:
        row = self._row(context.state)
        pieces = []
        for part in self._parts:
            if isinstance(part, str):
                pieces.append(part)
            elif isinstance(part, int):
                pieces.append(escape(self._formatters[part](row[part])))
            elif url := link_url(part["link"], row, self._columns, context.root):
                pieces.append(f' {part["attribute"]}="{escape(url)}"')
        return "".join(pieces)

    def _row(self, state: ParameterState) -> JsonRow:
        rows = self.datasets[0].rows(state) if self.datasets else ()
        return rows[0] if rows else [None] * len(self._columns)

    def _parts_with_links(self, html: str, context: ViewContext) -> list[Any]:
        """Split HTML into parts, and resolve the link in each `href` and `src` attribute."""
        rows = [rows[0] for dataset in self.datasets for rows in dataset.all_states if rows]
        parts: list[Any] = []
        position = 0
        for match in _URL_ATTRIBUTE.finditer(html):
            url = _split_placeholders(match[2] or match[4] or "")
            url = [unescape(part) if isinstance(part, str) else part for part in url]
            link = resolve_link(url, self._columns, rows, context.folder, context.link_targets, self._template.span)
            parts += _split_placeholders(html[position : match.start()])
            parts.append({"attribute": match[1] or match[3], "link": link})
            position = match.end()
        return [*parts, *_split_placeholders(html[position:])]


def markdown_html(text: str) -> str:
    """Convert Markdown to HTML. Raw HTML stays text, so that no program can put a script in a viewer's page."""
    import markdown  # noqa: PLC0415 - only uncached Markdown needs it

    converter = markdown.Markdown(extensions=["tables", "fenced_code", "sane_lists"], output_format="html")
    converter.preprocessors.deregister("html_block")
    converter.inlinePatterns.deregister("html")
    # Code that scrolls sideways must be reachable by keyboard.
    return _CODE_BLOCK.sub('<pre tabindex="0"><code>', converter.convert(inspect.cleandoc(text)))


def _split_placeholders(text: str) -> list[str | int]:
    return split_placeholders(text, _PLACEHOLDER)


def _template_columns(template: TextTemplate) -> Sequence[DisplayColumn]:
    columns = [describe_column(field) for field in template.values.fields] if template.values else []
    values = template.values.columns if isinstance(template.values, Projection) else ()
    for column, (_, value) in zip(columns, values, strict=False):
        if isinstance(value, Picked) and column["kind"] in ("text", "int"):
            # A loop variable is a label, even if it is a number.
            column["label"] = True
        elif column["kind"] == "int":
            # In prose, four digits may be a year.
            column["number"]["groupFrom"] = 5
    return columns
