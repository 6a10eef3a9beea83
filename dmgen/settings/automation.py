"""The settings under [auto] in dmgen.toml."""

from __future__ import annotations

from dataclasses import dataclass

from dmgen.settings.cron import cron
from dmgen.settings.schema import setting, text


@dataclass(frozen=True)
class AutomationSettings:
    # A schedule, or whether to build in every round.
    build: str | bool = setting(lambda value: value if isinstance(value, bool) else cron(value), True)
    # Whose rights the triggers of a program with no owner have.
    user: str | None = setting(text)
