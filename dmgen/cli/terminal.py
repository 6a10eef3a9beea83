"""The terminal console: evaluates entries from a pipe or a prompt, and prints their values."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from io import BufferedIOBase
from pathlib import Path
from typing import TextIO

from dmgen.cli.common import log
from dmgen.errors import DmError, DmErrors
from dmgen.graph.checks_and_prints import PrintedValue, limit_rows, reached_statements
from dmgen.language.document import Program, Visual, walk_blocks
from dmgen.language.editor.incomplete_input import is_continuation, is_incomplete
from dmgen.language.evaluation.statements import print_visual_data
from dmgen.project.completion import Completions
from dmgen.project.console import MAX_CONSOLE_ROWS, ConsoleSession
from dmgen.project.project import Project, ProjectOptions
from dmgen.project.run import ProjectRun
from dmgen.site.render import render_site
from dmgen.views.plain_text import printed_text, row_count_summary

_EXIT_COMMANDS = ("exit", "quit")
_CHUNK_BYTES = 2**20
_MAX_CHART_FILES = 20


class TerminalConsole:
    """Holds a session's earlier entries. Each entry gets a new run, so it sees the project as it is then."""

    def __init__(self, root: Path, options: ProjectOptions, program: str | None, output: TextIO) -> None:
        self.output = output
        self.max_rows = MAX_CONSOLE_ROWS
        self.has_exited = False
        self._options = options
        self._earlier: list[str] = []
        # The last entry that was evaluated, and the definitions before it.
        self._last: tuple[str, list[str]] = ("", [])
        self._chart_count = 0
        self._logged_warnings: set[str] = set()
        with ProjectRun(Project(root, options)) as run:
            self.root, self.folder = run.project.root, run.project.store.directory / "console"
            self._path = run.files.find(program) if program else None
            ConsoleSession(run, self._path, [])  # Fails now if the viewer may not see the program.
            if self._path and (errors := run.files.syntax_errors[run.files.read(self._path).source.path]):
                log(str(DmErrors(errors)))

    def run_stream(self, stream: BufferedIOBase) -> bool:
        """Evaluate each entry in the stream, and return whether all succeeded."""
        succeeded, entry = True, ""
        for line in _lines(stream):
            # A line that starts with `|>` continues the entry before it, so an entry waits for the next line.
            if entry.strip() and (line is None or not is_continuation(line)) and not is_incomplete(entry):
                succeeded &= self.run_entry(entry)
                entry = ""
            if self.has_exited:
                return succeeded
            entry += line or ""
        return self.run_entry(entry) and succeeded

    def run_entry(self, text: str) -> bool:
        """Evaluate an entry, and return whether it succeeded. One that starts with `|>` continues the last."""
        text = text.strip()
        self.has_exited = text in _EXIT_COMMANDS
        if text == "clear":
            self._earlier, self._last = [], ("", [])
        elif text and not self.has_exited:
            last_text, before_last = self._last
            text, earlier = (f"{last_text}\n{text}", before_last) if text.startswith("|>") else (text, self._earlier)
            try:
                self._evaluate(text, earlier)
            except (DmError, DmErrors) as error:
                log(str(error))
                return False
        return True

    def complete(self, text: str, position: int) -> Completions:
        with suppress(DmError, DmErrors), ProjectRun(Project(self.root, self._options._replace(progress=None))) as run:
            return ConsoleSession(run, self._path, self._earlier).complete(text, position)
        return Completions("", [])

    def _evaluate(self, text: str, earlier: list[str]) -> None:
        with ProjectRun(Project(self.root, self._options)) as run:
            result = ConsoleSession(run, self._path, earlier).evaluate(text)
            for warning in (each for each in result.warnings if each not in self._logged_warnings):
                log(f"note: {warning}")
            self._logged_warnings.update(result.warnings)
            for value in result.values:
                if isinstance(value, PrintedValue):
                    self._print(value)
                else:
                    self._draw(run, value)
        self._earlier, self._last = [*earlier, text] if result.defines else earlier, (text, earlier)

    def _print(self, value: PrintedValue) -> None:
        print(printed_text(value._replace(rows=value.rows[: self.max_rows])), file=self.output)
        if value.shape != "scalar" and (rest := row_count_summary(len(value.rows), self.max_rows, MAX_CONSOLE_ROWS)):
            print(f"({rest})", file=self.output)
        self.output.flush()

    def _draw(self, run: ProjectRun, program: Program) -> None:
        """Print the rows that a visualization shows, and a link to a page that draws it."""
        project, program = run.project, replace(program, name="index")
        site = render_site([program], run.results, run.steps, project.settings, project.root, single_file=True)
        for block in walk_blocks(program.pages[0].body):
            if isinstance(block, Visual) and "data" in block.tables:
                rows = limit_rows(print_visual_data(block, block.span), MAX_CONSOLE_ROWS + 1)
                for _, value_of in reached_statements([rows], run.results):
                    self._print(value_of(rows))
        self._chart_count += 1
        path = self.folder / f"{self._chart_count % _MAX_CHART_FILES}.html"
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            path.write_bytes(site.files["index.html"])
        except OSError as error:
            raise DmError(f"The chart's page cannot be written to {path}: {error.strerror}.") from None
        log(f"Drawn in {path.as_uri()}")


def _lines(stream: BufferedIOBase) -> Iterator[str | None]:
    """Yield the stream's lines, and None wherever the writer pauses, because it may be waiting for a result."""
    rest = b""
    while chunk := stream.read1(_CHUNK_BYTES):
        *lines, rest = (rest + chunk).split(b"\n")
        yield from (line.decode("utf-8-sig", "replace").removesuffix("\r") + "\n" for line in lines)
        if not rest:
            yield None
    yield rest.decode("utf-8-sig", "replace")
