"""The commands that start an HTTP server: `serve` and `service`."""

from __future__ import annotations

import os
from argparse import ArgumentTypeError, Namespace

from dmgen.cli.common import Subparsers, add_command, add_data_options, log, options_of


def add_commands(commands: Subparsers) -> None:
    parser = add_command(commands, "serve", "serve the site, the editor and the consoles", _serve)
    add_data_options(parser, as_user=False)
    parser.add_argument("--watch", action="store_true", help="keep the open pages current")
    parser.add_argument("--port", metavar="N", type=_parse_port, help="default: the first free one from 8000")
    parser.add_argument("--host", metavar="H", default="127.0.0.1", help="default: 127.0.0.1")
    help_text = "another host name that browsers may use for the server"
    parser.add_argument("--allow-host", metavar="NAME", action="append", default=[], help=help_text)

    summary = "offer one service's tables and messages to other projects, over HTTP"
    parser = add_command(commands, "service", summary, _service)
    parser.add_argument("name", metavar="SERVICE")
    parser.add_argument("--port", metavar="N", type=_parse_port, default=8100, help="default: 8100; 0 for any free one")
    parser.add_argument("--host", metavar="H", default="127.0.0.1", help="default: 127.0.0.1")


def _serve(arguments: Namespace) -> None:
    from dmgen.server.serve import serve_site

    serve_site(arguments.root, options_of(arguments), arguments.host, arguments.port, arguments.allow_host, log)


def _service(arguments: Namespace) -> None:
    import secrets

    from dmgen.project.service_export import ExportedService
    from dmgen.server.service_host import ServiceHost

    service, token = ExportedService(arguments.root, arguments.name), os.environ.get("DMGEN_SERVICE_TOKEN", "").strip()
    host = ServiceHost(service, arguments.host, arguments.port, token or secrets.token_urlsafe(24))
    log(f"Serving {service.name} at {host.url}. In another project's sources/{service.name}/service.toml, write:")
    log(f'  url = "{host.url}"\n  token = "${{DMGEN_SERVICE_TOKEN}}"')
    if not token:
        log(f"and run it with DMGEN_SERVICE_TOKEN={host.token}")
    host.serve_forever()


def _parse_port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)
