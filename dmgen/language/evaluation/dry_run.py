"""Checks a trigger without sending messages to services. Whatever needs a response waits until the trigger fires."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, cast

from dmgen.language.evaluation.expressions import ExpressionEvaluator
from dmgen.language.evaluation.host import Host


class SendDeferred(Exception):
    """Raised in place of sending a message. It is not a DmError, so no definition caches it as its result."""


@contextmanager
def dry_run(evaluator: ExpressionEvaluator) -> Iterator[None]:
    host = evaluator.host
    evaluator.host = cast(Host, _DryRunHost(host))
    try:
        yield
    finally:
        evaluator.host = host


class _DryRunHost:
    def __init__(self, host: Host) -> None:
        self._host = host

    def __getattr__(self, name: str) -> Any:
        return getattr(self._host, name)

    def send(self, *_: object) -> NoReturn:
        raise SendDeferred

    broadcast = send
