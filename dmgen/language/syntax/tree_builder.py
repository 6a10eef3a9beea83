"""Builds the syntax tree as the parser reduces the rules of grammar.lark."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from dmgen.errors import DmError, Span, error_location
from dmgen.language.syntax import ast
from dmgen.language.syntax.lexer import Token
from dmgen.language.syntax.literals import parse_literal

_Children = list[Any]


def _span(children: _Children) -> Span:
    present = [child for child in children if child is not None]
    span: Span = present[0].span.through(present[-1].span)
    return span


def _without_tokens(children: _Children) -> _Children:
    return [child for child in children if not isinstance(child, Token)]


def _name(token: Token) -> ast.NameExpr:
    return ast.NameExpr(token.span, token.value)


class TreeBuilder:
    """Has a method for each rule, which takes its tokens and subtrees. An absent optional child is None."""

    def start(self, children: _Children) -> _Children:
        return _without_tokens(children)

    block = parameters = start

    def header(self, children: _Children) -> ast.HeaderStmt:
        return ast.HeaderStmt(_span(children), children[1], children[-1])

    def import_(self, children: _Children) -> ast.ImportStmt:
        return ast.ImportStmt(_span(children), children[1])

    def publish(self, children: _Children) -> ast.PublishStmt:
        return ast.PublishStmt(_span(children), children[1])

    def definition(self, children: _Children) -> ast.DefinitionStmt:
        name, _, value = children
        if isinstance(name, ast.NameExpr):
            return ast.DefinitionStmt(_span(children), name, value)
        is_call = isinstance(name, ast.CallExpr)
        hint = "a function's definition starts with `function`" if is_call else "write `==` to compare"
        raise DmError("Only a name can be defined with `=`.", name.span, hint)

    def function(self, children: _Children) -> ast.FunctionStmt:
        return ast.FunctionStmt(_span(children[:2]), _name(children[1]), tuple(children[2]), children[-1])

    visual_function = function

    def parameter(self, children: _Children) -> tuple[ast.NameExpr, ast.Expression | None]:
        return _name(children[0]), children[-1]

    def print(self, children: _Children) -> ast.PrintStmt:
        return ast.PrintStmt(_span(children), children[1])

    def input(self, children: _Children) -> ast.InputStmt:
        return ast.InputStmt(_span(children), _name(children[1]), children[3])

    def check(self, children: _Children) -> ast.CheckStmt:
        return ast.CheckStmt(_span(children), children[1], children[-1])

    def show(self, children: _Children) -> ast.ShowStmt:
        return ast.ShowStmt(children[0].span, children[0], None)

    def layout(self, children: _Children) -> ast.ShowStmt:
        return ast.ShowStmt(children[0].span, children[0], children[1])

    def invalid(self, children: _Children) -> Any:
        return children[0]

    def page(self, children: _Children) -> ast.PageStmt:
        _, title, _, path, _, slug, loop, name, _, values, body = children
        each = loop and ast.ForStmt(_span([loop, values]), _name(name), values, body)
        return ast.PageStmt(_span(children[:-1]), title, path, slug, each, body)

    def trigger(self, children: _Children) -> ast.TriggerStmt:
        name, subject, *key, body = _without_tokens(children)
        return ast.TriggerStmt(_span(children[:2]), name, children[2].value, subject, key[0] if key else None, body)

    def if_(self, children: _Children) -> ast.IfStmt:
        otherwise = [children[-1]] if isinstance(children[-1], ast.IfStmt) else children[-1] or []
        return ast.IfStmt(_span(children[:2]), children[1], children[2], otherwise)

    def for_(self, children: _Children) -> ast.ForStmt:
        return ast.ForStmt(_span(children[:4]), _name(children[1]), children[3], children[4])

    def unary(self, children: _Children) -> ast.OperatorExpr:
        return ast.OperatorExpr(_span(children), children[0].value, (children[1],))

    def binary(self, children: _Children) -> ast.OperatorExpr:
        return ast.OperatorExpr(_span(children), children[1].value, (children[0], children[-1]))

    def not_in(self, children: _Children) -> ast.OperatorExpr:
        span = _span(children)
        return ast.OperatorExpr(span, "not", (ast.OperatorExpr(span, "in", (children[0], children[-1])),))

    def column_of(self, children: _Children) -> ast.ColumnExpr:
        return ast.ColumnExpr(_span(children), children[0], children[2])

    def column(self, children: _Children) -> ast.ColumnExpr:
        return ast.ColumnExpr(_span(children), None, children[1])

    def word(self, children: _Children) -> ast.TextExpr:
        return ast.TextExpr(children[0].span, (children[0].value,))

    def index(self, children: _Children) -> ast.IndexExpr:
        return ast.IndexExpr(_span(children), children[0], children[2])

    def arguments(self, children: _Children) -> tuple[Token, _Children]:
        return children[-1], _without_tokens(children)

    def argument(self, children: _Children) -> ast.CallArgument:
        first, _, value = children
        if value is None:
            return ast.CallArgument(None, first)
        if isinstance(first, ast.NameExpr):
            return ast.CallArgument(ast.TextExpr(first.span, (first.name,)), value)
        if isinstance(first, ast.TextExpr):
            return ast.CallArgument(first, value)
        hint = "write `==` to compare, or `name = value` with no colon to name a column"
        raise DmError("`=` names an argument, and a name must come before it.", children[1].span, hint)

    def call(self, children: _Children) -> ast.CallExpr:
        name, (closer, arguments) = children
        return ast.CallExpr(_span([name, closer]), _name(name), tuple(arguments))

    def pipe(self, children: _Children) -> ast.CallExpr:
        piped, _, name, (closer, arguments) = children
        return ast.CallExpr(_span([piped, closer]), _name(name), (ast.CallArgument(None, piped), *arguments))

    def literal(self, children: _Children) -> ast.LiteralExpr:
        with error_location(children[0].span):
            return ast.LiteralExpr(children[0].span, parse_literal(children[0].value))

    def name(self, children: _Children) -> ast.NameExpr:
        return _name(children[0])

    def special(self, children: _Children) -> ast.SpecialExpr:
        return ast.SpecialExpr(children[0].span, children[0].value)

    def bracketed(self, children: _Children) -> Any:
        return children[1]._replace(span=_span(children))

    def text(self, children: _Children) -> ast.TextExpr:
        parts: _Children = []
        for is_literal, run in groupby(children, lambda child: isinstance(child, Token) and child.type == "TEXT_PART"):
            group = [*run]
            parts += ["".join(token.value for token in group)] if is_literal else _without_tokens(group)
        return ast.TextExpr(_span(children), tuple(parts))

    def list_of(self, children: _Children) -> ast.ListExpr:
        return ast.ListExpr(_span(children), tuple(_without_tokens(children)))
