"""An entry at a console, evaluated after a program and the entries before it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from dmgen.errors import DmError, DmErrors
from dmgen.language import syntax
from dmgen.language.argument import Argument
from dmgen.language.blocks import as_print
from dmgen.language.builtin import Builtin
from dmgen.language.deep_stack import deep_stack
from dmgen.language.document import Block, Input, Print
from dmgen.language.functions import signature
from dmgen.language.host import Host, Module
from dmgen.language.lazy import Lazy
from dmgen.language.names import defined_names
from dmgen.language.program import ProgramEvaluator
from dmgen.language.scope import Binding, Context, RowScope, Scope
from dmgen.language.triggers import stray_notifications
from dmgen.language.values import Function, Selection, Value, Visualization
from dmgen.plan import exprs
from dmgen.plan.steps import one_row

_ONLY_IN_A_FILE = {syntax.Header: "program", syntax.Page: "page", syntax.Trigger: "trigger", syntax.Input: "input"}


class Entry(NamedTuple):
    blocks: tuple[Block, ...]
    # The program's inputs that it uses.
    inputs: tuple[Input, ...]
    # Whether later entries need it.
    defines_names: bool


def evaluate_entry(
    program: Module | None, earlier: Sequence[Module], entry: Module, host: Host, builtins: Mapping[str, Builtin]
) -> Entry:
    """Only what the entry uses is evaluated, so a fault elsewhere in the program does not matter. Raises DmErrors."""
    evaluator = SessionEvaluator(host, builtins)
    with deep_stack():
        context = evaluator.replay(program, earlier)
        evaluator.errors.clear()
        blocks = evaluator.entry(entry, context)
    if errors := [*evaluator.errors, *stray_notifications(blocks)]:
        raise DmErrors(errors)
    defines = any(defined_names(entry.statements)) or any(isinstance(each, syntax.Import) for each in entry.statements)
    return Entry(blocks, tuple(evaluator.inputs), defines)


class SessionEvaluator(ProgramEvaluator):
    def __init__(self, host: Host, builtins: Mapping[str, Builtin]) -> None:
        super().__init__(host, builtins)
        self.inputs: list[Input] = []
        self._printed_statements: set[int] = set()

    def replay(self, program: Module | None, earlier: Sequence[Module]) -> Context:
        context = Context(Scope())
        if program:
            context = self.open_module(program)
            pages = (each for each in program.statements if isinstance(each, syntax.Page) and not each.each)
            if page := next((page for page in pages if _has_console(page.body)), None):
                context = Context(Scope(context.scope))
                self.declare(page.body, context)
        for module in earlier:
            context = self.enter(module, context)
        return context

    def entry(self, module: Module, outer: Context) -> tuple[Block, ...]:
        context = self.enter(module, outer)
        self._mark_printed(module.statements)
        for statement in module.statements:
            if keyword := _ONLY_IN_A_FILE.get(type(statement)):
                self.errors.append(DmError(f"`{keyword}` belongs in a program, not at a console.", statement.span))
        run = [each for each in module.statements if type(each) not in (syntax.Import, *_ONLY_IN_A_FILE)]
        return self.blocks(run, context)

    def enter(self, module: Module, outer: Context) -> Context:
        """An entry may define a name again, and in that definition the name has its earlier meaning."""
        context = self.open_module(module, outer.scope)
        for statement in module.statements:
            if isinstance(statement, syntax.Definition) and (earlier := outer.scope.find(statement.name.name)):
                self._redefine(statement, earlier, context)
        return context

    def _redefine(self, statement: syntax.Definition, earlier: Binding, context: Context) -> None:
        name, inner = statement.name, Context(Scope(context.scope))
        inner.scope.bindings[name.name] = earlier
        if name.name in context.scope.bindings:
            value = Lazy(name, lambda rows: self._definition(statement, inner, rows))
            context.scope.bindings[name.name] = Binding(name.span, value)

    def _evaluate_imported(self, module: Module, context: Context) -> None:
        """A console runs no checks but those that are typed."""

    def _input(self, statement: syntax.Input, context: Context, rows: RowScope | None) -> Value:
        value = super()._input(statement, context, rows)
        assert isinstance(value, Selection)
        self.inputs.append(value.input)
        return value

    def _mark_printed(self, statements: Iterable[syntax.Statement]) -> None:
        """Outside any layout a bare value is printed, where a page would make a visualization of it."""
        for statement in statements:
            if isinstance(statement, syntax.Show) and statement.body is None:
                self._printed_statements.add(id(statement))
            elif isinstance(statement, syntax.If):
                self._mark_printed(statement.then + statement.otherwise)
            elif isinstance(statement, syntax.For):
                self._mark_printed(statement.body)

    def _show(self, statement: syntax.Show, context: Context) -> Sequence[Block]:
        if id(statement) not in self._printed_statements:
            return super()._show(statement, context)
        printed = self.read("print", statement.value, context, _printed)
        return [printed] if printed else super()._show(statement, context)


def _printed(argument: Argument) -> Print | None:
    value = argument.value
    if not isinstance(value, Function):
        return None if isinstance(value, Visualization) else as_print(argument)
    if isinstance(function := value.definition, Builtin):
        manual = "\n\n".join([function.signature, *function.description, function.example])
    else:
        manual = signature(function)
    return Print("scalar", one_row({"value": exprs.text(manual)}), argument.span)


def _has_console(statements: Iterable[syntax.Statement]) -> bool:
    return any(
        (isinstance(each.value, syntax.Call) and each.value.function.name == "Console") or _has_console(each.body or ())
        for each in statements
        if isinstance(each, syntax.Show)
    )
