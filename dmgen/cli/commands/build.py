"""`dmgen build`."""

from __future__ import annotations

import json
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dmgen.cli.common import add_data_options, log, project_of
from dmgen.errors import DmError, pluralize
from dmgen.project.commands.last_build import BuildResult

# MERGED: A build, in a few lines.


# A step that takes this long is worth a line of its own.
_SLOW_SECONDS = 1.0
_STEP_WORDING = {"load": ("table", "read"), "query": ("query", "run"), "draw": ("chart", "drawn")}


def build_summary(outcome: BuildResult, out: Path, seconds: float) -> str:
    lines = [f"note: {note}" for note in outcome.notes]
    pages = pluralize(outcome.pages, "page")
    if not any(step["ran"] for step in outcome.steps):
        return "\n".join([*lines, f"{out} is up to date: {pages}, checked in {seconds:.2f} s."])
    work = []
    for kind, (noun, done) in _STEP_WORDING.items():
        ran, reused = (outcome.count_steps(kind, ran=state) for state in (True, False))
        if ran or (reused and kind != "load"):
            work.append(f"{pluralize(ran, noun)} {done}" + (f" ({reused:,} reused)" if reused else ""))
    lines.append(
        f"Built {pages} in {out} in {seconds:.2f} s: {', '.join([*work, f'{outcome.pages_written:,} written'])}."
    )
    slow = [step for step in outcome.steps if step["seconds"] >= _SLOW_SECONDS and step["kind"] != "render"]
    for step in sorted(slow, key=lambda step: -step["seconds"])[:3]:
        lines.append(f"  {step['seconds']:.1f} s  {step['name']}")
    return "\n".join(lines)


SUMMARY = "build the site"


def declare(parser: ArgumentParser) -> None:
    add_data_options(parser)
    parser.add_argument("--out", metavar="DIR", type=Path, help="where to write it (default: dist/ in the project)")
    parser.add_argument("--single-file", action="store_true", help="make each page stand alone")
    parser.add_argument("--report", metavar="FILE", type=Path, help="write what ran and what is published, as JSON")


def run(arguments: Namespace) -> None:
    from dmgen.project.commands.build import build as build_site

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
