"""Titles and Markdown: the author's writing, with values placed in it as text."""

from __future__ import annotations

import inspect
import re
from collections.abc import Mapping, Sequence
from html import escape, unescape
from typing import Any

from dmgen.graph.result import ParameterState
from dmgen.language.document import TextTemplate
from dmgen.plan.nodes import Picked, Project
from dmgen.plan.value_format import DisplayColumn, display_formatter
from dmgen.views.columns import describe_column
from dmgen.views.links import link_url, resolve_link, split_placeholders
from dmgen.views.view import RenderContext, View, ViewContext
from dmgen.views.view_data import JsonRow

# MERGED: Markdown to HTML. Raw HTML in it stays text, so that no program can put a script in a reader's page.


# A fence may name an id and classes, with which it could pass for a part of the page itself.
_CODE_BLOCK = re.compile("<pre[^>]*><code[^>]*>")


def markdown_html(text: str) -> str:
    import markdown

    converter = markdown.Markdown(extensions=["tables", "fenced_code", "sane_lists"], output_format="html")
    converter.preprocessors.deregister("html_block")
    converter.inlinePatterns.deregister("html")
    # Code that scrolls sideways must be reachable by keyboard.
    return _CODE_BLOCK.sub('<pre tabindex="0"><code>', converter.convert(inspect.cleandoc(text)))


# Stands for a value while Markdown is converted. These characters are reserved for private use.
_PLACEHOLDER = re.compile("\U000f0000(\\d+)\U000f0001")
_URL_ATTRIBUTE = re.compile(r'(?<=<a) (href)="([^"]*)"|(?<=") (src)="([^"]*)"(?=[^<>]*>)')


class TextView(View):
    script = "text"

    def __init__(self, template: TextTemplate, stage: ViewContext, *, markdown: bool = False) -> None:
        self._template = template
        self._columns = _template_columns(template)
        self._formatters = [display_formatter(column, stage.locale) for column in self._columns]
        self.datasets = [stage.dataset(template.values, template.span, self._columns)] if template.values else []
        # HTML, the positions of values, and attributes that hold a link.
        self._parts: list[Any] = [part if isinstance(part, int) else escape(part) for part in template.parts]
        if markdown:
            source = "".join(
                each.replace("\U000f0000", "\ufffd") if isinstance(each, str) else f"\U000f0000{each}\U000f0001"
                for each in template.parts
            )
            converted = stage.steps.run("text", str(template.span), source, lambda: markdown_html(source))
            self._parts = self._parts_with_links(converted, stage)

    def script_options(self) -> Mapping[str, Any]:
        return {"parts": self._parts}

    def plain_text(self, state: ParameterState) -> str:
        row = self._row(state)
        parts = self._template.parts
        return "".join(part if isinstance(part, str) else self._formatters[part](row[part]) for part in parts)

    def html(self, place: RenderContext) -> str:
        row = self._row(place.state)
        written = []
        for part in self._parts:
            if isinstance(part, str):
                written.append(part)
            elif isinstance(part, int):
                written.append(escape(self._formatters[part](row[part])))
            elif target := link_url(part["link"], row, self._columns, place.root):
                written.append(f' {part["attribute"]}="{escape(target)}"')
        return "".join(written)

    def _row(self, state: ParameterState) -> JsonRow:
        rows = self.datasets[0].rows(state) if self.datasets else ()
        return rows[0] if rows else [None] * len(self._columns)

    def _parts_with_links(self, converted: str, stage: ViewContext) -> list[Any]:
        rows = [rows[0] for feed in self.datasets for rows in feed.all_states if rows]
        parts: list[Any] = []
        done = 0
        for found in _URL_ATTRIBUTE.finditer(converted):
            target = [
                unescape(part) if isinstance(part, str) else part
                for part in _split_placeholders(found[2] or found[4] or "")
            ]
            link = resolve_link(target, self._columns, rows, stage.folder, stage.link_targets, self._template.span)
            parts += [
                *_split_placeholders(converted[done : found.start()]),
                {"attribute": found[1] or found[3], "link": link},
            ]
            done = found.end()
        return [*parts, *_split_placeholders(converted[done:])]


def _split_placeholders(text: str) -> list[str | int]:
    return split_placeholders(text, _PLACEHOLDER)


def _template_columns(template: TextTemplate) -> Sequence[DisplayColumn]:
    columns = [describe_column(field) for field in template.values.fields] if template.values else []
    values = template.values.columns if isinstance(template.values, Project) else ()
    for column, (_, value) in zip(columns, values, strict=False):
        if isinstance(value, Picked) and column["kind"] in ("text", "int"):
            # A loop's value is a name, even where it is a number.
            column["label"] = True
        elif column["kind"] == "int":
            column["number"]["groupFrom"] = 5
    return columns
