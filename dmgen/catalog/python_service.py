"""What a service.py uses to offer tables."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, NoReturn, TypeVar

from dmgen.errors import DmError


class User(NamedTuple):
    """Whom a table is read for. A build is for an anonymous reader."""

    id: str | None = None
    groups: tuple[str, ...] = ()


F = TypeVar("F", bound=Callable[..., object])


class Service:
    def __init__(self) -> None:
        self.tables: dict[str, Callable[..., object]] = {}

    def table(self, function: F) -> F:
        """Offer a table with the function's name. It takes the user, and returns anything that Arrow can read."""
        self.tables[function.__name__] = function
        return function

    def message(self, function: F) -> NoReturn:
        raise DmError("`@service.message` is not supported by this version of dmgen.", hint="offer a `@service.table`")
