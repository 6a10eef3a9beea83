"""Example: a block beside its own source."""

from __future__ import annotations

import textwrap
from dataclasses import replace

from dmgen.errors import Span
from dmgen.language.argument import Argument
from dmgen.language.call import Call
from dmgen.language.document import TextTemplate, Visual
from dmgen.language.lexer import Lexer
from dmgen.library.registry import builtin
from dmgen.library.visuals.common import check_arguments, make_visual
from dmgen.library.visuals.layouts import GROUP

_EXAMPLE_WIDTHS = [5, 7]


@builtin("Example", GROUP, block=True, usage=" ")
def example(call: Call, **named: Argument) -> Visual:
    """Its blocks beside the lines that make them, for pages that teach.

    Example { Value(Count(games)) }
    """
    check_arguments(call, named)
    code = f"~~~~~~~~\n{_block_after(call.span)}\n~~~~~~~~"
    source = Visual("Markdown", call.span, texts={"body": TextTemplate(("\n" + code,), None, call.span)})
    cells = (source, Visual("Column", call.span, children=call.block))
    return replace(make_visual(call, named, options={"widths": _EXAMPLE_WIDTHS}, children=cells), kind="Row")


def _block_after(call: Span) -> str:
    """The text between the braces that follow. The lexer tells them from those in texts and comments."""
    opened: list[int] = []
    for token in Lexer(call.source, call.end, 0).tokens():
        if token.type == "{":
            opened.append(token.span.end)
        elif token.type == "}":
            start = opened.pop()
            if not opened:
                break
    return textwrap.dedent(call.source.text[start : token.span.start]).strip()
