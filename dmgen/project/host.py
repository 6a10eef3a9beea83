"""The project, as the language sees it."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from dmgen.errors import SourceText
from dmgen.language.host import Module, TableInfo
from dmgen.plan.nodes import Expr, Literal, Plan, Rows, Scan, Values
from dmgen.plan.types import Field, Record
from dmgen.project.programs import ProgramFiles
from dmgen.steering.queries import Queries
from dmgen.steering.sketches import EXACT_ROWS, Sketches


class ProjectHost:
    """A `now` with no zone is a reading of the project's clock."""

    def __init__(
        self, files: ProgramFiles, queries: Queries, sketches: Sketches, zone: str, now: datetime | None
    ) -> None:
        self._files = files
        self._queries = queries
        self._sketches = sketches
        project_zone = UTC if zone == "UTC" else ZoneInfo(zone)
        clock = now or datetime.now(UTC).replace(microsecond=0)
        self._now = clock.astimezone(project_zone) if clock.tzinfo else clock.replace(tzinfo=project_zone)
        # Whether anything that was built depends on the time of the build, or on which tables there are.
        self.read_clock = False
        self.listed_tables = False

    def now(self) -> datetime:
        self.read_clock = True
        return self._now

    def is_future(self, moment: date) -> bool:
        is_future = moment > self._now if isinstance(moment, datetime) else moment > self._now.date()
        self.read_clock |= is_future
        return is_future

    def imported(self, importer: SourceText, path: str) -> Module:
        return self._files.imported(importer, path)

    def table_ids(self) -> Sequence[str]:
        self.listed_tables = True
        return self._queries.tables.catalog.ids()

    def table(self, name: str) -> TableInfo:
        scan = self._queries.tables.scan(name)
        loaded = self._queries.tables.load(scan.table)
        return TableInfo(scan, loaded.range_column, loaded.range_last)

    def rows(self, plan: Plan) -> Sequence[Record]:
        return self._queries.rows(plan, f"for a step's shape ({', '.join(plan.refs)})")

    def estimated_quantiles(self, scan: Scan, column: str, fractions: Sequence[float]) -> Sequence[float] | None:
        if self._queries.tables.row_count(scan.table) <= EXACT_ROWS:
            return None
        digest = self._sketches.digest(scan.table, column)
        return None if digest.is_empty() else [digest.quantile(fraction) for fraction in fractions]

    def sql_fields(self, parts: Sequence[str | Plan | Expr]) -> tuple[Field, ...]:
        return self._queries.engine.sql_fields([part if isinstance(part, str) else _stand_in(part) for part in parts])


def _stand_in(part: Plan | Expr) -> Plan | Expr:
    """Only its types matter for the columns of a query, and a part with parameters cannot be run as it is."""
    if not part.parameters:
        return part
    return Values(part.fields, Rows()) if isinstance(part, Plan) else Literal(None, part.type)
