"""The commands that update a project's data, on request or on a schedule: `fetch` and `auto`."""

from __future__ import annotations

import signal
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from dmgen.cli.common import Subparsers, add_command, add_data_options, log, options_of, project_of
from dmgen.errors import DmError, pluralize


def add_commands(commands: Subparsers) -> None:
    parser = add_command(commands, "fetch", "run fetchers, which turn outside data into entities", _fetch)
    parser.add_argument("name", metavar="SERVICE.FETCHER", nargs="?", help="one fetcher or service (default: all)")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--entity", metavar="KEY", help="fetch only the entity with this key")
    modes.add_argument("--full", action="store_true", help="fetch everything, and not only what follows a cursor")
    modes.add_argument("--forget", action="store_true", help="remove all that the fetcher has stored")

    parser = add_command(commands, "auto", "run scheduled fetches, triggers and builds", _auto)
    add_data_options(parser)
    parser.add_argument("--once", action="store_true", help="do what is due, and exit")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--dry-run", action="store_true", help="show what is due, and send and change nothing")
    modes.add_argument("--workflow", action="store_true", help="write a scheduled GitHub workflow")
    modes.add_argument("--discard", metavar="CHANNEL", help="drop the messages that wait for this channel")


def _fetch(arguments: Namespace) -> None:
    if arguments.forget and not arguments.name:
        arguments.parser.error("--forget needs the name of a fetcher")
    with _interruptible_fetch():
        from dmgen.project.commands.fetch import forget_source, list_fetchers, run_fetchers

        project = project_of(arguments)
        if arguments.forget:
            log(f"Removed the records from {', '.join(forget_source(project, arguments.name))}.")
            return
        if not (fetchers := list_fetchers(project, arguments.name)):
            log("This project has no fetchers. Declare one under [fetchers.NAME] in a service.toml.")
        for result in run_fetchers(project, fetchers, entity=arguments.entity, full=arguments.full):
            log(result.summary())


@contextmanager
def _interruptible_fetch() -> Iterator[None]:
    """Turn SIGINT and SIGTERM into an error that says what became of the fetch."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    previous = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except BaseException:
        # DuckDB replaces a KeyboardInterrupt with an exception of its own.
        if received:
            raise DmError("The fetch was stopped, and what it had not finished is not stored.") from None
        raise
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _auto(arguments: Namespace) -> None:
    from dmgen.automation import rounds, workflow

    root, report = project_of(arguments).root, partial(print, file=arguments.output, flush=True)
    if arguments.workflow:
        path, secrets = workflow.write_workflow(root)
        log(f"Wrote {path}.\nGive the repository these secrets: {', '.join(secrets)}. Make the first long and random.")
        if path.with_name("pages.yml").exists():
            log("It publishes the site too, so remove pages.yml, which builds without data/.")
    elif arguments.discard is not None:
        log(f"Dropped {pluralize(rounds.discard_messages(root, arguments.discard), 'message')}.")
    elif arguments.once or arguments.dry_run:
        rounds.run_once(root, options_of(arguments), report, dry=arguments.dry_run)
    else:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        log("Running what is due, now and at each minute. Ctrl+C stops.")
        rounds.run_forever(root, options_of(arguments), report)
