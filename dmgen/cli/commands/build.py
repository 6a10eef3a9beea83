"""`dmgen build`."""

from __future__ import annotations

import json
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dmgen.cli.common import add_data_options, log, project_of
from dmgen.cli.summary import build_summary
from dmgen.errors import DmError

SUMMARY = "build the site"


def declare(parser: ArgumentParser) -> None:
    add_data_options(parser)
    parser.add_argument("--out", metavar="DIR", type=Path, help="where to write it (default: dist/ in the project)")
    parser.add_argument("--single-file", action="store_true", help="make each page stand alone")
    parser.add_argument("--report", metavar="FILE", type=Path, help="write what ran and what is published, as JSON")


def run(arguments: Namespace) -> None:
    from dmgen.project.build import build as build_site

    start = time.perf_counter()
    public = arguments.root / "dist"
    out = arguments.out or public
    if arguments.user is not None and out.resolve().is_relative_to(public.resolve()):
        arguments.parser.error("--as needs --out with a folder outside dist/, so that a private build is not published")
    outcome = build_site(project_of(arguments), out)
    seconds = time.perf_counter() - start
    if report := arguments.report:
        try:
            report.parent.mkdir(parents=True, exist_ok=True)
            report.write_text(json.dumps(outcome.report(seconds), indent=1, ensure_ascii=False), encoding="utf-8")
        except OSError as error:
            raise DmError(f"The report cannot be written to {report}: {error.strerror}.") from None
    log(build_summary(outcome, out, seconds))
