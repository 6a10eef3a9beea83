"""Evaluates a whole file, with its imports, to a Program."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast, get_args

from dmgen.errors import DmError, DmErrors, Span, error_location
from dmgen.language import limits
from dmgen.language.diagnostics.names import UnknownName
from dmgen.language.document import Block, Input, Page, Program, SlugStyle, TextTemplate, Trigger, Visual, walk_blocks
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.branch_guards import with_branch_guards
from dmgen.language.evaluation.builtin import Builtin
from dmgen.language.evaluation.colour_statements import split_colours
from dmgen.language.evaluation.consent import consent_of, publish_errors
from dmgen.language.evaluation.dry_run import dry_run
from dmgen.language.evaluation.host import Host
from dmgen.language.evaluation.loops import loop_parameter
from dmgen.language.evaluation.recursion_limit import raised_recursion_limit
from dmgen.language.evaluation.scope import EvalContext, RowScope, Scope
from dmgen.language.evaluation.statements import StatementEvaluator
from dmgen.language.evaluation.triggers import evaluate_trigger, misplaced_notification_errors
from dmgen.language.syntax import ast
from dmgen.plan.checks.conversions import lenient
from dmgen.plan.nodes import Expr, Plan

# Outside the pages of a program, these belong to each page and do not form one of their own.
_ON_EVERY_PAGE = ("SidePanel", "Freshness")


def evaluate_program(name: str, module: ast.Module, host: Host, builtins: Mapping[str, Builtin]) -> Program:
    """Evaluate a program, or raise DmErrors with all of its errors."""
    evaluator = ProgramEvaluator(host, builtins)
    with raised_recursion_limit():
        program = evaluator.program(name, module)
    # After a failed import, every name that it should have defined would be reported too.
    errors = [each for each in evaluator.errors if not (evaluator.import_failed and isinstance(each, UnknownName))]
    if errors:
        raise DmErrors(errors)
    return program


def evaluate_triggers(
    name: str, module: ast.Module, host: Host, builtins: Mapping[str, Builtin]
) -> tuple[list[Trigger], list[DmError]]:
    """Evaluate only a program's triggers, so that an error in a page or in one trigger disables no other."""
    evaluator = ProgramEvaluator(host, builtins)
    with raised_recursion_limit():
        context = evaluator.open_module(module)
        triggers = () if evaluator.errors else evaluator.triggers(name, module.statements, context)
    return list(triggers), evaluator.errors


def evaluate_row_rule(rule: ast.Module, table: Plan, host: Host, builtins: Mapping[str, Builtin]) -> Expr:
    """Evaluate a table's `rows` rule, in the same way as the condition of a `Where` on that table."""
    match rule.statements:
        case [ast.ShowStmt(value=condition, body=None)]:
            rows = RowScope(table, "rows")
            evaluator = StatementEvaluator(host, builtins)
            expr = evaluator.read("rows", condition, EvalContext(Scope(), rows), lambda it: it.per_row(rows, "bool"))
            # A conversion error would quote a row that the rule may hide.
            return lenient(expr)
        case [ast.InvalidStmt(error=error), *_]:
            raise error
    whole = Span(rule.source, 0, len(rule.source.text))
    raise DmError("A rule is one condition.", whole, "write `:user == $User.id`, for example")


def default_title(name: str) -> str:
    """Return the title of a program that has no `program` line."""
    return name.rpartition("/")[2].replace("_", " ").replace("-", " ").capitalize()


def with_last_value_printed(module: ast.Module) -> ast.Module:
    """Rewrite a query to print the value of its last statement. Earlier bare expressions are only checked."""
    # `publish` has no value, so it does not count as the last statement.
    statements = sorted(module.statements, key=lambda each: not isinstance(each, ast.PublishStmt))
    last = statements[-1] if statements else None
    for position, statement in enumerate(statements):
        if isinstance(statement, ast.ShowStmt) and statement.body is None:
            hidden = ast.DefinitionStmt(statement.span, ast.NameExpr(statement.span, f" {position}"), statement.value)
            statements[position] = ast.PrintStmt(statement.span, statement.value) if statement is last else hidden
    if isinstance(last, ast.DefinitionStmt):
        statements.append(ast.PrintStmt(last.span, last.name))
    return module._replace(statements=statements)


class ProgramEvaluator(StatementEvaluator):
    """Adds the statements that are allowed only at the top level: `program`, `import`, `page` and `trigger`."""

    def __init__(self, host: Host, builtins: Mapping[str, Builtin]) -> None:
        super().__init__(host, builtins)
        # The context of each module by its path, or None while it is still being imported.
        self._modules: dict[str, EvalContext | None] = {}
        self._imported: list[Block] = []
        self.import_failed = False

    def program(self, name: str, module: ast.Module) -> Program:
        context = self.open_module(module)
        self.errors += publish_errors(module.statements)
        start = Span(module.source, 0, 0)
        title, audience = self._header(module.statements, context)
        title = title or default_title(name)
        outside_pages = [each for each in module.statements if not isinstance(each, ast.TopLevelStatement)]
        has_triggers = any(isinstance(each, ast.TriggerStmt) for each in module.statements)
        # A definition that nothing shows may be meant for a trigger, so merely checking it must send no message.
        deferred = ast.DefinitionStmt if has_triggers else ()
        evaluated = self.blocks([each for each in outside_pages if not isinstance(each, deferred)], context)
        blocks, colours = split_colours(with_branch_guards((*self._imported, *evaluated)), self.errors)
        pages = []
        for statement in module.statements:
            if isinstance(statement, ast.PageStmt):
                with self.collecting_errors(context):
                    page = self.page(statement, context)
                    body, own_colours = split_colours(with_branch_guards(page.body), self.errors)
                    pages.append(replace(page, body=body, colours=own_colours))
        shared = tuple(block for block in walk_blocks(blocks) if isinstance(block, Input)) if pages else ()
        common = [block for block in blocks if pages and isinstance(block, Visual) and block.kind in _ON_EVERY_PAGE]
        in_panels = [block for block in walk_blocks(common) if isinstance(block, Input)]
        blocks = tuple(block for block in blocks if not any(block is each for each in common))
        statements: tuple[Block, ...] = blocks
        # Visualizations outside any `page` form the first page.
        if any(isinstance(block, Visual) for block in walk_blocks(blocks)):
            body = tuple(block for block in blocks if not (shared and isinstance(block, Input)))
            shared = tuple(block for block in shared if block in blocks or block in in_panels)
            pages.insert(0, Page(TextTemplate((title,), None, start), None, None, body, start))
            statements = ()
        pages = [replace(page, consent=max(page.consent, consent_of(module.statements))) for page in pages]
        pages = [replace(page, colours={**colours, **page.colours}) for page in pages]
        for page in pages:
            self._require_distinct_inputs((*shared, *page.body))
        pages = [replace(page, body=(*common, *page.body)) for page in pages]
        self.errors += misplaced_notification_errors([*statements, *(block for page in pages for block in page.body)])
        with dry_run(self.expressions):
            self.blocks([each for each in outside_pages if isinstance(each, deferred)], context)
            self.triggers(name, module.statements, context)
        return Program(name, title, audience, shared, tuple(pages), statements, start, has_triggers)

    def triggers(self, program: str, statements: Sequence[ast.Statement], context: EvalContext) -> tuple[Trigger, ...]:
        triggers: dict[str | None, Trigger | None] = {}
        for statement in statements:
            if isinstance(statement, ast.TriggerStmt):
                with self.collecting_errors(context):
                    if "/_" in f"/{program}":
                        hint = "move it into a file whose path has no name that starts with `_`"
                        raise DmError("A trigger in a file that is only imported never runs.", statement.span, hint)
                    trigger = evaluate_trigger(self, statement, context)
                    if (name := statement.name.plain) in triggers:
                        raise DmError(f'This program has two triggers named "{name}".', statement.name.span)
                    triggers[name] = trigger
        return tuple(filter(None, triggers.values()))

    def open_module(self, module: ast.Module, outer: Scope | None = None) -> EvalContext:
        """Bind the names of a file and of its imports."""
        self._modules[module.source.path] = None
        context = EvalContext(Scope(outer))
        for statement in module.statements:
            if isinstance(statement, ast.ImportStmt):
                try:
                    with error_location(statement.path.span):
                        self._import(statement, module, context.scope)
                except DmError as error:
                    self.errors.append(error)
                    self.import_failed = True
        self.declare(module.statements, context)
        self._modules[module.source.path] = context
        return context

    def _import(self, statement: ast.ImportStmt, importer: ast.Module, scope: Scope) -> None:
        if statement.path.plain is None:
            raise DmError("The path of an import cannot contain values in braces.")
        module = self.expressions.host.imported(importer.source, statement.path.plain)
        if module.source.path not in self._modules:
            if sum(context is None for context in self._modules.values()) > limits.IMPORT_DEPTH:
                raise DmError(f"Imports nest more than the limit of {limits.IMPORT_DEPTH} deep.")
            self._evaluate_imported(module, self.open_module(module))
        context = self._modules[module.source.path]
        if context is None:
            hint = "move what both need into a third file"
            raise DmError(f"This import leads back to {module.source.path}, in a cycle.", hint=hint)
        for name, binding in context.scope.bindings.items():
            scope.define(name, binding)

    def _evaluate_imported(self, module: ast.Module, context: EvalContext) -> None:
        """Evaluate an imported file's checks, which guard its definitions, and the inputs that they may use."""
        kinds = (ast.CheckStmt, ast.InputStmt, ast.InvalidStmt)
        self._imported += self.blocks([each for each in module.statements if isinstance(each, kinds)], context)

    def _header(
        self, statements: Sequence[ast.Statement], context: EvalContext
    ) -> tuple[str | None, tuple[str, ...] | None]:
        headers = [statement for statement in statements if isinstance(statement, ast.HeaderStmt)]
        self.errors += [DmError("A file has only one `program` line.", header.span) for header in headers[1:]]
        for header in headers[:1]:
            with self.collecting_errors(context):
                title = self.read("program", header.title, context, Argument.string)
                audience = header.audience and self.read("for", header.audience, context, Argument.items)
                return title, None if audience is None else tuple(each.string() for each in audience)
        return None, None

    def page(self, page: ast.PageStmt, context: EvalContext) -> Page:
        parameter = None
        if loop := page.each:
            values = self.read("for", loop.values, context, lambda argument: argument)
            parameter, value = loop_parameter(loop.name.name, values, 0)
            context = self.loop_context(loop, value, context)
            for outer in parameter.options.parameters:
                raise values.error(f"The set of pages cannot depend on the input `{outer.name}`.")
        context = context._replace(scope=Scope(context.scope))
        self.declare(page.body, context)
        body = self.blocks(page.body, context)
        path = page.path and self.read("at", page.path, context, Argument.template)
        if path and path.values and any(each.is_input for each in path.values.parameters):
            raise DmError("A page's path cannot depend on an input.", path.span)
        title = self.read("page", page.title, context, Argument.template)
        slug = page.slug and self.read("slug", page.slug, context, lambda style: style.choice(get_args(SlugStyle)))
        if page.slug and not page.each:
            raise DmError("Only a page with `for` has a `slug`.", page.slug.span, "give this one its path with `at`")
        return Page(title, path, parameter, body, page.span, consent_of(page.body), cast(SlugStyle | None, slug))

    def _require_distinct_inputs(self, blocks: Sequence[Block]) -> None:
        seen: set[str] = set()
        for block in walk_blocks(blocks):
            if isinstance(block, Input):
                if block.name in seen:
                    self.errors.append(DmError(f"This page has two inputs named `{block.name}`.", block.span))
                seen.add(block.name)
