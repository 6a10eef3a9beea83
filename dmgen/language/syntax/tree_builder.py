"""Builds the syntax tree: a method for each rule of the grammar, given the rule's tokens and subtrees."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from dmgen.errors import DmError, Span, error_location
from dmgen.language.syntax import ast
from dmgen.language.syntax.lexer import Token
from dmgen.language.syntax.literals import parse_literal

_Children = list[Any]


def _span(parts: _Children) -> Span:
    present = [part for part in parts if part is not None]
    span: Span = present[0].span.through(present[-1].span)
    return span


def _without_tokens(parts: _Children) -> _Children:
    return [part for part in parts if not isinstance(part, Token)]


def _name(token: Token) -> ast.NameExpr:
    return ast.NameExpr(token.span, token.value)


class TreeBuilder:
    def start(self, parts: _Children) -> _Children:
        return _without_tokens(parts)

    block = parameters = start

    def header(self, parts: _Children) -> ast.HeaderStmt:
        return ast.HeaderStmt(_span(parts), parts[1], parts[-1])

    def import_(self, parts: _Children) -> ast.ImportStmt:
        return ast.ImportStmt(_span(parts), parts[1])

    def definition(self, parts: _Children) -> ast.DefinitionStmt:
        name, _, value = parts
        if isinstance(name, ast.NameExpr):
            return ast.DefinitionStmt(_span(parts), name, value)
        is_call = isinstance(name, ast.CallExpr)
        hint = "a function's definition starts with `function`" if is_call else "write `==` to compare"
        raise DmError("Only a name can be defined with `=`.", name.span, hint)

    def function(self, parts: _Children) -> ast.FunctionStmt:
        return ast.FunctionStmt(_span(parts[:2]), _name(parts[1]), tuple(parts[2]), parts[-1])

    visual_function = function

    def parameter(self, parts: _Children) -> tuple[ast.NameExpr, ast.Expression | None]:
        return _name(parts[0]), parts[-1]

    def print(self, parts: _Children) -> ast.PrintStmt:
        return ast.PrintStmt(_span(parts), parts[1])

    def input(self, parts: _Children) -> ast.InputStmt:
        return ast.InputStmt(_span(parts), _name(parts[1]), parts[3])

    def check(self, parts: _Children) -> ast.CheckStmt:
        return ast.CheckStmt(_span(parts), parts[1], parts[-1])

    def show(self, parts: _Children) -> ast.ShowStmt:
        return ast.ShowStmt(parts[0].span, parts[0], None)

    def layout(self, parts: _Children) -> ast.ShowStmt:
        return ast.ShowStmt(parts[0].span, parts[0], parts[1])

    def broken(self, parts: _Children) -> Any:
        return parts[0]

    def page(self, parts: _Children) -> ast.PageStmt:
        _, title, _, path, loop, name, _, values, body = parts
        each = loop and ast.ForStmt(_span([loop, values]), _name(name), values, body)
        return ast.PageStmt(_span(parts[:-1]), title, path, each, body)

    def trigger(self, parts: _Children) -> ast.TriggerStmt:
        name, subject, *key, body = _without_tokens(parts)
        return ast.TriggerStmt(_span(parts[:2]), name, parts[2].value, subject, key[0] if key else None, body)

    def if_(self, parts: _Children) -> ast.IfStmt:
        otherwise = [parts[-1]] if isinstance(parts[-1], ast.IfStmt) else parts[-1] or []
        return ast.IfStmt(_span(parts[:2]), parts[1], parts[2], otherwise)

    def for_(self, parts: _Children) -> ast.ForStmt:
        return ast.ForStmt(_span(parts[:4]), _name(parts[1]), parts[3], parts[4])

    def unary(self, parts: _Children) -> ast.OperatorExpr:
        return ast.OperatorExpr(_span(parts), parts[0].value, (parts[1],))

    def binary(self, parts: _Children) -> ast.OperatorExpr:
        return ast.OperatorExpr(_span(parts), parts[1].value, (parts[0], parts[-1]))

    def not_in(self, parts: _Children) -> ast.OperatorExpr:
        span = _span(parts)
        return ast.OperatorExpr(span, "not", (ast.OperatorExpr(span, "in", (parts[0], parts[-1])),))

    def column_of(self, parts: _Children) -> ast.ColumnExpr:
        return ast.ColumnExpr(_span(parts), parts[0], parts[2])

    def column(self, parts: _Children) -> ast.ColumnExpr:
        return ast.ColumnExpr(_span(parts), None, parts[1])

    def word(self, parts: _Children) -> ast.TextExpr:
        return ast.TextExpr(parts[0].span, (parts[0].value,))

    def index(self, parts: _Children) -> ast.IndexExpr:
        return ast.IndexExpr(_span(parts), parts[0], parts[2])

    def arguments(self, parts: _Children) -> tuple[Token, _Children]:
        return parts[-1], _without_tokens(parts)

    def argument(self, parts: _Children) -> ast.CallArgument:
        first, _, value = parts
        if value is None:
            return ast.CallArgument(None, first)
        if isinstance(first, ast.NameExpr):
            return ast.CallArgument(ast.TextExpr(first.span, (first.name,)), value)
        if isinstance(first, ast.TextExpr):
            return ast.CallArgument(first, value)
        hint = "write `==` to compare, or `name = value` with no colon to name a column"
        raise DmError("`=` names an argument, and a name must stand before it.", parts[1].span, hint)

    def call(self, parts: _Children) -> ast.CallExpr:
        name, (closer, arguments) = parts
        return ast.CallExpr(_span([name, closer]), _name(name), tuple(arguments))

    def pipe(self, parts: _Children) -> ast.CallExpr:
        piped, _, name, (closer, arguments) = parts
        return ast.CallExpr(_span([piped, closer]), _name(name), (ast.CallArgument(None, piped), *arguments))

    def literal(self, parts: _Children) -> ast.LiteralExpr:
        with error_location(parts[0].span):
            return ast.LiteralExpr(parts[0].span, parse_literal(parts[0].value))

    def name(self, parts: _Children) -> ast.NameExpr:
        return _name(parts[0])

    def special(self, parts: _Children) -> ast.SpecialExpr:
        return ast.SpecialExpr(parts[0].span, parts[0].value)

    def bracketed(self, parts: _Children) -> Any:
        return parts[1]._replace(span=_span(parts))

    def text(self, parts: _Children) -> ast.TextExpr:
        pieces: _Children = []
        for is_written, run in groupby(parts, lambda part: isinstance(part, Token) and part.type == "TEXT_PART"):
            alike = [*run]
            pieces += ["".join(token.value for token in alike)] if is_written else _without_tokens(alike)
        return ast.TextExpr(_span(parts), tuple(pieces))

    def list_of(self, parts: _Children) -> ast.ListExpr:
        return ast.ListExpr(_span(parts), tuple(_without_tokens(parts)))
