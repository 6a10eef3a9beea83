"""One SQL query, as it is put together from a common table expression for each step."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import count
from typing import NamedTuple

from dmgen.plan.types import INT, Type

# MERGED: A plan once it has been written as SQL.


class OrderKey(NamedTuple):
    sql: str
    type: Type
    descending: bool = False

    def __str__(self) -> str:
        return f"{self.sql} {'DESC' if self.descending else 'ASC'} NULLS LAST"


class Relation(NamedTuple):
    """SQL tables have no order, so each carries columns that give its rows theirs. Unused ones cost nothing."""

    name: str
    # The SQL name of each column. Users' names stay out of the SQL, where letter case would not tell them apart.
    columns: Mapping[str, str]
    # No two rows tie on all of these.
    order: tuple[OrderKey, ...]
    # Whether it only filters and computes on a stored table: cheaper to repeat than to keep, and already in order.
    is_streaming: bool = False


def order_by(keys: Iterable[OrderKey]) -> str:
    listed = ", ".join(map(str, keys))
    return f" ORDER BY {listed}" if listed else ""


# Planning takes the square of the number of named steps, so past a few, short ones stand where they are used.
_MAX_CTES_BEFORE_INLINING = 100
_MAX_INLINE_LENGTH = 1000


class QueryBuilder:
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
        streams: bool = False,
        is_cheap: bool = False,
    ) -> Relation:
        if (
            (streams or is_cheap)
            and columns
            and len(self._definitions) >= _MAX_CTES_BEFORE_INLINING
            and len(select) <= _MAX_INLINE_LENGTH
        ):
            return Relation(f"({select})", columns, tuple(order), streams)
        name = f"dmgen_{next(self._numbers)}"
        self._definitions.append(f"{name} AS {'NOT MATERIALIZED ' if streams else ''}({select})")
        return Relation(name, columns, tuple(order), streams)

    def select(
        self, columns: Mapping[str, str], order: Iterable[OrderKey], tail: str, *, streams: bool = False
    ) -> Relation:
        """Define a step from the SQL of its columns and order keys. Each gets a name that no other step has."""
        order = list(order)
        names = {sql: self.column_name() for sql in [*columns.values(), *(key.sql for key in order)]}
        listed = ", ".join(f"{sql} AS {name}" for sql, name in names.items())
        keys = {names[key.sql]: key._replace(sql=names[key.sql]) for key in reversed(order)}
        kept = [keys[name] for name in dict.fromkeys(names[key.sql] for key in order)]
        named = {column: names[sql] for column, sql in columns.items()}
        return self.define(f"SELECT {listed} {tail}", named, kept, streams=streams)

    def collapse_order(self, source: Relation) -> Relation:
        """Each sort and join adds order keys, so a long chain of them would grow with the square of its length."""
        place = OrderKey(f"row_number() OVER ({order_by(source.order)})", INT)
        return self.select(source.columns, [place], f"FROM {source.name}")
