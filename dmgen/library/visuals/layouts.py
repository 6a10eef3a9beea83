"""Layouts, Markdown blocks and the console."""

from __future__ import annotations

import textwrap
from dataclasses import replace

from dmgen.errors import Span
from dmgen.language.document import TextTemplate, Visual
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.syntax.lexer import Lexer
from dmgen.library.visuals.options import check_arguments, flag, input_parameter, make_visual, merge_arguments

FUNCTIONS = FunctionGroup("Layout")
_TONES = ("info", "success", "warning", "danger")


@FUNCTIONS.add("Row", block=True, usage="widths =")
def row(call: Call, *, widths: Argument | None = None, **named: Argument) -> Visual:
    """Its blocks side by side, in equal widths or in the proportions of `widths`. On a narrow screen they wrap.

    Row(widths = [2, 1]) { Line(games, x = Month(:played), y = Count()) }
    """
    check_arguments(call, named, ("widths",))
    shares = [float(item.constant("number") or 0) for item in widths.items()] if widths else []
    if widths and not (0 < len(shares) <= 12 and all(0.01 <= share <= 10_000 for share in shares)):
        raise widths.error("`widths` lists up to 12 numbers above zero.", "write `widths = [2, 1]`")
    return make_visual(call, named, options={"widths": shares})


def _add_container(name: str, doc: str, *, needs_title: bool = False) -> None:
    @FUNCTIONS.add(name, block=True, usage="title" if needs_title else "title =", doc=doc)
    def container(call: Call, title: Argument | None = None, **named: Argument) -> Visual:
        check_arguments(call, named)
        if needs_title and title is None:
            raise call.error(f"`{name}` needs a title.", f'write `{name}("Name") {{ ... }}`')
        return make_visual(call, merge_arguments(named, title=title))


_add_container("Column", "Its blocks one under another, as one cell of a `Row`.\n\nColumn { Value(Count(games)) }")
_add_container("Card", 'Its blocks together in one frame.\n\nCard("Games") { Value(Count(games)) }')
_add_container("Tabs", 'Shows one of its `Tab`s at a time.\n\nTabs { Tab("Genomes") { Distinct(games:genome) } }')
_add_container("Tab", 'One panel of `Tabs`.\n\nTabs { Tab("Ships") { Distinct(games:ship) } }', needs_title=True)
_add_container(
    "SidePanel",
    """Its blocks in a narrow panel that stays in view beside the other blocks of its page, tab or card.

    In a program with pages, one outside them is on every page. On a narrow screen and in print it is above the rest.

    SidePanel("Filters") { input ship = Dropdown(games:ship) }
    """,
)


@FUNCTIONS.add("Inputs", usage="inputs...")
def inputs(call: Call, *controls: Argument) -> Visual:
    """The controls of these inputs, which then stand here and not where they are declared.

    With no arguments, it gathers the inputs that are declared outside any layout or `if`, and not placed elsewhere.

    input ship = Dropdown(games:ship)
    Card("Games") { Inputs(ship) }
    """
    return Visual(call.name, call.span, options={"inputs": tuple(map(input_parameter, controls))})


@FUNCTIONS.add("Details", block=True, usage="title, open =")
def details(call: Call, title: Argument, *, open_: Argument | None = None, **named: Argument) -> Visual:
    """Its blocks behind a heading that viewers can expand.

    Details("The first games") { games |> Take(5) }
    """
    check_arguments(call, named, ("open",))
    return make_visual(call, merge_arguments(named, title=title), options={"open": flag(open_)})


@FUNCTIONS.add("Note", usage="text, tone =")
def note(call: Call, text: Argument, *, tone: Argument | None = None, **named: Argument) -> Visual:
    """Markdown that stands out. `tone` is "info", "success", "warning" or "danger".

    Note("Scores before 2016 are **estimates**.", tone = "warning")
    """
    check_arguments(call, named, ("tone",))
    return make_visual(call, named, options={"tone": tone and tone.choice(_TONES)}, texts={"body": text.template()})


@FUNCTIONS.add("Markdown", usage="text")
def markdown(call: Call, text: Argument, **named: Argument) -> Visual:
    """Markdown text. A bare text in a page is the same, but cannot take a `title` or an `id`.

    Markdown("Pilots played **{Count(games)}** games.", id = "summary")
    """
    check_arguments(call, named)
    return make_visual(call, named, texts={"body": text.template()})


@FUNCTIONS.add("Console", usage=" ")
def console(call: Call, **named: Argument) -> Visual:
    """What the program printed, in a scrolling pane above a text input.

    Console()
    """
    check_arguments(call, named)
    return make_visual(call, named)


@FUNCTIONS.add("Example", block=True, usage=" ")
def example(call: Call, **named: Argument) -> Visual:
    """Its blocks beside their source code, for tutorials.

    Example { Value(Count(games)) }
    """
    check_arguments(call, named)
    code = f"~~~~~~~~\n{_block_after(call.span)}\n~~~~~~~~"
    source = Visual("Markdown", call.span, texts={"body": TextTemplate(("\n" + code,), None, call.span)})
    cells = (source, Visual("Column", call.span, children=call.block))
    return replace(make_visual(call, named, options={"widths": [5, 7]}, children=cells), kind="Row")


def _block_after(call: Span) -> str:
    """Return the source of the block after a call. The lexer skips the braces in text literals and comments."""
    opened: list[int] = []
    for token in Lexer(call.source, call.end, 0).tokens():
        if token.type == "{":
            opened.append(token.span.end)
        elif token.type == "}":
            start = opened.pop()
            if not opened:
                break
    return textwrap.dedent(call.source.text[start : token.span.start]).strip()
