"""Assembles one SQL query, with a common table expression (CTE) for each step of a plan."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import count
from typing import NamedTuple

from dmgen.plan.types import INT, Type

# Planning time is quadratic in the number of CTEs, so beyond this many, short steps are inlined as subqueries.
_MAX_CTES = 100
_MAX_INLINE_LENGTH = 1000


class OrderKey(NamedTuple):
    """One key of an ORDER BY clause."""

    sql: str
    type: Type
    descending: bool = False

    def __str__(self) -> str:
        return f"{self.sql} {'DESC' if self.descending else 'ASC'} NULLS LAST"


class Relation(NamedTuple):
    """A compiled plan: the name of its CTE (or a subquery), and its columns.

    SQL tables have no order, so a relation carries extra columns that define it. The engine drops the unused ones.
    """

    name: str
    # The SQL name of each column. Users' names are not used, because SQL ignores letter case.
    columns: Mapping[str, str]
    # No two rows tie on all of these.
    order: tuple[OrderKey, ...]
    # Whether it only filters and maps a stored table. It is then already in order, and not worth materialising.
    is_streaming: bool = False


def order_by(keys: Iterable[OrderKey]) -> str:
    listed = ", ".join(map(str, keys))
    return f" ORDER BY {listed}" if listed else ""


class QueryBuilder:
    """Collects the CTEs of one query, and generates their names and those of their columns."""

    def __init__(self) -> None:
        self._numbers = count(1)
        self._definitions: list[str] = []

    def column_name(self) -> str:
        return f"c{next(self._numbers)}"

    def with_ctes(self, select: str) -> str:
        return "WITH\n" + ",\n".join(self._definitions) + f"\n{select}" if self._definitions else select

    def define(
        self,
        select: str,
        columns: Mapping[str, str],
        order: Iterable[OrderKey],
        *,
        is_streaming: bool = False,
        is_cheap: bool = False,
    ) -> Relation:
        """Add a step with this SELECT. In a long query, one that `is_streaming` or `is_cheap` becomes a subquery."""
        may_inline = (is_streaming or is_cheap) and columns and len(select) <= _MAX_INLINE_LENGTH
        if may_inline and len(self._definitions) >= _MAX_CTES:
            return Relation(f"({select})", columns, tuple(order), is_streaming)
        name = f"dmgen_{next(self._numbers)}"
        self._definitions.append(f"{name} AS {'NOT MATERIALIZED ' if is_streaming else ''}({select})")
        return Relation(name, columns, tuple(order), is_streaming)

    def select(
        self, columns: Mapping[str, str], order: Iterable[OrderKey], tail: str, *, is_streaming: bool = False
    ) -> Relation:
        """Add a step that selects these columns and order keys under new names. `tail` is its SQL from FROM onwards."""
        order = list(order)
        names = {sql: self.column_name() for sql in [*columns.values(), *(key.sql for key in order)]}
        listed = ", ".join(f"{sql} AS {name}" for sql, name in names.items())
        keys = {names[key.sql]: key._replace(sql=names[key.sql]) for key in reversed(order)}
        unique_keys = [keys[name] for name in dict.fromkeys(names[key.sql] for key in order)]
        named = {column: names[sql] for column, sql in columns.items()}
        return self.define(f"SELECT {listed} {tail}", named, unique_keys, is_streaming=is_streaming)

    def collapse_order(self, source: Relation) -> Relation:
        """Replace the order keys with one row number. Sorts and joins add keys, so the SQL would grow quadratically."""
        position = OrderKey(f"row_number() OVER ({order_by(source.order)})", INT)
        return self.select(source.columns, [position], f"FROM {source.name}")
