"""`dmgen serve`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from dmgen.cli.common import add_data_options, log, options_of, port_number

SUMMARY = "serve the site, the editor and the consoles"


def declare(parser: ArgumentParser) -> None:
    add_data_options(parser, as_user=False)
    parser.add_argument("--watch", action="store_true", help="keep the open pages current")
    parser.add_argument("--port", metavar="N", type=port_number, help="default: the first free one from 8000")
    parser.add_argument("--host", metavar="H", default="127.0.0.1", help="default: 127.0.0.1")
    parser.add_argument(
        "--allow-host", metavar="NAME", action="append", default=[], help="a further name that browsers may call it by"
    )


def run(arguments: Namespace) -> None:
    from dmgen.server.serve import serve_site

    serve_site(arguments.root, options_of(arguments), arguments.host, arguments.port, arguments.allow_host, log)
