"""The commands that print data: `query`, `run`, `console` and `tables`."""

from __future__ import annotations

import sys
from argparse import Namespace
from io import BufferedIOBase
from typing import cast

from dmgen.cli.common import Subparsers, add_command, add_data_options, log, options_of, project_of
from dmgen.errors import DmErrors


def add_commands(commands: Subparsers) -> None:
    parser = add_command(commands, "query", "run statements and print the last value", _query)
    add_data_options(parser)
    parser.add_argument("text", metavar="TEXT", help="Datamancer statements, or - for standard input")
    parser.add_argument("--format", choices=("table", "json", "csv", "arrow"), default="table")

    parser = add_command(commands, "run", "run a program's checks and prints", _run)
    add_data_options(parser)
    parser.add_argument("program", metavar="PROGRAM")

    parser = add_command(commands, "console", "an interactive console, with a program's definitions", _console)
    add_data_options(parser)
    parser.add_argument("program", metavar="PROGRAM", nargs="?")

    parser = add_command(commands, "tables", "list the tables", _tables)
    add_data_options(parser)
    parser.add_argument("--format", choices=("table", "json", "csv"), default="table")
    help_text = "show errors and warnings in full, though they may quote hidden cells"
    parser.add_argument("--causes", action="store_true", help=help_text)


def _query(arguments: Namespace) -> None:
    from dmgen.cli.printing import print_values
    from dmgen.project.run import ProjectRun

    with ProjectRun(project_of(arguments)) as run:
        program = run.evaluate_query(sys.stdin.read() if arguments.text == "-" else arguments.text)
        print_values(run, program, arguments.format, arguments.output)


def _run(arguments: Namespace) -> None:
    from dmgen.cli.printing import print_values
    from dmgen.project.run import ProjectRun

    with ProjectRun(project_of(arguments)) as run:
        [program] = run.programs([run.files.find(arguments.program)])
        print_values(run, program, "table", arguments.output, whole=True)


def _console(arguments: Namespace) -> None:
    from dmgen.cli.terminal import TerminalConsole

    terminal = TerminalConsole(arguments.root, options_of(arguments), arguments.program, arguments.output)
    if sys.stdin.isatty() and arguments.output.isatty():
        from dmgen.cli.prompt import run_prompt

        run_prompt(terminal)
    elif not terminal.run_stream(cast(BufferedIOBase, sys.stdin.buffer)):
        sys.exit(1)


def _tables(arguments: Namespace) -> None:
    from dmgen.cli.printing import print_value
    from dmgen.project.commands.tables import format_table_list, list_tables
    from dmgen.project.run import ProjectRun

    with ProjectRun(project_of(arguments)) as run:
        listing, errors = list_tables(run)
    if arguments.format == "table":
        print(*format_table_list(listing.rows), sep="\n", file=arguments.output)
    else:
        print_value(listing, arguments.format, arguments.output, whole=True)
    for table in run.tables.loaded.values() if arguments.causes else ():
        for warning in (*table.notes, *(ambiguity.message for ambiguity in table.ambiguities.values())):
            log(f"note: {table.id}: {warning}")
    if errors:
        raise DmErrors(errors)
