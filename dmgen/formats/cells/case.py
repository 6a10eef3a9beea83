"""All that bears on one column's type, and the ways in which it can be found wanting."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from dmgen.errors import DmError
from dmgen.formats.cells.chunk import ValueExample
from dmgen.formats.cells.survey import ColumnStats
from dmgen.formats.request import ReadRequest, quote_value, toml_key, toml_string
from dmgen.plan.types import Ambiguity

_MISSING_PATTERNS = ("blank", "marker")


class InferredType(NamedTuple):
    type: pa.DataType
    convert: Callable[[pa.Array], pa.Array] | None = None
    ambiguity: Ambiguity | None = None


TEXT = InferredType(pa.string())


class TableConventions(NamedTuple):
    """What the whole table shows of its writer's ways, for a column that does not show it itself."""

    patterns: frozenset[str]
    delimiters: frozenset[str]


@dataclass(frozen=True)
class ColumnEvidence:
    name: str
    stats: ColumnStats
    conventions: TableConventions
    request: ReadRequest
    # From the settings `types` and `date_format`.
    declared_type: str | None
    date_format: str | None

    @property
    def value_count(self) -> int:
        return self.stats.total(*self.stats.by_pattern) - self.stats.total(*_MISSING_PATTERNS)

    @property
    def is_stored_as_text(self) -> bool:
        return self.stats.source_types <= {"string", "text"}

    def first_outside(self, forms: Iterable[str]) -> ValueExample | None:
        others = [
            example for form, example in self.stats.by_pattern.items() if form not in (*forms, *_MISSING_PATTERNS)
        ]
        return others[0]._replace(total=sum(example.total for example in others)) if others else None

    def reject_value(self, example: ValueExample, wanted: str, *settings: str) -> InferredType:
        more = f", nor are {example.total - 1:,} more" if example.total > 2 else ""
        # A value with a digit may be a real figure, which `null` would drop from every sum.
        as_null = [] if any(map(str.isdigit, example.value)) else [f"null = [{toml_string(example.value)}]"]
        cure = self.request.setting_hint(*as_null, *settings, self.types_setting("text"))
        return self.keep_as_text(f"{example} is not {wanted}{more}", f"correct the value, or {cure}")

    def keep_as_text(self, cause: str, cure: str, ambiguous: bool = False) -> InferredType:
        """The column stays text, unless it was declared to be something else."""
        column = f"Column {quote_value(self.name)} of {self.request.table_id}"
        if self.declared_type:
            raise DmError(f"{column} cannot be read as `{self.declared_type}`: {cause}.", hint=cure)
        state = "cannot be read:" if ambiguous else "is text, because"
        return TEXT._replace(ambiguity=Ambiguity(f"{column} {state} {cause}. {cure[0].upper()}{cure[1:]}.", ambiguous))

    def types_setting(self, kind: str) -> str:
        return f'types = {{ {toml_key(self.name)} = "{kind}" }}'
