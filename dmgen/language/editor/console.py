"""Evaluates a console entry in the scope of a program and of the earlier entries."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from dmgen.errors import DmError, DmErrors
from dmgen.language.document import Block, Input, Print
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import Builtin
from dmgen.language.evaluation.consent import publish_errors
from dmgen.language.evaluation.host import Host
from dmgen.language.evaluation.program import ProgramEvaluator
from dmgen.language.evaluation.recursion_limit import raised_recursion_limit
from dmgen.language.evaluation.scope import Binding, EvalContext, LazyValue, RowScope, Scope
from dmgen.language.evaluation.statements import as_print
from dmgen.language.evaluation.triggers import misplaced_notification_errors
from dmgen.language.evaluation.values import Function, InputValue, Value, Visualization
from dmgen.language.syntax import ast
from dmgen.plan import exprs
from dmgen.plan.steps import one_row

_FILE_ONLY = {ast.HeaderStmt: "program", ast.PageStmt: "page", ast.TriggerStmt: "trigger", ast.InputStmt: "input"}


class ConsoleEntry(NamedTuple):
    """The result of evaluating one entry."""

    blocks: tuple[Block, ...]
    # The program's inputs that it uses.
    inputs: tuple[Input, ...]
    # Whether later entries need it.
    defines_names: bool


def evaluate_entry(
    program: ast.Module | None,
    earlier: Sequence[ast.Module],
    entry: ast.Module,
    host: Host,
    builtins: Mapping[str, Builtin],
) -> ConsoleEntry:
    """Evaluate an entry, or raise DmErrors. Errors in parts of the program that it does not use are ignored."""
    evaluator = ConsoleEvaluator(host, builtins)
    with raised_recursion_limit():
        context = evaluator.replay(program, earlier)
        evaluator.errors.clear()
        blocks = evaluator.entry(entry, context)
    if errors := [*evaluator.errors, *misplaced_notification_errors(blocks)]:
        raise DmErrors(errors)
    imports = any(isinstance(each, ast.ImportStmt) for each in entry.statements)
    return ConsoleEntry(blocks, tuple(evaluator.inputs), imports or any(ast.defined_names(entry.statements)))


class ConsoleEvaluator(ProgramEvaluator):
    """Evaluates entries, each in a scope nested in that of the entry before."""

    def __init__(self, host: Host, builtins: Mapping[str, Builtin]) -> None:
        super().__init__(host, builtins)
        self.inputs: list[Input] = []
        self._printed_statements: set[int] = set()

    def replay(self, program: ast.Module | None, earlier: Sequence[ast.Module]) -> EvalContext:
        """Bind the names of the program, of its page with a `Console` and of the earlier entries."""
        context = EvalContext(Scope())
        if program:
            context = self.open_module(program)
            pages = (each for each in program.statements if isinstance(each, ast.PageStmt) and not each.each)
            if page := next((page for page in pages if _has_console(page.body)), None):
                context = EvalContext(Scope(context.scope))
                self.declare(page.body, context)
        for module in earlier:
            context = self.enter(module, context)
        return context

    def entry(self, module: ast.Module, outer: EvalContext) -> tuple[Block, ...]:
        context = self.enter(module, outer)
        self._mark_printed(module.statements)
        self.errors += publish_errors(module.statements)
        for statement in module.statements:
            if keyword := _FILE_ONLY.get(type(statement)):
                self.errors.append(DmError(f"`{keyword}` belongs in a program, not at a console.", statement.span))
        statements = [each for each in module.statements if type(each) not in (ast.ImportStmt, *_FILE_ONLY)]
        return self.blocks(statements, context)

    def enter(self, module: ast.Module, outer: EvalContext) -> EvalContext:
        """Bind an entry's names. In a definition that replaces a name, that name has its earlier meaning."""
        context = self.open_module(module, outer.scope)
        for statement in module.statements:
            if isinstance(statement, ast.DefinitionStmt) and (earlier := outer.scope.find(statement.name.name)):
                self._redefine(statement, earlier, context)
        return context

    def _redefine(self, statement: ast.DefinitionStmt, earlier: Binding, context: EvalContext) -> None:
        name, inner = statement.name, EvalContext(Scope(context.scope))
        inner.scope.bindings[name.name] = earlier
        if name.name in context.scope.bindings:
            value = LazyValue(name, lambda rows: self._definition(statement, inner, rows), self.expressions.grains)
            context.scope.bindings[name.name] = Binding(name.span, value)

    def _evaluate_imported(self, module: ast.Module, context: EvalContext) -> None:
        """Do nothing, since a console runs only the checks that are typed into it."""

    def _input(self, statement: ast.InputStmt, context: EvalContext, rows: RowScope | None) -> Value:
        value = super()._input(statement, context, rows)
        assert isinstance(value, InputValue)
        self.inputs.append(value.input)
        return value

    def _mark_printed(self, statements: Iterable[ast.Statement]) -> None:
        """Mark the bare expressions outside any layout, which a console prints and a page would visualize."""
        for statement in statements:
            if isinstance(statement, ast.ShowStmt) and statement.body is None:
                self._printed_statements.add(id(statement))
            elif isinstance(statement, ast.IfStmt):
                self._mark_printed(statement.then + statement.otherwise)
            elif isinstance(statement, ast.ForStmt):
                self._mark_printed(statement.body)

    def _show(self, statement: ast.ShowStmt, context: EvalContext) -> Sequence[Block]:
        if id(statement) not in self._printed_statements:
            return super()._show(statement, context)
        printed = self.read("print", statement.value, context, _console_print, by_grain=True)
        return [printed] if printed else super()._show(statement, context)


def _console_print(argument: Argument) -> Print | None:
    """Return what a console prints for a bare expression, or None for a visualization."""
    if isinstance(argument.value, Function):
        return Print("scalar", one_row({"value": exprs.text(argument.value.help_text())}), argument.span)
    return None if isinstance(argument.value, Visualization) else as_print(argument)


def _has_console(statements: Iterable[ast.Statement]) -> bool:
    return any(
        (isinstance(each.value, ast.CallExpr) and each.value.function.name == "Console")
        or _has_console(each.body or ())
        for each in statements
        if isinstance(each, ast.ShowStmt)
    )
