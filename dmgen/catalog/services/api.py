"""The public `Service` class, with which a service.py registers its tables and messages."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar, overload

from dmgen.errors import DmError
from dmgen.settings.schema import InvalidSettingError, list_of, section, text, time_limit
from dmgen.settings.service import TableSettings

Handler = Callable[..., Any]
F = TypeVar("F", bound=Handler)
T = TypeVar("T")


class TableHandler(NamedTuple):
    """A function under `@service.table` or `@service.tables`, with the decorator's options."""

    rows: Handler
    settings: TableSettings
    version: Handler | None = None


class MessageHandler(NamedTuple):
    """A function under `@service.message`, with the decorator's options."""

    handler: Handler
    allow: tuple[str, ...] | None
    timeout: int | None


class Service:
    """Collects the functions of a service, through its decorators.

    Each function may be plain or async, and takes the user first: `user.id` and `user.groups`.
    """

    def __init__(self) -> None:
        self.fixed_tables: dict[str, TableHandler] = {}
        self.listings: list[TableHandler] = []
        self.messages: dict[str, MessageHandler] = {}

    @overload
    def table(self, function: F, /) -> F: ...

    @overload
    def table(
        self, /, *, name: str | None = None, version: Handler | None = None, **rules: object
    ) -> Callable[[F], F]: ...

    def table(
        self, function: Any = None, /, *, name: str | None = None, version: Handler | None = None, **rules: object
    ) -> Any:
        """Register a table with the function's name. The function returns anything that Arrow can read.

        `version` is a function of the user whose result changes whenever the rows do; while it does not, the table
        is not read again. The `rules` are `allow`, `rows` and `private`, as in service.toml.
        """

        def register(function: F) -> F:
            self.fixed_tables[name or function.__name__] = TableHandler(function, _parse_rules(rules), version)
            return function

        return register(function) if function else register

    def tables(self, function: Any = None, /, *, version: Handler | None = None, **rules: object) -> Any:
        """Register tables that depend on the user or on data. The function returns each one's function, by name."""

        def register(function: F) -> F:
            self.listings.append(TableHandler(function, _parse_rules(rules), version))
            return function

        return register(function) if function else register

    @overload
    def message(self, function: F, /) -> F: ...

    @overload
    def message(
        self, /, *, name: str | None = None, allow: Sequence[str] | None = None, timeout: str | None = None
    ) -> Callable[[F], F]: ...

    def message(
        self,
        function: Any = None,
        /,
        *,
        name: str | None = None,
        allow: Sequence[str] | None = None,
        timeout: str | None = None,
    ) -> Any:
        """Register a message with the function's name. A long job needs its own `timeout`, such as "10min"."""

        def register(function: F) -> F:
            allowed = None if allow is None else _parse_option("allow", list_of(text), allow)
            limit = None if timeout is None else _parse_option("timeout", time_limit, timeout)
            self.messages[name or function.__name__] = MessageHandler(function, allowed, limit)
            return function

        return register(function) if function else register


def _parse_rules(rules: Mapping[str, object]) -> TableSettings:
    for key in rules.keys() - {"allow", "rows", "private"}:
        raise DmError(f"A table takes no `{key}` here.", hint="give `allow`, `rows`, `private` or `version`")
    return _parse_option("", section(TableSettings), {key: _as_toml(value) for key, value in rules.items()})


def _parse_option(key: str, parse: Callable[[Any], T], value: object) -> T:
    try:
        return parse(_as_toml(value))
    except InvalidSettingError as error:
        raise DmError(f"`{key or error.keys[0]}` {error.message}.", hint=error.hint) from None


def _as_toml(value: object) -> object:
    return list(value) if isinstance(value, tuple | set) else value
