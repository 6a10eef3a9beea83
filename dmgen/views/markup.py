"""Markdown to HTML. Raw HTML in it stays text, so that no program can put a script in a reader's page."""

from __future__ import annotations

import inspect
import re

# A fence may name an id and classes, with which it could pass for a part of the page itself.
_CODE_BLOCK = re.compile("<pre[^>]*><code[^>]*>")


def markdown_html(text: str) -> str:
    import markdown

    converter = markdown.Markdown(extensions=["tables", "fenced_code", "sane_lists"], output_format="html")
    converter.preprocessors.deregister("html_block")
    converter.inlinePatterns.deregister("html")
    # Code that scrolls sideways must be reachable by keyboard.
    return _CODE_BLOCK.sub('<pre tabindex="0"><code>', converter.convert(inspect.cleandoc(text)))
