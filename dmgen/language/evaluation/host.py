"""What evaluation needs from outside. The language itself reads no file and runs no query."""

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
    id: str
    # The rows that the user may see.
    plan: Plan
    private: tuple[str, ...] = ()
    # The column of the default range, and how far back it goes, as a duration literal.
    range_column: str | None = None
    range_last: str | None = None


class Host(Protocol):
    def now(self) -> datetime:
        """The clock, in the project's zone. It stands still during a build."""

    def is_future(self, moment: date) -> bool:
        """Unlike `now`, this leaves a build reusable for as long as the answer stays the same."""

    def locale(self) -> Locale:
        """The project's locale, which formats follow."""

    def imported(self, importer: SourceText, path: str) -> Module: ...

    def user(self) -> tuple[str | None, Sequence[str]]:
        """The viewer's ID and groups."""

    def listed_tables(self, *, of_owner: bool) -> Sequence[Record]:
        """The ID, service, description and columns of each table of the viewer, or of the program's owner."""

    def channels(self) -> Sequence[str]:
        """The names under [notify] in dmgen.toml."""

    def send(self, service: str, message: str, arguments: Mapping[str, object]) -> object:
        """The reply: a Plan for a table, or else a plain value."""

    def broadcast(self, message: str, arguments: Mapping[str, object]) -> Mapping[str, object]:
        """The replies, by service."""

    def flow(self, plan: Plan) -> PrivacyFlow:
        """What in a table comes from private columns."""

    def table(self, name: str) -> TableInfo:
        """The table that this name means."""

    def rows(self, plan: Plan) -> Sequence[Record]:
        """Run a plan that has no parameters, for a step whose shape depends on data."""

    def rows_in_any_state(self, plan: Plan, most: int | None) -> Sequence[Record]:
        """The different rows that a plan gives on any page and in any state of its inputs, sorted."""

    def merged_inputs(self, parameters: frozenset[Parameter]) -> Sequence[Parameter]:
        """Of a view's inputs, those with so many states that a page should merge partial results for them."""

    def is_listable(self, plan: Plan) -> bool:
        """Whether the build can work the plan out for every state of its inputs."""

    def estimated_quantiles(self, scan: Scan, column: str, fractions: Sequence[float]) -> Sequence[float] | None:
        """From the summary kept with a table's column, or None where the table is small enough to ask exactly."""

    def sql_fields(self, parts: Sequence[str | Plan | Expr]) -> tuple[Field, ...]:
        """Check that a query reads only what its parts give it, and give its columns."""
