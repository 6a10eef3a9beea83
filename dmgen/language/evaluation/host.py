"""The interface through which evaluation reaches the outside. The language itself reads no file and runs no query."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import NamedTuple, Protocol

from dmgen.errors import SourceText
from dmgen.language.syntax.ast import Module
from dmgen.plan.checks.privacy import PrivacyFlow
from dmgen.plan.locale import Locale
from dmgen.plan.nodes import Expr, Parameter, Plan, Scan
from dmgen.plan.types import Field, Record


class TableInfo(NamedTuple):
    """A table of the catalog, as one viewer sees it."""

    id: str
    # The rows that the viewer may see.
    plan: Plan
    private: tuple[str, ...] = ()
    # The column of the default range, and how far back it goes, as a duration literal.
    range_column: str | None = None
    range_last: str | None = None


class Host(Protocol):
    """Gives a program its clock, imports, viewer, services and tables, and runs its queries."""

    def now(self) -> datetime:
        """Return the current time in the project's zone. It is fixed for the duration of a build."""

    def is_future(self, value: date) -> bool:
        """Return whether a date is in the future. Unlike `now`, this lets a build be reused while it is False."""

    def locale(self) -> Locale:
        """Return the project's locale, for number and date formats."""

    def translate(self, english: str, /, **values: object) -> str:
        """Return one of the page's own phrases in the project's language, with each `{name}` replaced."""

    def imported(self, importer: SourceText, path: str) -> Module: ...

    def user(self) -> tuple[str | None, Sequence[str]]:
        """Return the viewer's ID and groups."""

    def listed_tables(self, *, of_owner: bool) -> Sequence[Record]:
        """Return the ID, service, description and columns of each table of the viewer or the program's owner."""

    def channels(self) -> Sequence[str]:
        """Return the names under [notify] in dmgen.toml."""

    def send(self, service: str, message: str, arguments: Mapping[str, object]) -> object:
        """Send a message to a service, and return its response: a Plan for a table, or else a plain value."""

    def broadcast(self, message: str, arguments: Mapping[str, object]) -> Mapping[str, object]:
        """Send a message to every service that takes it, and return the responses by service."""

    def flow(self, plan: Plan) -> PrivacyFlow:
        """Return which parts of a table come from private columns."""

    def table(self, name: str, needs_all_rows: bool = True) -> TableInfo:
        """Return the table with this ID. Without `needs_all_rows`, it may lack rows before its default range."""

    def rows(self, plan: Plan) -> Sequence[Record]:
        """Run a plan that has no parameters, for a step whose shape depends on data."""

    def rows_in_any_state(self, plan: Plan, limit: int | None) -> Sequence[Record]:
        """Return the distinct rows that a plan has on any page and in any state of its inputs, sorted."""

    def inputs_beyond_enumeration(self, parameters: frozenset[Parameter]) -> Sequence[Parameter]:
        """Return those of a view's inputs that have too many states for the build to enumerate."""

    def is_enumerable(self, plan: Plan) -> bool:
        """Return whether the build can compute the plan for every state of its inputs."""

    def estimated_quantiles(self, scan: Scan, column: str, fractions: Sequence[float]) -> Sequence[float] | None:
        """Estimate quantiles from a column's cached t-digest. Return None if exact ones are cheap enough."""

    def sql_fields(self, parts: Sequence[str | Plan | Expr]) -> tuple[Field, ...]:
        """Check that a `Sql` query reads only the tables interpolated into it, and return its columns."""
