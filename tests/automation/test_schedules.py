import random
import signal
import subprocess
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from dmgen.automation.schedule import JobBackoff, RoundClock
from dmgen.language.cron import next_time


def fired(alerts, hook, schedule, times):
    alerts.program(f'trigger "A" every "{schedule}" {{ Notify("ops", "A") }}')
    found = []
    for time in times:
        alerts.auto("--now", time)
        found += [time] * len(hook.take())
    return found


def test_every_follows_the_projects_zone_and_makes_up_once_for_missed_runs(alerts, hook):
    alerts.settings('timezone = "America/New_York"')
    times = ["2024-01-01T08:00Z", "2024-01-01T12:59:59Z", "2024-01-01T13:00Z", "2024-01-01T13:00Z", "2024-01-07T23:00"]
    late = ["2024-02-01T03:00", "2024-02-01T04:00", "2024-01-20T00:00", "2024-02-02T00:00"]
    assert fired(alerts, hook, "0 8 * * mon", times + late) == ["2024-01-01T13:00Z", "2024-02-01T03:00"]


@pytest.mark.parametrize(("first", "count"), [("2024-01-01T08:00:40", 1), ("2024-01-01T08:01", 0)])
def test_a_first_run_fires_only_in_the_scheduled_minute(alerts, hook, first, count):
    assert len(fired(alerts, hook, "0 8 * * *", [first])) == count


@pytest.mark.parametrize(
    ("schedule", "day", "expected"),
    [
        ("30 2 * * *", "2024-03-31", ["01:00"]),
        ("30 2 * * *", "2024-10-27", ["00:30"]),
        ("30 * * * *", "2024-10-27", ["00:30", "01:30", "02:30"]),
        ("30 * * * *", "2024-03-31", ["00:30", "01:30", "02:30"]),
    ],
)
def test_a_time_that_the_clock_skips_or_repeats(alerts, hook, schedule, day, expected):
    alerts.settings('timezone = "Europe/Berlin"')
    times = [f"{day}T0{hour}:{minute}Z" for hour in range(3) for minute in ("00", "15", "30", "45")]
    assert fired(alerts, hook, schedule, times) == [f"{day}T{time}Z" for time in expected]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kolkata"])
def test_a_daily_time_comes_once_a_day_all_year(zone):
    generator = random.Random(zone)
    for hour, minute in [(0, 0), (2, 15), (1, 45), (23, 30), (generator.randrange(24), generator.randrange(60))]:
        at, days = datetime(2023, 12, 31, 23, 59, 59, tzinfo=ZoneInfo(zone)), []
        while (at := next_time(f"{minute} {hour} * * *", at).astimezone(at.tzinfo)).year == 2024:
            days.append(at.timetuple().tm_yday)
        assert days == list(range(1, 367))


def test_a_test_run_in_the_future_does_not_suspend_a_trigger(alerts, hook):
    assert fired(alerts, hook, "* * * * *", ["2999-01-01T00:00"])
    alerts.auto()
    assert hook.take()


@pytest.mark.slow
def test_scheduled_fetches_come_before_triggers_and_builds(alerts, hook):
    fetcher = '[fetchers.ships]\npath = "../../in.json"\ncategory = "ship"\nkey = "name"\n'
    alerts.write("sources/Wiki/service.toml", f'{fetcher}schedule = "0 * * * *"\n{fetcher.replace("ship", "other")}')
    alerts.write("dmgen.toml", '[auto]\nbuild = "0 0 * * *"\n[notify]\nops = "${OPS_URL}"\n')
    alerts.program('s = Table("Wiki.ship")\ntrigger "A" on new s by :key { Notify("ops", "A", "{$New:key}.") }\ns')

    def after(time, content, status=0):
        alerts.write("in.json", content)
        alerts.auto("--now", time, status=status)
        return hook.take(), b"Sapphire" in alerts.files()["alerts/index.html"]

    assert alerts.run("auto", "--dry-run").out == "Would fetch Wiki.ships.\nWould build the site.\n"
    assert after("2024-01-01T10:30", '[{"name": "Wolfen"}]') == ([], False)
    assert after("2024-01-01T10:59", '[{"name": "Sapphire"}]') == ([], False)
    assert after("2024-01-01T11:00", '[{"name": ', status=1) == ([], False)
    assert after("2024-01-01T11:01", '[{"name": "Sapphire"}]') == ([("A", "Sapphire.")], False)
    assert after("2024-01-02T00:00", '[{"name": "Sapphire"}]') == ([], True)
    assert alerts.query('Count(Table("Wiki.other"))') == 0


def test_the_site_is_built_for_an_anonymous_viewer_in_each_round(project):
    project.write("dmgen.toml", '[auto]\nuser = "alice"\n[users.alice]\n')
    for word in ("first", "second"):
        project.write("sites/index.dm", f'"{word} for {{$User.id ?? "anyone"}}"')
        assert project.run("auto", "--once", "--as", "alice").status == 0
        assert f"{word} for anyone".encode() in project.files()["index.html"]


@pytest.mark.slow
def test_without_once_it_runs_each_minute_and_retries(alerts, hook):
    alerts.program('trigger "A" every "* * * * *" { Notify("ops", Part($Now, "minute")) }')
    hook.status_for = lambda _: 500 if hook.requests == 1 else 200
    command = alerts.command("auto", "--now", "2024-01-01T07:59:57")
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as auto:
        try:
            for _ in range(2):
                next(line for line in auto.stderr if line.startswith("Sent"))
        finally:
            auto.send_signal(signal.SIGTERM)
    assert [title for title, _ in hook.take()] == ["59", "0"]


def test_a_job_that_keeps_failing_backs_off_ever_longer():
    backoff, tries = JobBackoff(), []
    for minute in range(125):
        clock = RoundClock(datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=minute, seconds=-minute % 7), False)
        if not backoff.is_waiting("job", clock):
            backoff.record("job", clock, failed=True)
            tries.append(minute)
    assert tries == [0, 1, 3, 7, 15, 31, 61, 91, 121]


def test_a_failed_first_fetch_gives_no_baseline(alerts, hook):
    fetcher = 'path = "_ships.csv"\nschedule = "0 * * * *"\ncategory = "ship"\nkey = "name"'
    alerts.write("sources/Wiki/service.toml", f"[fetchers.ships]\n{fetcher}\n")
    alerts.program('trigger "New" on new Table("Wiki.ship") by :key { Notify("ops", "New", "{$New:key}") }')
    alerts.auto("--now", "2024-01-01T08:00", status=1)
    for hour, names in ((10, "a\nb"), (11, "a\nb\nc")):
        alerts.write("sources/Wiki/_ships.csv", f"name\n{names}\n")
        alerts.auto("--now", f"2024-01-01T{hour}:00")
    assert hook.take() == [("New", "c")]
