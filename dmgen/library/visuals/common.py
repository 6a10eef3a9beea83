"""The arguments that every visualization takes, and the checking of the others' names."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from dmgen.errors import DmError, suggest
from dmgen.language.argument import Argument
from dmgen.language.call import Call
from dmgen.language.document import Block, TextTemplate, Visual
from dmgen.library.conversions import number_format, page_date_pattern
from dmgen.library.tables import apply_publish
from dmgen.plan.nodes import Plan
from dmgen.plan.number_format import NumberFormat
from dmgen.plan.types import Type

GROUP = "Visualizations"
NamedArguments = Mapping[str, Argument]

_COMMON_ARGUMENTS = ("title", "subtitle", "id", "publish")


def check_arguments(call: Call, named: NamedArguments, known: Collection[str] = ()) -> None:
    for name, argument in named.items():
        if name not in known and name not in _COMMON_ARGUMENTS:
            hint = suggest(name, [*known, *_COMMON_ARGUMENTS], "arguments")
            raise DmError(f"`{call.name}` has no argument `{name}`.", argument.name_span, hint)


def make_visual(
    call: Call,
    named: NamedArguments,
    tables: Mapping[str, Plan] | None = None,
    options: Mapping[str, Any] | None = None,
    texts: Mapping[str, TextTemplate] | None = None,
    children: tuple[Block, ...] | None = None,
) -> Visual:
    titles = {role: named[role].in_scope(None).template() for role in ("title", "subtitle") if role in named}
    id_ = named["id"].string() if "id" in named else None
    if id_ is not None and not re.fullmatch(r"[^\x00-\x1f]{1,200}", id_):
        raise named["id"].error("An id is one line of 1 to 200 characters.")
    blocks = call.block if children is None else children
    published = {role: apply_publish(table, named.get("publish")) for role, table in (tables or {}).items()}
    written = {
        role: replace(text, values=text.values and apply_publish(text.values, named.get("publish")))
        for role, text in {**(texts or {}), **titles}.items()
    }
    return Visual(call.name, call.span, id_, published, written, options or {}, blocks)


def flag(argument: Argument | None) -> bool:
    return bool(argument and argument.constant("bool"))


def format_for(argument: Argument, type_: Type) -> NumberFormat | str | None:
    """A number format, or a date's strftime pattern."""
    argument.string()
    if type_.kind == "null":
        return None
    if type_.is_temporal:
        return page_date_pattern(argument)
    if not type_.is_number:
        raise argument.error(f"A format is for numbers and dates, but this shows {type_}.")
    return number_format(argument)
