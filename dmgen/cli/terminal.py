"""A console session that writes to standard output."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from io import BufferedIOBase
from pathlib import Path

from dmgen.cli.common import tell
from dmgen.errors import DmError, DmErrors
from dmgen.language.blocks import table_of
from dmgen.language.document import Program, Visual, nested_blocks
from dmgen.language.unfinished import continues, is_unfinished
from dmgen.project.completion import Completions
from dmgen.project.project import Options, Project
from dmgen.project.run import Run
from dmgen.project.session import MOST_ROWS, Session
from dmgen.steering.statements import Printed, first_rows, reached
from dmgen.views.plain_text import counted_rows, printed_text

_LEAVING = ("exit", "quit")
_CHUNK_BYTES = 2**20
_DRAWINGS_KEPT = 20


class Terminal:
    def __init__(self, root: Path, options: Options, program: str | None) -> None:
        self.max_rows = MOST_ROWS
        self.has_exited = False
        self._options = options
        self._earlier: list[str] = []
        # The last entry that was answered, and the definitions before it.
        self._last: tuple[str, list[str]] = ("", [])
        self._chart_count = 0
        self._logged_warnings: set[str] = set()
        with Run(Project(root, options)) as run:
            self.root, self.folder = run.project.root, run.project.store.directory / "console"
            self._path = run.files.find(program) if program else None
            Session(run, self._path, [])
            if self._path and (mistakes := run.files.syntax_errors[run.files.read(self._path).source.path]):
                tell(str(DmErrors(mistakes)))

    def run_stream(self, stream: BufferedIOBase) -> bool:
        """Answer each entry in turn, and say whether all went well."""
        went_well, entry = True, ""
        for line in _lines(stream):
            # A line that starts with `|>` adds to the entry before it, so that entry waits to see it.
            if entry.strip() and (line is None or not continues(line)) and not is_unfinished(entry):
                went_well &= self.run_entry(entry)
                entry = ""
            if self.has_exited:
                return went_well
            entry += line or ""
        return self.run_entry(entry) and went_well

    def run_entry(self, text: str) -> bool:
        """An entry that starts with `|>` goes on from the last one."""
        text = text.strip()
        self.has_exited = text in _LEAVING
        if text == "clear":
            self._earlier, self._last = [], ("", [])
        elif text and not self.has_exited:
            try:
                self._evaluate(
                    *((f"{self._last[0]}\n{text}", self._last[1]) if text[:2] == "|>" else (text, self._earlier))
                )
            except (DmError, DmErrors) as fault:
                tell(str(fault))
                return False
        return True

    def complete(self, text: str, position: int) -> Completions:
        with suppress(DmError, DmErrors), Run(Project(self.root, self._options._replace(progress=None))) as run:
            return Session(run, self._path, self._earlier).complete(text, position)
        return Completions("", [])

    def _evaluate(self, text: str, earlier: list[str]) -> None:
        with Run(Project(self.root, self._options)) as run:
            reply = Session(run, self._path, earlier).evaluate(text)
            for note in (note for note in reply.warnings if note not in self._logged_warnings):
                tell(f"note: {note}")
            self._logged_warnings.update(reply.warnings)
            for value in reply.values:
                if isinstance(value, Printed):
                    self._print(value)
                else:
                    self._draw(run, value)
        self._earlier, self._last = [*earlier, text] if reply.defines else earlier, (text, earlier)

    def _print(self, value: Printed) -> None:
        print(printed_text(value._replace(rows=value.rows[: self.max_rows])))
        if value.shape != "scalar" and (rest := counted_rows(len(value.rows), self.max_rows, MOST_ROWS)):
            print(f"({rest})")
        sys.stdout.flush()

    def _draw(self, run: Run, program: Program) -> None:
        """A terminal gets the rows that a visualization shows, and a link to a page that draws it."""
        from dmgen.site.render import render_site

        project, program = run.project, replace(program, name="index")
        site = render_site([program], run.results, run.steps, project.settings, project.root, single_file=True)
        for block in nested_blocks(program.pages[0].body):
            if isinstance(block, Visual) and "data" in block.tables:
                rows = first_rows(table_of(block, block.span), MOST_ROWS + 1)
                for _, value_of in reached([rows], run.results):
                    self._print(value_of(rows))
        self._chart_count += 1
        path = self.folder / f"{self._chart_count % _DRAWINGS_KEPT}.html"
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            path.write_bytes(site.files["index.html"])
        except OSError as error:
            raise DmError(f"The drawing cannot be written to {path}: {error.strerror}.") from None
        tell(f"Drawn in {path.as_uri()}")


def _lines(stream: BufferedIOBase) -> Iterator[str | None]:
    """With None wherever the writer has paused, as it may be waiting for an answer."""
    rest = b""
    while chunk := stream.read1(_CHUNK_BYTES):
        *lines, rest = (rest + chunk).split(b"\n")
        yield from (line.decode("utf-8-sig", "replace").removesuffix("\r") + "\n" for line in lines)
        if not rest:
            yield None
    yield rest.decode("utf-8-sig", "replace")
