"""A table's `rows` rule to a condition."""

from __future__ import annotations

from collections.abc import Mapping

from dmgen.errors import DmError, Span
from dmgen.language import syntax
from dmgen.language.blocks import StatementEvaluator
from dmgen.language.builtin import Builtin
from dmgen.language.host import Host, Module
from dmgen.language.scope import EvalContext, RowScope, Scope
from dmgen.plan.conversion_checks import lenient
from dmgen.plan.nodes import Expr, Plan


def evaluate_row_rule(rule: Module, table: Plan, host: Host, builtins: Mapping[str, Builtin]) -> Expr:
    """As the condition of a `Where` on the table."""
    match rule.statements:
        case [syntax.ShowStmt(value=condition, body=None)]:
            rows = RowScope(table, "rows")
            blocks = StatementEvaluator(host, builtins)
            read = blocks.read("rows", condition, EvalContext(Scope(), rows), lambda given: given.per_row(rows, "bool"))
            # A conversion error would quote a row that the rule may hide.
            return lenient(read)
        case [syntax.InvalidStmt(error=error), *_]:
            raise error
    whole = Span(rule.source, 0, len(rule.source.text))
    raise DmError("A rule is one condition.", whole, "write `:user == $User.id`, or the like")
