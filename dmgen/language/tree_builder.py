"""Builds the syntax tree: a method for each rule of the grammar, given the rule's tokens and subtrees."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from dmgen.errors import DmError, Span, located
from dmgen.language import syntax
from dmgen.language.lexer import Token
from dmgen.language.literals import read_literal

Parts = list[Any]


def _span(parts: Parts) -> Span:
    present = [part for part in parts if part is not None]
    span: Span = present[0].span.through(present[-1].span)
    return span


def _without_tokens(parts: Parts) -> Parts:
    return [part for part in parts if not isinstance(part, Token)]


def _name(token: Token) -> syntax.Name:
    return syntax.Name(token.span, token.value)


class TreeBuilder:
    def start(self, parts: Parts) -> Parts:
        return _without_tokens(parts)

    block = parameters = start

    def header(self, parts: Parts) -> syntax.Header:
        return syntax.Header(_span(parts), parts[1], parts[-1])

    def import_(self, parts: Parts) -> syntax.Import:
        return syntax.Import(_span(parts), parts[1])

    def definition(self, parts: Parts) -> syntax.Definition:
        name, _, value = parts
        if isinstance(name, syntax.Name):
            return syntax.Definition(_span(parts), name, value)
        is_call = isinstance(name, syntax.Call)
        hint = "a function's definition starts with `function`" if is_call else "write `==` to compare"
        raise DmError("Only a name can be defined with `=`.", name.span, hint)

    def function(self, parts: Parts) -> syntax.Function:
        return syntax.Function(_span(parts[:2]), _name(parts[1]), tuple(parts[2]), parts[-1])

    visual_function = function

    def parameter(self, parts: Parts) -> tuple[syntax.Name, syntax.Expression | None]:
        return _name(parts[0]), parts[-1]

    def print(self, parts: Parts) -> syntax.Print:
        return syntax.Print(_span(parts), parts[1])

    def input(self, parts: Parts) -> syntax.Input:
        return syntax.Input(_span(parts), _name(parts[1]), parts[3])

    def check(self, parts: Parts) -> syntax.Check:
        return syntax.Check(_span(parts), parts[1], parts[-1])

    def show(self, parts: Parts) -> syntax.Show:
        return syntax.Show(parts[0].span, parts[0], None)

    def layout(self, parts: Parts) -> syntax.Show:
        return syntax.Show(parts[0].span, parts[0], parts[1])

    def broken(self, parts: Parts) -> Any:
        return parts[0]

    def page(self, parts: Parts) -> syntax.Page:
        _, title, _, path, loop, name, _, values, body = parts
        each = loop and syntax.For(_span([loop, values]), _name(name), values, body)
        return syntax.Page(_span(parts[:-1]), title, path, each, body)

    def trigger(self, parts: Parts) -> syntax.Trigger:
        name, subject, *key, body = _without_tokens(parts)
        return syntax.Trigger(_span(parts[:2]), name, parts[2].value, subject, key[0] if key else None, body)

    def if_(self, parts: Parts) -> syntax.If:
        otherwise = [parts[-1]] if isinstance(parts[-1], syntax.If) else parts[-1] or []
        return syntax.If(_span(parts[:2]), parts[1], parts[2], otherwise)

    def for_(self, parts: Parts) -> syntax.For:
        return syntax.For(_span(parts[:4]), _name(parts[1]), parts[3], parts[4])

    def unary(self, parts: Parts) -> syntax.Operation:
        return syntax.Operation(_span(parts), parts[0].value, (parts[1],))

    def binary(self, parts: Parts) -> syntax.Operation:
        return syntax.Operation(_span(parts), parts[1].value, (parts[0], parts[-1]))

    def not_in(self, parts: Parts) -> syntax.Operation:
        span = _span(parts)
        return syntax.Operation(span, "not", (syntax.Operation(span, "in", (parts[0], parts[-1])),))

    def column_of(self, parts: Parts) -> syntax.ColumnName:
        return syntax.ColumnName(_span(parts), parts[0], parts[2])

    def column(self, parts: Parts) -> syntax.ColumnName:
        return syntax.ColumnName(_span(parts), None, parts[1])

    def word(self, parts: Parts) -> syntax.Text:
        return syntax.Text(parts[0].span, (parts[0].value,))

    def index(self, parts: Parts) -> syntax.Index:
        return syntax.Index(_span(parts), parts[0], parts[2])

    def arguments(self, parts: Parts) -> tuple[Token, Parts]:
        return parts[-1], _without_tokens(parts)

    def argument(self, parts: Parts) -> syntax.Argument:
        first, _, value = parts
        if value is None:
            return syntax.Argument(None, first)
        if isinstance(first, syntax.Name):
            return syntax.Argument(syntax.Text(first.span, (first.name,)), value)
        if isinstance(first, syntax.Text):
            return syntax.Argument(first, value)
        hint = "write `==` to compare, or `name = value` with no colon to name a column"
        raise DmError("`=` names an argument, and a name must stand before it.", parts[1].span, hint)

    def call(self, parts: Parts) -> syntax.Call:
        name, (closer, arguments) = parts
        return syntax.Call(_span([name, closer]), _name(name), tuple(arguments))

    def pipe(self, parts: Parts) -> syntax.Call:
        piped, _, name, (closer, arguments) = parts
        return syntax.Call(_span([piped, closer]), _name(name), (syntax.Argument(None, piped), *arguments))

    def literal(self, parts: Parts) -> syntax.Constant:
        with located(parts[0].span):
            return syntax.Constant(parts[0].span, read_literal(parts[0].value))

    def name(self, parts: Parts) -> syntax.Name:
        return _name(parts[0])

    def special(self, parts: Parts) -> syntax.Special:
        return syntax.Special(parts[0].span, parts[0].value)

    def bracketed(self, parts: Parts) -> Any:
        return parts[1]._replace(span=_span(parts))

    def text(self, parts: Parts) -> syntax.Text:
        pieces: Parts = []
        for is_written, run in groupby(parts, lambda part: isinstance(part, Token) and part.type == "TEXT_PART"):
            alike = [*run]
            pieces += ["".join(token.value for token in alike)] if is_written else _without_tokens(alike)
        return syntax.Text(_span(parts), tuple(pieces))

    def list_of(self, parts: Parts) -> syntax.ListOf:
        return syntax.ListOf(_span(parts), tuple(_without_tokens(parts)))
