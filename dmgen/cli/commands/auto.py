"""`dmgen auto`."""

from __future__ import annotations

import signal
from argparse import ArgumentParser, Namespace
from functools import partial

from dmgen.cli.common import add_data_options, log, options_of, project_of
from dmgen.errors import pluralize

SUMMARY = "run scheduled fetches, triggers and builds"


def declare(parser: ArgumentParser) -> None:
    add_data_options(parser)
    parser.add_argument("--once", action="store_true", help="do what is due, and exit")
    other = parser.add_mutually_exclusive_group()
    other.add_argument("--dry-run", action="store_true", help="show what is due, and send and change nothing")
    other.add_argument("--workflow", action="store_true", help="write a scheduled GitHub workflow")
    other.add_argument("--discard", metavar="CHANNEL", help="drop the messages that wait for this channel")


def run(arguments: Namespace) -> None:
    from dmgen.automation import rounds

    root, show = project_of(arguments).root, partial(print, flush=True)
    if arguments.workflow:
        from dmgen.automation.workflow import write_workflow

        path, secrets = write_workflow(root)
        log(f"Wrote {path}.\nGive the repository these secrets: {', '.join(secrets)}. The first is a long random text.")
        if path.with_name("pages.yml").exists():
            log("It publishes the site too, so remove pages.yml, which builds without data/.")
    elif arguments.discard is not None:
        log(f"Dropped {pluralize(rounds.discard_messages(root, arguments.discard), 'message')}.")
    elif arguments.once or arguments.dry_run:
        rounds.run_once(root, options_of(arguments), show, dry=arguments.dry_run)
    else:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        log("Running what is due, now and at each minute. Ctrl+C stops.")
        rounds.run_forever(root, options_of(arguments), show)
