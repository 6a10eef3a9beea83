"""A source's `transform` setting, which runs as one `Select` of the language over the staged records."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, cast

import pyarrow as pa

from dmgen.catalog.source import SourceContext
from dmgen.catalog.table import LoadedTable
from dmgen.engines.duckdb.engine import DuckDbEngine
from dmgen.engines.results import to_records
from dmgen.engines.sql.column_types import fields_of
from dmgen.errors import DmError, DmErrors, SourceText, Span
from dmgen.formats.parsed_table import ParsedTable
from dmgen.language.diagnostics.names import check_names_defined
from dmgen.language.document import Print
from dmgen.language.evaluation.host import Host, TableInfo
from dmgen.language.evaluation.program import evaluate_program
from dmgen.language.syntax import ast
from dmgen.language.syntax.ast import Module
from dmgen.language.syntax.parser import Parser
from dmgen.library.registry import BUILTINS
from dmgen.plan.checks.conversions import require_convertible
from dmgen.plan.checks.privacy import PrivacyFlow
from dmgen.plan.locale import Locale
from dmgen.plan.nodes import Plan, Scan, Window
from dmgen.plan.tree import walk
from dmgen.plan.types import Record, matching_names
from dmgen.settings.fetchers import FetchSource
from dmgen.site.user_cache import cached_locale, create_parser

_STAGED_TABLE = " staged"
_ONE_RECORD_MESSAGE = "A transformation sees one record at a time, and nothing else."
_ONE_RECORD_HINT = "do the rest in a program, over the entity table"


class RecordTransform:
    """A source's column expressions. They are parsed on creation, so that errors show before anything is fetched."""

    def __init__(self, source: FetchSource) -> None:
        self.source = source
        parser = create_parser()
        self._expressions = {name: self._parse(parser, name, text) for name, text in source.transform.items()}

    def columns_read(self) -> list[str]:
        return [name for column in self._expressions for name in self.inputs_of(column)]

    def inputs_of(self, column: str) -> list[str]:
        """Return the staged columns that this one is made from."""
        if not self._expressions:
            return [column]
        found = (node for name in matching_names(column, self._expressions) for node in _nodes(self._expressions[name]))
        return [node.name.plain or "" for node in found if isinstance(node, ast.ColumnExpr) and not node.of]

    def source_of(self, column: str) -> str | None:
        """Return the staged column that this one is, if it is only copied or renamed."""
        if not self._expressions:
            return column
        node = self._expressions.get(column)
        return node.name.plain if isinstance(node, ast.ColumnExpr) and not node.of else None

    def apply(self, staged: ParsedTable, key: str, context: SourceContext, warnings: list[str]) -> pa.Table:
        """Transform the staged records. Ambiguous columns other than the key add warnings."""
        table = LoadedTable(_STAGED_TABLE, "", staged.schema, staged.parts, staged.ambiguities)
        engine = DuckDbEngine(context.timezone, lambda _: table, context.store.directory)
        host = _TransformHost(Scan(_STAGED_TABLE, "", fields_of(staged.schema, staged.ambiguities)), engine)
        plan = self._plan(host) if self._expressions else host.scan
        for name, type_ in plan.fields:
            if type_.ambiguity and type_.ambiguity.is_unusable:
                raise DmError(type_.ambiguity.message)
            warnings += [type_.ambiguity.message] if type_.ambiguity and name != key else []
        try:
            require_convertible(plan, host.rows, lambda _: PrivacyFlow())
        except DmError as error:
            raise self._locate_in_toml(error) from None
        return engine.run(plan).rename_columns([name for name, _ in plan.fields])

    def _plan(self, host: _TransformHost) -> Plan:
        """Evaluate `print Select(Table(staged), name = expression, ...)`, and return the printed plan."""
        span = self.source.transform_location.span()

        def text(value: str) -> ast.TextExpr:
            return ast.TextExpr(span, (value,))

        table = ast.CallExpr(span, ast.NameExpr(span, "Table"), (ast.CallArgument(None, text(_STAGED_TABLE)),))
        columns = (ast.CallArgument(text(name), value) for name, value in self._expressions.items())
        select = ast.CallExpr(span, ast.NameExpr(span, "Select"), (ast.CallArgument(None, table), *columns))
        module = Module(span.source, [ast.PrintStmt(span, select)])
        try:
            (printed,) = evaluate_program("transform", module, cast(Host, host), BUILTINS).statements
        except DmErrors as several:
            raise DmErrors(map(self._locate_in_toml, several.errors)) from None
        assert isinstance(printed, Print)
        if any(isinstance(node, Window) for node in walk(printed.table)):
            raise DmError(_ONE_RECORD_MESSAGE, span, _ONE_RECORD_HINT)
        return printed.table

    def _parse(self, parser: Parser, name: str, text: str) -> ast.Expression:
        statements, errors = parser.parse(code := SourceText(name, text))
        if errors:
            raise self._locate_in_toml(errors[0])
        if len(statements) != 1 or not isinstance(first := statements[0], ast.ShowStmt) or first.body is not None:
            message = 'This must be one expression, such as ":title".'
            raise self._locate_in_toml(DmError(message, Span(code, 0, len(text))))
        for node in _nodes(first.value):
            if isinstance(node, ast.SpecialExpr):
                raise self._locate_in_toml(DmError(_ONE_RECORD_MESSAGE, node.span, _ONE_RECORD_HINT))
        for error in check_names_defined([first.value], [BUILTINS]):
            error.hint = error.hint or "a column has a colon before its name, and a string is in quotes"
            raise self._locate_in_toml(error)
        return first.value

    def _locate_in_toml(self, error: DmError) -> DmError:
        """Point an error at its expression in the TOML file, or at its key if escapes hide the position."""
        # The language calls the staged table this in `bare_column`, but the user wrote no `Select`.
        error.message = error.message.replace("The table of this `Select`", "The source")
        if error.span and self.source.transform.get(error.span.source.path) == error.span.source.text:
            inner, error.span = error.span, self.source.transform_location.at(error.span.source.path).span()
            with suppress(ValueError):
                expression, after = inner.source.text, error.span.end
                start = error.span.source.text.index(expression, after, after + len(expression) + 16)
                error.span = error.span._replace(start=start + inner.start, end=start + inner.end)
        return error


class _TransformHost:
    """The host of a transform. It rejects whatever would make a record's tags depend on more than that record."""

    def __init__(self, scan: Scan, engine: DuckDbEngine) -> None:
        self.scan = scan
        self._engine = engine

    def table(self, name: str, *_: object) -> TableInfo:
        if name != _STAGED_TABLE:
            raise DmError(_ONE_RECORD_MESSAGE, hint=_ONE_RECORD_HINT)
        return TableInfo(name, self.scan)

    def rows(self, plan: Plan) -> Sequence[Record]:
        return to_records(self._engine.run(plan), plan.fields)

    def locale(self) -> Locale:
        """Return a fixed locale, because stored values, which may be keys, must not change with the project's."""
        return cached_locale("en-US")

    def __getattr__(self, name: str) -> Any:
        raise DmError(_ONE_RECORD_MESSAGE, hint=_ONE_RECORD_HINT)


def _nodes(node: object) -> Iterator[object]:
    """Yield a syntax node and everything in it."""
    pending = [node]
    while pending:
        yield (found := pending.pop())
        if isinstance(found, tuple) and not isinstance(found, Span):
            pending += found
