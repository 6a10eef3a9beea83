"""In a dry run, a trigger's block asks no service, as a `Send` there may change something."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from dmgen.language.document import Block, Trigger
from dmgen.language.host import Host
from dmgen.plan.nodes import Plan


class DryRunStopped(Exception):
    """A block has reached a `Send` or a `Broadcast`. The text says which."""


class DryRunHost:
    """A host that passes on the requests of conditions, and stops a block at its first."""

    def __init__(self, host: Host) -> None:
        self._host, self._is_in_block = host, False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._host, name)

    def guarded(self, trigger: Trigger) -> Trigger:
        return replace(trigger, actions=partial(self._run_block, trigger.actions))

    def send(self, service: str, message: str, arguments: Mapping[str, object]) -> object:
        if self._is_in_block:
            raise DryRunStopped(f'"{message}" to the service {service}')
        return self._host.send(service, message, arguments)

    def broadcast(self, message: str, arguments: Mapping[str, object]) -> Mapping[str, object]:
        if self._is_in_block:
            raise DryRunStopped(f'"{message}" to every service')
        return self._host.broadcast(message, arguments)

    def _run_block(self, actions: Callable[[Plan | None], tuple[Block, ...]], new: Plan | None) -> tuple[Block, ...]:
        self._is_in_block = True
        try:
            return actions(new)
        finally:
            self._is_in_block = False
