"""Functions of text. Positions count characters from 0, and patterns are RE2 regular expressions."""

from __future__ import annotations

import re

from dmgen.errors import error_location
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.comparisons import make_comparable
from dmgen.plan import exprs
from dmgen.plan.nodes import Apply, Expr, Literal, Ref
from dmgen.plan.types import INT, TEXT, list_of

FUNCTIONS = FunctionGroup("Text")


def _add_text_to_text(name: str, description: str, example: str) -> None:
    @FUNCTIONS.add(name, doc=f'{description}\n\n{name}("{example}")')
    def convert(call: Call, text: Argument) -> Expr:
        return Apply(name.lower(), _texts(text), TEXT)


_add_text_to_text("Lower", "The text in lower case.", "Köln")
_add_text_to_text("Upper", "The text in upper case.", "Köln")
_add_text_to_text("Trim", "The text without spaces, tabs and line breaks around it.", "  a b ")


@FUNCTIONS.add("Length")
def length(call: Call, text: Argument) -> Expr:
    """The number of characters in a text, or of items in a list.

    Length("Köln")
    """
    return Apply("length", (text.expr("text", "list"),), INT)


@FUNCTIONS.add("Substring")
def substring(call: Call, text: Argument, start: Argument, length: Argument | None = None) -> Expr:
    """`length` characters (by default all) from `start`, which counts from 0, or from the end if it is negative.

    Substring("Transcendence", 0, 5)
    """
    count = length.expr("int") if length else exprs.integer(2**31)
    return Apply("substring", (*_texts(text), start.expr("int"), count), TEXT)


@FUNCTIONS.add("Replace")
def replace(call: Call, text: Argument, old: Argument, new: Argument) -> Expr:
    """The text with each `old` replaced by `new`. Neither is a pattern.

    Replace("a.b.c", ".", "/")
    """
    return Apply("replace", _texts(text, old, new), TEXT)


@FUNCTIONS.add("Split")
def split(call: Call, text: Argument, separator: Argument, position: Argument | None = None) -> Expr:
    """The list of the parts between the separators or, given a position, that part alone.

    Split("docs/guide/start", "/")[1]
    """
    parts = Apply("split", _texts(text, separator), list_of(TEXT))
    return Apply("item", (parts, position.expr("int")), TEXT) if position else parts


@FUNCTIONS.add("Contains")
def contains(call: Call, text: Argument, part: Argument) -> Expr:
    """Whether the text contains the part, in the same letter case, or whether a list contains the item.

    games |> Where(Contains(:epitaph, "destroyed"))
    """
    whole = text.expr("text", "list")
    if whole.type.item:
        make_comparable(part, part.expr(), text, Ref("item", whole.type.item))
        return exprs.predicate("list_has", whole, part.expr())
    return exprs.predicate("contains", whole, part.expr("text"))


@FUNCTIONS.add("StartsWith")
def starts_with(call: Call, text: Argument, start: Argument) -> Expr:
    """Whether the text starts with `start`.

    StartsWith("/docs/start", "/docs/")
    """
    return exprs.predicate("starts_with", *_texts(text, start))


@FUNCTIONS.add("EndsWith")
def ends_with(call: Call, text: Argument, end: Argument) -> Expr:
    """Whether the text ends with `end`.

    EndsWith("logo.png", ".png")
    """
    return exprs.predicate("ends_with", *_texts(text, end))


@FUNCTIONS.add("Matches")
def matches(call: Call, text: Argument, pattern: Argument) -> Expr:
    r"""Whether the pattern matches anywhere in the text. Anchor it with `^` and `$`; `(?i)` ignores letter case.

    Matches("ship-0731", r"^ship-\d{4}$")
    """
    return exprs.predicate("matches", *_texts(text), _checked_pattern(call, pattern, pattern.expr("text")))


@FUNCTIONS.add("Extract")
def extract(call: Call, text: Argument, pattern: Argument, group: Argument | None = None) -> Expr:
    r"""The first match of the pattern, or its first group if it has one, or the group of this number; null if none.

    Extract("ship-0731", r"-(\d+)")
    """
    source = pattern.string()
    checked = _checked_pattern(call, pattern, exprs.text(source))
    unescaped = re.sub(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]", "", source)
    groups = len(re.findall(r"\((?!\?)|\(\?P?<", unescaped))
    number = group.count() if group else min(groups, 1)
    if group and number > min(groups, 9):
        raise group.error(f"The pattern has no group {number} to extract.")
    return Apply("extract", (*_texts(text), checked), TEXT, number)


def _texts(*arguments: Argument) -> tuple[Expr, ...]:
    return tuple(argument.expr("text") for argument in arguments)


def _checked_pattern(call: Call, argument: Argument, pattern: Expr) -> Expr:
    """Have the engine check a literal pattern at once, so that an error points at the argument."""
    if isinstance(pattern, Literal):
        with error_location(argument.span):
            call.constant(exprs.predicate("matches", exprs.text(""), pattern), argument.span)
    return pattern
