"""The commands that create a project and build its site: `init`, `build`, `check` and `explain`."""

from __future__ import annotations

import json
import time
from argparse import Namespace
from pathlib import Path

from dmgen.cli.common import Subparsers, add_command, add_data_options, log, project_of
from dmgen.errors import DmError, pluralize
from dmgen.project.commands.build import build
from dmgen.project.commands.last_build import BuildResult

# The summary lists the steps that took at least this long.
_SLOW_SECONDS = 1.0
_STEP_WORDING = {"load": ("table", "read"), "query": ("query", "run"), "draw": ("chart", "drawn")}


def add_commands(commands: Subparsers) -> None:
    parser = add_command(commands, "init", "start a project", _init)
    parser.add_argument("folder", metavar="DIR", nargs="?", type=Path, default=Path())
    parser.add_argument("--from", dest="source", metavar="DATA", help="write a dashboard for this file, folder or URL")

    parser = add_command(commands, "build", "build the site", _build)
    add_data_options(parser)
    parser.add_argument("--out", metavar="DIR", type=Path, help="where to write it (default: dist/ in the project)")
    parser.add_argument("--single-file", action="store_true", help="make each page stand alone")
    parser.add_argument("--report", metavar="FILE", type=Path, help="write what ran and what is published, as JSON")

    parser = add_command(commands, "check", "report all errors without building", _check)
    add_data_options(parser)

    parser = add_command(commands, "explain", "show a build's steps, their SQL, and why each would run", _explain)
    add_data_options(parser)
    parser.add_argument("program", metavar="PROGRAM", nargs="?")


def _init(arguments: Namespace) -> None:
    from dmgen.project.scaffold.init import init_project

    root = arguments.root / arguments.folder
    result = init_project(root, arguments.source, log)
    for line in (*(f"wrote {path}" for path in result.written), *result.notes):
        log(line)
    log(f"Next: dmgen serve --watch{'' if root.samefile('.') else f' -C {root}'}")


def _build(arguments: Namespace) -> None:
    start = time.perf_counter()
    public = arguments.root / "dist"
    out = arguments.out or public
    if arguments.user is not None and out.resolve().is_relative_to(public.resolve()):
        arguments.parser.error("--as needs --out with a folder outside dist/, so that a private build is not published")
    result = build(project_of(arguments), out)
    seconds = time.perf_counter() - start
    if report := arguments.report:
        try:
            report.parent.mkdir(parents=True, exist_ok=True)
            report.write_text(json.dumps(result.report(seconds), indent=1, ensure_ascii=False), encoding="utf-8")
        except OSError as error:
            raise DmError(f"The report cannot be written to {report}: {error.strerror}.") from None
    log(_build_summary(result, out, seconds))


def _build_summary(result: BuildResult, out: Path, seconds: float) -> str:
    lines = [f"note: {warning}" for warning in result.notes]
    pages = pluralize(result.pages, "page")
    if not any(step["ran"] for step in result.steps):
        return "\n".join([*lines, f"{out} is up to date: {pages}, checked in {seconds:.2f} s."])
    work = []
    for kind, (noun, verb) in _STEP_WORDING.items():
        ran, reused = result.count_steps(kind, ran=True), result.count_steps(kind, ran=False)
        if ran or (reused and kind != "load"):
            work.append(f"{pluralize(ran, noun)} {verb}" + (f" ({reused:,} reused)" if reused else ""))
    work.append(f"{result.pages_written:,} written")
    lines.append(f"Built {pages} in {out} in {seconds:.2f} s: {', '.join(work)}.")
    slow = [step for step in result.steps if step["seconds"] >= _SLOW_SECONDS and step["kind"] != "render"]
    for step in sorted(slow, key=lambda step: -step["seconds"])[:3]:
        lines.append(f"  {step['seconds']:.1f} s  {step['name']}")
    return "\n".join(lines)


def _check(arguments: Namespace) -> None:
    from dmgen.project.commands.check import check_project

    log(f"No errors in {pluralize(check_project(project_of(arguments)), 'file')}.")


def _explain(arguments: Namespace) -> None:
    from dmgen.project.commands.explain import explain_build

    print(explain_build(project_of(arguments), arguments.program), file=arguments.output)
