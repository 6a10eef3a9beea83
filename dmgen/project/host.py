"""The project's implementation of `Host`, through which the language reads tables, imports files and runs queries."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any, cast
from zoneinfo import ZoneInfo

from dmgen.catalog.access.users import User
from dmgen.errors import DmError, SourceText
from dmgen.graph.queries import QueryRunner
from dmgen.graph.sketches import MAX_EXACT_ROWS, ColumnSketches
from dmgen.graph.view_results import ViewResults
from dmgen.language.evaluation.host import Host, TableInfo
from dmgen.language.syntax.ast import Module
from dmgen.plan.checks.privacy import PrivacyFlow
from dmgen.plan.locale import Locale
from dmgen.plan.nodes import Expr, InlineRows, Literal, Parameter, Plan, Scan, Values
from dmgen.plan.types import Field, Record
from dmgen.project.program_access import require_audience
from dmgen.project.program_files import ProgramFiles
from dmgen.project.project import Project
from dmgen.project.row_security import RowSecurity
from dmgen.project.user_tables import owner_tables, viewer_tables
from dmgen.site.user_cache import cached_locale
from dmgen.threads import OnceCache
from dmgen.views.words import Translator

if TYPE_CHECKING:
    from dmgen.catalog.services.messages import MessageSender


class ProjectHost:
    """The host of one run. `Host` documents its methods."""

    def __init__(self, project: Project, files: ProgramFiles, results: ViewResults, sketches: ColumnSketches) -> None:
        queries = results.queries
        self.row_security = RowSecurity(queries, files, lambda user: cast(Host, _RuleHost(self, queries, user)))
        self.imports: set[str] = set()
        # Whether the result depends on the time of the build, or on service responses, which have no fingerprint.
        self.used_clock = False
        self.used_services = False
        self.warnings: list[str] = []
        self._project = project
        self._files = files
        self._queries = queries
        self._results = results
        self._sketches = sketches
        self._evaluating = threading.local()
        self._once = OnceCache()
        zone = UTC if project.settings.timezone == "UTC" else ZoneInfo(project.settings.timezone)
        self._now = project.now.astimezone(zone)

    @property
    def program(self) -> str:
        """The name of the program that this thread is evaluating. `$Dev` is its owner."""
        return getattr(self._evaluating, "program", "")

    @program.setter
    def program(self, name: str) -> None:
        self._evaluating.program = name

    def now(self) -> datetime:
        self.used_clock = True
        return self._now

    def is_future(self, value: date) -> bool:
        is_future = value > self._now if isinstance(value, datetime) else value > self._now.date()
        self.used_clock |= is_future
        return is_future

    def locale(self) -> Locale:
        return self._once.get("locale", lambda: cached_locale(self._project.settings.locale))

    def translate(self, english: str, /, **values: object) -> str:
        return Translator(self._project.settings.translations)(english, **values)

    def imported(self, importer: SourceText, path: str) -> Module:
        module = self._files.imported(importer, path)
        require_audience(module, self._project.viewer)
        self.imports.add(module.source.path)
        return module

    def user(self) -> User:
        return self._project.viewer

    def listed_tables(self, *, of_owner: bool) -> Sequence[Record]:
        # The result outlasts this evaluation, so its row rules must see real rows.
        with self._queries.tables.outside_planning():
            tables = self._once.get("tables", lambda: self.row_security.without_hidden_columns(self.stored_tables()))
        if not of_owner:
            return tables
        return owner_tables(self._project, self._files.owner(self._files.path_of(self.program)), tables)

    def stored_tables(self) -> list[Record]:
        """Return the viewer's tables with all their columns, including those that row rules hide."""
        self.used_services = True
        return self._once.get("stored tables", lambda: viewer_tables(self._project, self.warnings))

    def channels(self) -> Sequence[str]:
        return list(self._project.settings.notify)

    def send(self, service: str, message: str, arguments: Mapping[str, object]) -> object:
        return self._responses(lambda sender: {service: sender.send(service, message, arguments)})[service]

    def broadcast(self, message: str, arguments: Mapping[str, object]) -> Mapping[str, object]:
        return self._responses(lambda sender: sender.broadcast(message, arguments))

    def table(self, name: str, needs_all_rows: bool = True) -> TableInfo:
        return self.row_security.table(name, needs_all_rows)

    def flow(self, plan: Plan) -> PrivacyFlow:
        return self._queries.tables.privacy.flow(plan)

    def rows(self, plan: Plan) -> Sequence[Record]:
        self._queries.tables.privacy.require_public(plan)
        self._queries.require_convertible(plan, {}, "for a step's shape")
        return self._queries.rows(plan, f"for a step's shape ({', '.join(plan.refs)})")

    def rows_in_any_state(self, plan: Plan, limit: int | None) -> Sequence[Record]:
        return self._results.rows_in_any_state(plan, limit, f"for a step's shape ({', '.join(plan.refs)})")

    def inputs_beyond_enumeration(self, parameters: frozenset[Parameter]) -> Sequence[Parameter]:
        return self._results.inputs_beyond_enumeration(parameters)

    def is_enumerable(self, plan: Plan) -> bool:
        return self._results.is_enumerable(plan)

    def estimated_quantiles(self, scan: Scan, column: str, fractions: Sequence[float]) -> Sequence[float] | None:
        tables = self._queries.tables
        if tables.row_count(scan.table) <= MAX_EXACT_ROWS or tables.table_of(scan).cluster_rows:
            return None
        if column in scan.unfetched or tables.is_provisional():
            return None
        digest = self._sketches.digest(scan.table, column)
        return None if digest.is_empty() else [digest.quantile(fraction) for fraction in fractions]

    def sql_fields(self, parts: Sequence[str | Plan | Expr]) -> tuple[Field, ...]:
        return self._queries.engine.sql_fields([_without_parameters(part) for part in parts])

    def _responses(self, send: Callable[[MessageSender], Mapping[str, object]]) -> dict[str, object]:
        """Send messages, and return the responses by service. A table in a response becomes its plan."""
        # This loads pyarrow.compute, which a build from cached tables otherwise does not need.
        from dmgen.catalog.services.messages import MessageSender, TableResult  # noqa: PLC0415

        if self._queries.tables.is_provisional():
            raise DmError("A message cannot be sent before the rows that its arguments depend on are fetched.")
        self.used_services = True
        responses = send(self._once.get("messages", lambda: MessageSender(self._project.catalog)))
        return {
            service: self.table(response.table_id).plan if isinstance(response, TableResult) else response
            for service, response in responses.items()
        }


class _RuleHost:
    """The host for evaluating a row rule. A rule is trusted project code, so it may read every row and column."""

    def __init__(self, host: ProjectHost, queries: QueryRunner, user: User) -> None:
        self._host = host
        self._queries = queries
        self._user = user

    def __getattr__(self, name: str) -> Any:
        return getattr(self._host, name)

    def user(self) -> User:
        return self._user

    def flow(self, plan: Plan) -> PrivacyFlow:
        return PrivacyFlow()

    def listed_tables(self, *, of_owner: bool) -> Sequence[Record]:
        # Removing the hidden columns would need the result of the very rule that is being evaluated.
        return self._host.stored_tables()

    def rows(self, plan: Plan) -> Sequence[Record]:
        return self._queries.rows(plan, "for a rule")


def _without_parameters(part: str | Plan | Expr) -> str | Plan | Expr:
    """Replace a part that has parameters, and so cannot be run, by an empty one of the same type."""
    if isinstance(part, str) or not part.parameters:
        return part
    return Values(part.fields, InlineRows()) if isinstance(part, Plan) else Literal(None, part.type)
