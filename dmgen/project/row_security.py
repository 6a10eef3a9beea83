"""Row-level security: a table's `rows` rule becomes a filter over its scan, which no program can remove."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress

from dmgen.catalog.access.users import User
from dmgen.catalog.selection import NOTHING
from dmgen.catalog.table import LoadedTable
from dmgen.errors import DmError, SourceText
from dmgen.graph.queries import QueryRunner, scans
from dmgen.language.evaluation.host import Host, TableInfo
from dmgen.language.evaluation.program import evaluate_row_rule
from dmgen.library.registry import BUILTINS
from dmgen.plan.exprs import COUNT, all_of
from dmgen.plan.nodes import Plan, Scan
from dmgen.plan.steps import summarise, where
from dmgen.plan.types import Record, Type
from dmgen.project.program_files import ProgramFiles
from dmgen.project.sparse_columns import ColumnPath, field_names, visible_paths, without_hidden_fields

# No cell holds this ID, because it starts with a Unicode noncharacter.
_UNMATCHABLE_USER_ID = "\U0010ffffanonymous"


class _EvaluationState(threading.local):
    # The tables whose rules this thread is evaluating.
    tables: tuple[str, ...] = ()
    # See `RowSecurity.allowing_names`.
    named: Collection[str] = ()
    sparse_names: dict[str, set[str]] | None = None


class RowSecurity:
    """Provides tables as the viewer may read them. `rule_host` returns a host in which `$User` is the given user."""

    def __init__(self, queries: QueryRunner, files: ProgramFiles, rule_host: Callable[[User], Host]) -> None:
        # The IDs of the other tables that the rules so far have read, such as a table of team members.
        self.rule_inputs: set[str] = set()
        self._queries = queries
        self._tables = queries.tables
        self._files = files
        self._rule_host = rule_host
        self._filtered: dict[Scan, Plan] = {}
        self._visible_paths: dict[Plan, set[ColumnPath]] = {}
        self._evaluating = _EvaluationState()

    def table(self, name: str, needs_all_rows: bool = True) -> TableInfo:
        scan = self._tables.scan(name, needs_all_rows)
        table = self._tables.table_of(scan)
        rows: Plan = scan
        if table.row_rule:
            rows = self._without_hidden_fields(table, scan, self._filtered_rows(scan, table.row_rule))
            self._tables.privacy.register_rows(rows, table.id, table.private)
        return TableInfo(table.id, rows, table.private, table.range_column, table.range_last)

    @contextmanager
    def allowing_names(self, names: Collection[str]) -> Iterator[dict[str, set[str]]]:
        """Let programs refer to the hidden columns and fields with these lower-case names. They hold only nulls.

        It yields a dict that collects the sparse column names of each table with a rule that this thread reads.
        """
        outer = self._evaluating.named, self._evaluating.sparse_names
        self._evaluating.named, self._evaluating.sparse_names = names, (collected := dict[str, set[str]]())
        try:
            yield collected
        finally:
            self._evaluating.named, self._evaluating.sparse_names = outer

    def without_hidden_columns(self, listed: Iterable[Record]) -> list[Record]:
        """Remove hidden columns from the rows of `$User.tables`, which list the columns as they are stored."""

        def columns(table_id: str, stored: list[str] | None) -> list[str] | None:
            with suppress(DmError), self.allowing_names(()):
                table = self._tables.catalog.load(table_id, NOTHING)
                return list(self.table(table_id).plan.refs) if table.row_rule and table.sparse_columns else stored
            return None

        return [(table_id, *others, columns(table_id, stored)) for table_id, *others, stored in listed]

    def row_count(self, name: str) -> int:
        table = self.table(name)
        if isinstance(table.plan, Scan):
            return self._tables.row_count(table.id)
        return int(self._queries.rows(summarise(table.plan, {}, {"rows": COUNT}), f"the rows of {table.id}")[0][0])

    def _filtered_rows(self, scan: Scan, rule: SourceText) -> Plan:
        if scan in self._filtered:
            return self._filtered[scan]
        rows = self._apply_rule(scan, rule)
        self.rule_inputs.update(each.table for each in scans(rows) if each != scan)
        # A rule that read a part of a database's table may give another result once more of it is fetched.
        if self._tables.are_whole():
            self._filtered[scan] = rows
        return rows

    def _without_hidden_fields(self, table: LoadedTable, scan: Scan, rows: Plan) -> Plan:
        if not table.sparse_columns:
            return rows
        if rows not in self._visible_paths:
            self._visible_paths[rows] = visible_paths(
                scan, rows, table.sparse_columns, lambda plan: self._queries.rows(plan, f"the columns of {table.id}")[0]
            )
        sparse = set(table.sparse_columns)
        names = set(field_names(Type("row", fields=tuple(each for each in scan.fields if each.name in sparse))))
        if self._evaluating.sparse_names is not None:
            self._evaluating.sparse_names[table.id] = names
        # A rule is trusted, so the rule of another table may refer to any column of this one.
        allowed = names if self._evaluating.tables else self._evaluating.named
        return without_hidden_fields(rows, sparse, self._visible_paths[rows], table.declared_names, allowed)

    def _apply_rule(self, scan: Scan, rule: SourceText) -> Plan:
        outer, user = self._evaluating.tables, self._tables.catalog.context.user
        if scan.table in outer:
            raise DmError(f"The rule of {scan.table} reads that table itself.")
        # `null == null` is true, so rows without an owner would match the anonymous viewer. A second ID excludes them.
        users = [user] if user.id is not None else [user, User(_UNMATCHABLE_USER_ID, user.groups)]
        self._evaluating.tables = (*outer, scan.table)
        try:
            module = self._files.parse(rule)
            for error in self._files.syntax_errors[rule.path]:
                raise error
            conditions = [evaluate_row_rule(module, scan, self._rule_host(each), BUILTINS) for each in users]
        except DmError as error:
            message = f"{scan.table} is closed, as its rule cannot be evaluated. {error.message}"
            # A hint may list the columns that only hidden rows have.
            is_safe = not any(table.row_rule and table.sparse_columns for table in list(self._tables.loaded.values()))
            raise DmError(message, error.span, error.hint if is_safe else None) from None
        finally:
            self._evaluating.tables = outer
        return where(scan, all_of(dict.fromkeys(conditions)))
