"""What a service.py uses to offer tables and to answer messages."""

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
    rows: Handler
    settings: TableSettings
    version: Handler | None = None


class MessageHandler(NamedTuple):
    handler: Handler
    allow: tuple[str, ...] | None
    timeout: int | None


class Service:
    """Each function may be plain or async, and takes the user first: `user.id` and `user.groups`."""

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
        """Offer a table with the function's name. It returns anything that Arrow can read.

        `version` is a function of the user whose result changes whenever the rows do; while it does not, the table
        is not asked for. The `rules` are `allow`, `rows` and `private`, as in service.toml.
        """

        def offer(function: F) -> F:
            self.fixed_tables[name or function.__name__] = TableHandler(function, _parse_rules(rules), version)
            return function

        return offer(function) if function else offer

    def tables(self, function: Any = None, /, *, version: Handler | None = None, **rules: object) -> Any:
        """Offer tables that depend on the user or on data. The function returns each one's function, by name."""

        def offer(function: F) -> F:
            self.listings.append(TableHandler(function, _parse_rules(rules), version))
            return function

        return offer(function) if function else offer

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
        """Answer the message with the function's name. A long job needs a `timeout` of its own, such as "10min"."""

        def offer(function: F) -> F:
            readers = None if allow is None else _parse_option("allow", list_of(text), allow)
            limit = None if timeout is None else _parse_option("timeout", time_limit, timeout)
            self.messages[name or function.__name__] = MessageHandler(function, readers, limit)
            return function

        return offer(function) if function else offer


def _parse_rules(given: Mapping[str, object]) -> TableSettings:
    for key in given.keys() - {"allow", "rows", "private"}:
        raise DmError(f"A table takes no `{key}` here.", hint="give `allow`, `rows`, `private` or `version`")
    return _parse_option("", section(TableSettings), {key: _as_toml(value) for key, value in given.items()})


def _parse_option(key: str, parse: Callable[[Any], T], value: object) -> T:
    try:
        return parse(_as_toml(value))
    except InvalidSettingError as invalid:
        raise DmError(f"`{key or invalid.keys[0]}` {invalid.message}.", hint=invalid.hint) from None


def _as_toml(value: object) -> object:
    return list(value) if isinstance(value, tuple | set) else value
