"""A transformation template, run as one `Select` of the language over the staged records."""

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
from dmgen.fetchers.workspace import spill_folder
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
from dmgen.site.user_cache import cached_locale, user_cache_folder

_STAGED_TABLE = " staged"
_ONE_RECORD_MESSAGE = "A transformation sees one record at a time, and nothing else."
_ONE_RECORD_HINT = "do the rest in a program, over the entity table"


class RecordTransform:
    """It is parsed when it is made, so that a mistake shows before anything is fetched."""

    def __init__(self, feed: FetchSource) -> None:
        self._feed = feed
        folder = user_cache_folder()
        parser = Parser(str(folder / "grammar.tables") if folder else None)
        self._expressions = {name: self._parse(parser, name, text) for name, text in feed.transform.items()}

    def columns_read(self) -> list[str]:
        return [name for column in self._expressions for name in self.inputs_of(column)]

    def inputs_of(self, column: str) -> list[str]:
        """Return the staged columns that this one is made from."""
        if not self._expressions:
            return [column]
        found = (node for name in matching_names(column, self._expressions) for node in _nodes(self._expressions[name]))
        return [node.name.plain or "" for node in found if isinstance(node, ast.ColumnExpr) and not node.of]

    def source_of(self, column: str) -> str | None:
        """The staged column that this one is, if it is only kept or renamed."""
        if not self._expressions:
            return column
        node = self._expressions.get(column)
        return node.name.plain if isinstance(node, ast.ColumnExpr) and not node.of else None

    def apply(self, staged: ParsedTable, key: str, context: SourceContext, notes: list[str]) -> pa.Table:
        table = LoadedTable(_STAGED_TABLE, "", staged.schema, staged.parts, staged.ambiguities)
        engine = DuckDbEngine(context.timezone, lambda _: table, spill_folder(context))
        plan = self._plan(Scan(_STAGED_TABLE, "", fields_of(staged.schema, staged.ambiguities)), engine)
        for name, type_ in plan.fields:
            if type_.ambiguity and type_.ambiguity.is_unusable:
                raise DmError(type_.ambiguity.message)
            notes += [type_.ambiguity.message] if type_.ambiguity and name != key else []
        try:
            require_convertible(
                plan, lambda check: to_records(engine.run(check), check.fields), lambda _: PrivacyFlow()
            )
        except DmError as error:
            raise self._locate_in_toml(error) from None
        return engine.run(plan).rename_columns([name for name, _ in plan.fields])

    def _plan(self, scan: Scan, engine: DuckDbEngine) -> Plan:
        if not self._expressions:
            return scan
        span = self._feed.transform_location.span()

        def text(value: str) -> ast.TextExpr:
            return ast.TextExpr(span, (value,))

        table = ast.CallExpr(span, ast.NameExpr(span, "Table"), (ast.CallArgument(None, text(_STAGED_TABLE)),))
        columns = (ast.CallArgument(text(name), value) for name, value in self._expressions.items())
        select = ast.CallExpr(span, ast.NameExpr(span, "Select"), (ast.CallArgument(None, table), *columns))
        module, host = Module(span.source, [ast.PrintStmt(span, select)]), cast(Host, _TransformHost(scan, engine))
        try:
            (printed,) = evaluate_program("transform", module, host, BUILTINS).statements
        except DmErrors as several:
            raise DmErrors(map(self._locate_in_toml, several.errors)) from None
        assert isinstance(printed, Print)
        if any(isinstance(node, Window) for node in walk(printed.table)):
            raise DmError(_ONE_RECORD_MESSAGE, span, _ONE_RECORD_HINT)
        return printed.table

    def _parse(self, parser: Parser, name: str, text: str) -> ast.Expression:
        statements, errors = parser.parse(source := SourceText(name, text))
        if errors:
            raise self._locate_in_toml(errors[0])
        if len(statements) != 1 or not isinstance(shown := statements[0], ast.ShowStmt) or shown.body is not None:
            raise self._locate_in_toml(
                DmError('This must be one expression, such as ":title".', Span(source, 0, len(text)))
            )
        for node in _nodes(shown.value):
            if isinstance(node, ast.SpecialExpr):
                raise self._locate_in_toml(DmError(_ONE_RECORD_MESSAGE, node.span, _ONE_RECORD_HINT))
        for error in check_names_defined([shown.value], [BUILTINS]):
            error.hint = error.hint or "a column has a colon before its name, and a text is in quotes"
            raise self._locate_in_toml(error)
        return shown.value

    def _locate_in_toml(self, error: DmError) -> DmError:
        """The fault with its place in the TOML file. Where escapes hide that, it is at the expression's key."""
        error.message = error.message.replace("The table of this `Select`", "The source")
        if error.span and self._feed.transform.get(error.span.source.path) == error.span.source.text:
            inner, error.span = error.span, self._feed.transform_location.at(error.span.source.path).span()
            with suppress(ValueError):
                written, after = inner.source.text, error.span.end
                start = error.span.source.text.index(written, after, after + len(written) + 16)
                error.span = error.span._replace(start=start + inner.start, end=start + inner.end)
        return error


class _TransformHost:
    """The host of a template. What would make a record's tags depend on more than that record is refused."""

    def __init__(self, scan: Scan, engine: DuckDbEngine) -> None:
        self._scan = scan
        self._engine = engine

    def table(self, name: str, *_: object) -> TableInfo:
        if name != _STAGED_TABLE:
            raise DmError(_ONE_RECORD_MESSAGE, hint=_ONE_RECORD_HINT)
        return TableInfo(name, self._scan)

    def rows(self, plan: Plan) -> Sequence[Record]:
        return to_records(self._engine.run(plan), plan.fields)

    def locale(self) -> Locale:
        """Stored values, which may be keys, must not change with the project's locale."""
        return cached_locale("en-US")

    def __getattr__(self, name: str) -> Any:
        raise DmError(_ONE_RECORD_MESSAGE, hint=_ONE_RECORD_HINT)


def _nodes(node: object) -> Iterator[object]:
    pending = [node]
    while pending:
        yield (found := pending.pop())
        if isinstance(found, tuple) and not isinstance(found, Span):
            pending += found
