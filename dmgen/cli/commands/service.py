"""`dmgen service`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from dmgen.cli.common import log, port_number

SUMMARY = "offer one service's tables and messages to other projects, over HTTP"


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="SERVICE")
    parser.add_argument("--port", metavar="N", type=port_number, default=8100, help="default: 8100; 0 for any free one")
    parser.add_argument("--host", metavar="H", default="127.0.0.1", help="default: 127.0.0.1")


def run(arguments: Namespace) -> None:
    import secrets

    from dmgen.project.service_export import ExportedService
    from dmgen.server.service_host import ServiceHost

    offering, given = ExportedService(arguments.root, arguments.name), os.environ.get("DMGEN_SERVICE_TOKEN", "").strip()
    with ServiceHost(offering, arguments.host, arguments.port, given or secrets.token_urlsafe(24)) as host:
        log(f"Serving {offering.name} at {host.url}. In another project's sources/{offering.name}/service.toml, write:")
        log(f'  url = "{host.url}"\n  token = "${{DMGEN_SERVICE_TOKEN}}"')
        if not given:
            log(f"and run it with DMGEN_SERVICE_TOKEN={host.token}")
        host.serve_forever()
