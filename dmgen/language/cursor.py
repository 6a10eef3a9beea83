"""What can stand at a place in an unfinished text: the names in scope, and the columns of the table there."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from dmgen.language import syntax
from dmgen.language.columns import UnknownColumn
from dmgen.language.deep_stack import raised_recursion_limit
from dmgen.language.host import Module
from dmgen.language.lexer import CLOSING_BRACKETS, Token
from dmgen.language.names import defined_names
from dmgen.language.scope import EvalContext
from dmgen.language.session import ConsoleEvaluator
from dmgen.language.triggers import evaluate_trigger
from dmgen.language.unsent import dry_run

# It stands for the word that is being typed.
CURSOR_MARK = "dmgen_cursor_mark"


def candidate_sources(before: str, after: str, open_: Sequence[Token]) -> list[str]:
    """The text with the mark in it, as it is and with the likely ends of its line."""
    closers = "".join('}"' if each.type == "VALUE_START" else CLOSING_BRACKETS[each.value] for each in reversed(open_))
    later_lines = after[len(after.partition("\n")[0]) :]
    ends = (re.sub(r"^\w*", "", after), closers + later_lines, f"{closers} {{ }}{later_lines}")
    return [before + CURSOR_MARK + end for end in ends]


def local_names(statements: Sequence[syntax.Statement], position: int) -> Iterator[syntax.NameExpr]:
    """Those of the blocks, loops and functions around a place, the innermost first."""
    inner = _statement_at(statements, position)
    if isinstance(inner, syntax.IfStmt):
        yield from local_names(inner.then + inner.otherwise, position)
    elif isinstance(body := getattr(inner, "body", None), list):
        yield from local_names(body, position)
    if isinstance(loop := inner.each if isinstance(inner, syntax.PageStmt) else inner, syntax.ForStmt):
        yield loop.name
    elif isinstance(inner, syntax.FunctionStmt):
        yield from (name for name, _ in inner.parameters)
    yield from defined_names(statements)


def columns_at_cursor(
    evaluator: ConsoleEvaluator, module: Module, context: EvalContext, position: int
) -> list[str] | None:
    """Evaluation says that the mark is no column, and which are. A function's body is reached through its callers."""
    own = _statement_at(module.statements, position)
    for statement in sorted(module.statements, key=lambda each: each is not own):
        evaluator.errors.clear()
        with raised_recursion_limit(), evaluator.collecting_errors(context):
            if isinstance(statement, syntax.PageStmt):
                evaluator.page(statement, context)
            elif isinstance(statement, syntax.TriggerStmt):
                with dry_run(evaluator.expressions):
                    evaluate_trigger(evaluator, statement, context)
            else:
                evaluator.blocks([statement], context)
        for error in evaluator.errors:
            if isinstance(error, UnknownColumn) and error.name == CURSOR_MARK:
                return error.known
    return None


def _statement_at(statements: Sequence[syntax.Statement], position: int) -> syntax.Statement | None:
    return next((each for each in reversed(statements) if each.span.start <= position), None)
