"""The main loop of `dmgen auto`. Each round runs the due fetches, fires triggers, sends messages and builds."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import Any, NoReturn
from zoneinfo import ZoneInfo

from dmgen.automation.firing import TriggerOutcome, evaluate_trigger
from dmgen.automation.schedule import JobBackoff, RoundClock
from dmgen.automation.store import AutomationStore, OutboxEntry, TriggerKey, TriggerMessage, TriggerRecord
from dmgen.automation.trigger_loading import DryRunStopped, declaration_test, load_triggers, programs_by_user
from dmgen.automation.trigger_matching import TriggerMatcher
from dmgen.catalog.access.users import User
from dmgen.errors import DmError, DmErrors, collect_errors, suggest
from dmgen.language.document import Trigger
from dmgen.project.commands.build import build
from dmgen.project.commands.fetch import list_fetchers, run_fetcher
from dmgen.project.program_files import ProgramFiles
from dmgen.project.project import Project, ProjectOptions
from dmgen.project.run import ProjectRun
from dmgen.settings.fetchers import FetcherDefinition
from dmgen.views.plain_text import printed_text


class AutomationRound:
    """One round. A job that fails stays due, and does not stop the other jobs.

    `show` receives printed values and a dry run's report. Progress goes to `options.progress`, if that is set.
    """

    def __init__(
        self, root: Path, options: ProjectOptions, show: Callable[[str], None], backoff: JobBackoff, *, dry: bool
    ) -> None:
        self._project = project = Project(root, options)
        self._show, self._log = show, options.progress or show
        self._backoff, self._dry_run = backoff, dry
        self._store = AutomationStore(project.root)
        self._errors: list[DmError] = []
        self._overdue: set[str] = set()

    def run(self) -> list[DmError]:
        """Run every stage, and return the errors of them all."""
        with nullcontext() if self._dry_run else self._store.lock():
            # The time is read only here, as the wait for the lock may have been long.
            zone, simulated = ZoneInfo(self._project.settings.timezone), self._project.options.now
            now = simulated or datetime.now(UTC).replace(microsecond=0)
            now = now.astimezone(zone) if now.tzinfo else now.replace(tzinfo=zone)
            self._clock = RoundClock(now, is_simulated=simulated is not None)
            for stage in (self._fetch, self._fire, self._deliver, self._build):
                with collect_errors(self._errors):
                    stage()
        return self._errors

    def _fetch(self) -> None:
        for fetcher in [] if self._project.options.offline else list_fetchers(self._project):
            schedule, work = fetcher.settings.schedule, partial(self._fetch_one, fetcher)
            if schedule and not self._run_if_due(f"fetch {fetcher.id}", schedule, work):
                self._overdue.update(fetcher.tables())

    def _fetch_one(self, fetcher: FetcherDefinition) -> None:
        fetched = run_fetcher(self._fresh_project(), fetcher)
        self._log("\n".join([*(f"note: {warning}" for warning in fetched.warnings), str(fetched)]))

    def _fire(self) -> None:
        if self._dry_run:
            for entry in self._store.pending():
                self._show(_preview("Would try again to send", entry.message))
        matcher = TriggerMatcher(self._store, self._clock, declaration_test(self._project.root))
        earlier_errors = len(self._errors)
        for user, paths in programs_by_user(self._project, self._errors).items():
            with (
                collect_errors(self._errors),
                ProjectRun(self._fresh_project(user, user=user.id, now=self._clock.now)) as run,
            ):
                self._fire_programs(run, user, paths, matcher)
        # After an error, no trigger counts as missing, as the one that failed may be it under a new name.
        if not self._dry_run and len(self._errors) == earlier_errors:
            self._store.record_triggers(matcher.newly_missing())

    def _fire_programs(self, run: ProjectRun, user: User, paths: list[Path], matcher: TriggerMatcher) -> None:
        triggers: dict[TriggerKey, Trigger] = {}
        for path in paths:
            with collect_errors(self._errors):
                found = load_triggers(run, path, self._errors, dry=self._dry_run)
                triggers |= {(run.files.name(path), trigger.name): trigger for trigger in found}
        records = matcher.match(user.id, triggers, run.results, self._errors)
        if not self._dry_run:
            self._store.record_triggers(matcher.changed(records))
        for record in records:
            with collect_errors(self._errors):
                self._fire_trigger(run, record, triggers[record.key])

    def _fire_trigger(self, run: ProjectRun, record: TriggerRecord, trigger: Trigger) -> None:
        run.host.program = record.program
        try:
            if outcome := evaluate_trigger(record, trigger, run.results, self._store, self._clock, self._overdue):
                self._record(outcome, record.sender)
        except DryRunStopped as call:
            self._show(f"Would fire {record.sender}, and send {call}. A dry run stops there.")

    def _record(self, outcome: TriggerOutcome, sender: str) -> None:
        for value in outcome.printed:
            self._show(printed_text(value))
        if self._dry_run:
            for message in outcome.messages:
                self._show(_preview("Would send", message))
        else:
            self._store.advance(outcome.job, outcome.checkpoint, outcome.keys, outcome.messages)
        if outcome.is_baseline:
            verb = "would record" if self._dry_run else "has recorded"
            self._log(f"{sender} {verb} {len(outcome.keys):,} keys as its baseline.")

    def _deliver(self) -> None:
        if self._dry_run or not (pending := self._store.pending()):
            return
        # Apprise is slow to import, and most rounds send nothing.
        from dmgen.automation.delivery import deliver  # noqa: PLC0415

        # Rejected messages go last, and back off separately, so that they delay no others.
        queues: dict[tuple[str, bool], list[OutboxEntry]] = {}
        for each in sorted(pending, key=lambda each: each.is_rejected):
            queues.setdefault((each.message.channel, each.is_rejected), []).append(each)
        for (channel, is_rejected), queue in queues.items():
            work = partial(deliver, channel, self._project.settings.notify.get(channel), queue, self._store, self._log)
            self._attempt(f"{'resend' if is_rejected else 'send'} {channel}", work)

    def _build(self) -> None:
        build_setting, files = self._project.settings.auto.build, ProgramFiles(self._project.root)
        if build_setting is False or not any(map(files.is_program, files.paths)):
            return
        if isinstance(build_setting, str):
            self._run_if_due("build the site", build_setting, self._build_site)
        elif not self._dry_run:
            # There is no backoff here, so that a fix is published at once.
            self._build_site()

    def _build_site(self) -> None:
        outcome = build(self._fresh_project(user=None), self._project.root / "dist")
        if outcome.pages_written:
            self._log(f"Built the site: {outcome.pages_written:,} of {outcome.pages:,} pages changed.")

    def _run_if_due(self, job: str, schedule: str, work: Callable[[], None]) -> bool:
        """Run a job if it is due. Return False if it was due but failed, or is backing off."""
        is_due, checkpoint = self._clock.check(self._store, job, schedule, starts_at_once=True)
        if is_due and self._dry_run:
            self._show(f"Would {job}.")
        elif is_due:
            if not self._attempt(job, work):
                return False
            self._store.advance(job, checkpoint)
        return True

    def _attempt(self, job: str, work: Callable[[], None]) -> bool:
        """Run a job unless it is backing off, and return whether it succeeded."""
        if self._backoff.is_waiting(job, self._clock):
            return False
        error_count = len(self._errors)
        with collect_errors(self._errors):
            work()
        self._backoff.record(job, self._clock, failed=len(self._errors) > error_count)
        return len(self._errors) == error_count

    def _fresh_project(self, viewer: User | None = None, **changes: Any) -> Project:
        """Open the project again, so that a job sees what the earlier jobs have changed."""
        return Project(self._project.root, self._project.options._replace(**changes), viewer)


def _preview(verb: str, message: TriggerMessage) -> str:
    content = indent(f"{message.title}\n{message.body}".rstrip(), "  ")
    return f'{verb} to "{message.channel}" for {message.sender}:\n{content}'


def run_once(root: Path, options: ProjectOptions, show: Callable[[str], None], *, dry: bool) -> None:
    if errors := AutomationRound(root, options, show, JobBackoff(), dry=dry).run():
        raise DmErrors(errors)


def run_forever(root: Path, options: ProjectOptions, show: Callable[[str], None]) -> NoReturn:
    """Run a round at once, and then at the start of each minute. `options.now` sets where the clock starts."""
    # Invalid settings should stop the command at start-up.
    Project(root, options)
    log, backoff, start, last_errors = options.progress or show, JobBackoff(), time.monotonic(), ""

    def simulated_time() -> datetime | None:
        return options.now and options.now + timedelta(seconds=time.monotonic() - start)

    while True:
        minute = (now := simulated_time() or datetime.now(UTC)).replace(second=0, microsecond=0)
        try:
            current = options._replace(now=options.now and now.replace(microsecond=0))
            errors = str(DmErrors(AutomationRound(root, current, show, backoff, dry=False).run()))
        except (DmError, DmErrors) as error:
            errors = str(error)
        except Exception:
            # The loop survives a bug in dmgen itself, so that the other jobs keep their schedules.
            errors = f"dmgen failed:\n{traceback.format_exc()}"
        if errors and errors != last_errors:
            log(errors)
        last_errors = errors
        while minute <= (now := simulated_time() or datetime.now(UTC)) < minute + timedelta(minutes=1):
            time.sleep(60 - (now - minute).total_seconds())


def discard_messages(root: Path, channel: str) -> int:
    """Delete a channel's pending messages, and return how many there were."""
    store = AutomationStore(root)
    with store.lock():
        pending = store.pending()
        if not (dropped := [each for each in pending if each.message.channel == channel]):
            channels = dict.fromkeys(each.message.channel for each in pending)
            raise DmError(f'No message waits for "{channel}".', hint=suggest(channel, channels, "channels with some"))
        store.remove(*dropped)
    return len(dropped)
