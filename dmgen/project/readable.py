"""Tables as the viewer may read them: a `rows` rule becomes a `Where` that no program can take off."""

from __future__ import annotations

import threading
from collections.abc import Callable

from dmgen.catalog.users import User
from dmgen.errors import DmError, SourceText
from dmgen.language.host import Host, TableInfo
from dmgen.language.rules import rule_condition
from dmgen.library.registry import builtins
from dmgen.plan.exprs import COUNT, all_of
from dmgen.plan.nodes import Plan, Scan
from dmgen.plan.steps import summarise, where
from dmgen.project.programs import ProgramFiles
from dmgen.steering.queries import Queries

# An ID that no cell holds, as it starts with a code point that is not a character.
_STRANGER = "\U0010ffffanonymous"


class _Evaluating(threading.local):
    tables: tuple[str, ...] = ()


class Readable:
    """`rule_host` gives the host for a rule, in which `$User` is the given one."""

    def __init__(self, queries: Queries, files: ProgramFiles, rule_host: Callable[[User], Host]) -> None:
        self._queries = queries
        self._tables = queries.tables
        self._files = files
        self._rule_host = rule_host
        self._ruled: dict[str, Plan] = {}
        self._evaluating = _Evaluating()

    def table(self, name: str) -> TableInfo:
        scan = self._tables.scan(name)
        table = self._tables.load(scan.table)
        if table.rule and table.id not in self._ruled:
            rows = self._under_rule(scan, table.rule)
            self._tables.privacy.admit(rows, table.id, table.private)
            self._ruled[table.id] = rows
        return TableInfo(table.id, self._ruled.get(table.id, scan), table.private, table.range_column, table.range_last)

    def row_count(self, name: str) -> int:
        table = self.table(name)
        if isinstance(table.plan, Scan):
            return self._tables.row_count(table.id)
        return int(self._queries.rows(summarise(table.plan, {}, {"rows": COUNT}), f"the rows of {table.id}")[0][0])

    def _under_rule(self, scan: Scan, rule: SourceText) -> Plan:
        outer, user = self._evaluating.tables, self._tables.catalog.context.user
        if scan.table in outer:
            raise DmError(f"The rule of {scan.table} reads that table itself.")
        # As `==` takes null for a value, the rows that belong to nobody would be the anonymous reader's own.
        readers = [user] if user.id is not None else [user, User(_STRANGER, user.groups)]
        self._evaluating.tables = (*outer, scan.table)
        try:
            module = self._files.parse(rule)
            for error in self._files.syntax_errors[rule.path]:
                raise error
            conditions = [rule_condition(module, scan, self._rule_host(each), builtins()) for each in readers]
        except DmError as error:
            message = f"{scan.table} is closed, as its rule cannot be evaluated. {error.message}"
            raise DmError(message, error.span, error.hint) from None
        finally:
            self._evaluating.tables = outer
        return where(scan, all_of(dict.fromkeys(conditions)))
