"""Texts with values in them."""

from __future__ import annotations

from collections.abc import Iterable

from dmgen.errors import Span
from dmgen.language.document import TextTemplate
from dmgen.plan import exprs
from dmgen.plan.nodes import Apply, Expr, Literal
from dmgen.plan.steps import one_row
from dmgen.plan.types import TEXT


def interpolate(parts: Iterable[str | Expr]) -> Expr:
    pieces = (exprs.text(part) if isinstance(part, str) else Apply("to_text", (part,), TEXT) for part in parts)
    return Apply("interpolate", tuple(pieces), TEXT)


def split_text(text: Expr) -> list[str | Expr]:
    """Split a text into what the author wrote and the values placed in it, which must stay text."""
    if isinstance(text, Literal) and isinstance(text.value, str):
        return [text.value]
    if isinstance(text, Apply) and text.op in ("interpolate", "concatenate"):
        return [part for piece in text.args for part in split_text(piece)]
    return [text.args[0] if isinstance(text, Apply) and text.op == "to_text" else text]


def text_template(text: Expr, span: Span) -> TextTemplate:
    parts = split_text(text)
    values = list(dict.fromkeys(part for part in parts if isinstance(part, Expr)))
    row = one_row({f"value{position}": value for position, value in enumerate(values)}) if values else None
    return TextTemplate(tuple(part if isinstance(part, str) else values.index(part) for part in parts), row, span)
