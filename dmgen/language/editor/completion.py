"""Finds the names in scope and the available columns at a cursor position in unfinished source text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from dmgen.language.diagnostics.columns import UnknownColumn
from dmgen.language.editor.console import ConsoleEvaluator
from dmgen.language.evaluation.dry_run import dry_run
from dmgen.language.evaluation.recursion_limit import raised_recursion_limit
from dmgen.language.evaluation.scope import EvalContext
from dmgen.language.evaluation.triggers import evaluate_trigger
from dmgen.language.syntax import ast
from dmgen.language.syntax.lexer import CLOSING_BRACKETS, Token

# A placeholder for the word that is being typed.
CURSOR_MARK = "dmgen_cursor_mark"


def candidate_sources(before: str, after: str, brackets: Sequence[Token]) -> list[str]:
    """Return the source with the mark at the cursor: unchanged, and with two likely endings of the line."""
    closers = "".join('}"' if each.type == "VALUE_START" else CLOSING_BRACKETS[each.value] for each in brackets[::-1])
    later_lines = after[len(after.partition("\n")[0]) :]
    ends = (re.sub(r"^\w*", "", after), closers + later_lines, f"{closers} {{ }}{later_lines}")
    return [before + CURSOR_MARK + end for end in ends]


def local_names(statements: Sequence[ast.Statement], position: int) -> Iterator[ast.NameExpr]:
    """Yield the names of the blocks, loops and functions around a position, innermost first."""
    inner = _statement_at(statements, position)
    if isinstance(inner, ast.IfStmt):
        yield from local_names(inner.then + inner.otherwise, position)
    elif isinstance(body := getattr(inner, "body", None), list):
        yield from local_names(body, position)
    if isinstance(loop := inner.each if isinstance(inner, ast.PageStmt) else inner, ast.ForStmt):
        yield loop.name
    elif isinstance(inner, ast.FunctionStmt):
        yield from (name for name, _ in inner.parameters)
    yield from ast.defined_names(statements)


def columns_at_cursor(
    evaluator: ConsoleEvaluator, module: ast.Module, context: EvalContext, position: int
) -> list[str] | None:
    """Return the columns that could replace the mark, by evaluating until it raises UnknownColumn.

    The statement at the cursor is tried first, and then the others, since only a call evaluates a function's body.
    """
    current = _statement_at(module.statements, position)
    for statement in sorted(module.statements, key=lambda each: each is not current):
        evaluator.errors.clear()
        with raised_recursion_limit(), evaluator.collecting_errors(context):
            if isinstance(statement, ast.PageStmt):
                evaluator.page(statement, context)
            elif isinstance(statement, ast.TriggerStmt):
                with dry_run(evaluator.expressions):
                    evaluate_trigger(evaluator, statement, context)
            else:
                evaluator.blocks([statement], context)
        for error in evaluator.errors:
            if isinstance(error, UnknownColumn) and error.name == CURSOR_MARK:
                return error.known
    return None


def _statement_at(statements: Sequence[ast.Statement], position: int) -> ast.Statement | None:
    return next((each for each in reversed(statements) if each.span.start <= position), None)
