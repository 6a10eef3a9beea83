"""`dmgen fetch`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from dmgen.cli.common import log, project_of
from dmgen.errors import DmError

SUMMARY = "run fetchers, which turn outside data into entities"


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="SERVICE.FETCHER", nargs="?", help="one fetcher or service (default: all)")
    ways = parser.add_mutually_exclusive_group()
    ways.add_argument("--entity", metavar="KEY", help="fetch only the entity with this key")
    ways.add_argument("--full", action="store_true", help="fetch everything, and not only what follows a cursor")
    ways.add_argument("--forget", action="store_true", help="remove all that the fetcher has stored")


def run(arguments: Namespace) -> None:
    import signal

    if arguments.forget and not arguments.name:
        arguments.parser.error("--forget needs the name of a fetcher")
    stops: list[int] = []

    def stop(number: int, _: object) -> None:
        stops.append(number)
        raise KeyboardInterrupt

    usual = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        _fetch(arguments)
    except BaseException:
        # The engine turns an interruption into a fault of its own.
        if stops:
            raise DmError("The fetch was stopped, and what it had not finished is not stored.") from None
        raise
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


def _fetch(arguments: Namespace) -> None:
    from dmgen.project.commands.fetch import forget_source, list_fetchers, run_fetchers

    project = project_of(arguments)
    if arguments.forget:
        log(f"Removed what {', '.join(forget_source(project, arguments.name))} gave.")
        return
    if not (fetchers := list_fetchers(project, arguments.name)):
        log("This project has no fetchers. Declare one under [fetchers.NAME] in a service.toml.")
    for fetched in run_fetchers(project, fetchers, entity=arguments.entity, full=arguments.full):
        log(fetched.summary())
