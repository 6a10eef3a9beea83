"""A plan once it has been written as SQL."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from dmgen.plan.types import Type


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
