"""Rounds, once or for good."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NoReturn

from dmgen.automation.clock import JobBackoff
from dmgen.automation.rounds import AutomationRound
from dmgen.automation.state import AutomationStore
from dmgen.errors import DmError, DmErrors, suggest
from dmgen.project.project import Project, ProjectOptions


def run_once(root: Path, options: ProjectOptions, show: Callable[[str], None], *, dry: bool) -> None:
    if errors := AutomationRound(root, options, show, JobBackoff(), dry=dry).run():
        raise DmErrors(errors)


def run_forever(root: Path, options: ProjectOptions, show: Callable[[str], None]) -> NoReturn:
    """A round now, and one at the start of each minute. With `options.now`, the clock starts there and runs on."""
    Project(root, options)
    tell, rests, start, told = options.progress or show, JobBackoff(), time.monotonic(), ""

    def set_time() -> datetime | None:
        return options.now and options.now + timedelta(seconds=time.monotonic() - start)

    while True:
        minute = (now := set_time() or datetime.now(UTC)).replace(second=0, microsecond=0)
        try:
            current = options._replace(now=options.now and now.replace(microsecond=0))
            faults = str(DmErrors(AutomationRound(root, current, show, rests, dry=False).run()))
        except (DmError, DmErrors) as fault:
            faults = str(fault)
        except Exception:
            # It outlives a fault in dmgen itself, so that the other jobs keep their schedules.
            faults = f"dmgen failed:\n{traceback.format_exc()}"
        if faults and faults != told:
            tell(faults)
        told = faults
        while minute <= (now := set_time() or datetime.now(UTC)) < minute + timedelta(minutes=1):
            time.sleep(60 - (now - minute).total_seconds())


def discard_messages(root: Path, channel: str) -> int:
    """Drop the messages that wait for a channel, and give their number."""
    state = AutomationStore(root)
    with state.lock():
        waiting = state.pending()
        if not (dropped := [each for each in waiting if each.message.channel == channel]):
            channels = dict.fromkeys(each.message.channel for each in waiting)
            raise DmError(f'No message waits for "{channel}".', hint=suggest(channel, channels, "channels with some"))
        state.remove(*dropped)
    return len(dropped)
