"""A console session. Its state is only source text, so each entry sees the current project and permissions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from dmgen.errors import DmError, DmErrors, SourceText
from dmgen.graph.checks_and_prints import PrintedValue, limit_rows, reached_statements
from dmgen.language.document import Conditional, Page, Print, Program, Repeat, TextTemplate, Visual, walk_blocks
from dmgen.language.editor.console import ConsoleEntry, evaluate_entry
from dmgen.language.syntax.ast import Module
from dmgen.project.completion import Completions, complete
from dmgen.project.needed_rows import evaluate_with_needed_rows
from dmgen.project.program_access import require_audience
from dmgen.project.run import ProjectRun

# A query stops one row past this limit, so that a look at a large table is quick.
MAX_CONSOLE_ROWS = 1_000
MAX_VALUES = 1_000
MAX_DEFINITIONS = 1_000
_CONSOLE_PATH = "<console>"


class ConsoleResult(NamedTuple):
    # A visualization is represented as a program with one page that shows it.
    values: list[PrintedValue | Program]
    # Whether the entry defines names, and so must be among the `earlier` entries of the next one.
    defines: bool
    warnings: list[str]


class ConsoleSession:
    """Evaluates and completes entries in the scope of a program's definitions and of the `earlier` entries."""

    def __init__(self, run: ProjectRun, program: Path | None, earlier: Sequence[str]) -> None:
        if len(earlier) > MAX_DEFINITIONS:
            raise DmError(f"A session holds at most {MAX_DEFINITIONS:,} definitions.", hint="`clear` removes them all")
        self._run = run
        self._path = program
        self._earlier_texts = earlier
        if program:
            require_audience(run.files.read(program), run.project.viewer)
            run.host.program = run.files.name(program)

    def evaluate(self, text: str) -> ConsoleResult:
        run, earlier = self._run, self._earlier
        module = run.files.parse(SourceText(_CONSOLE_PATH, text))
        if errors := run.files.syntax_errors[_CONSOLE_PATH]:
            raise DmErrors(errors)
        evaluate = partial(evaluate_entry, self._program, earlier, module, run.host, run.functions)
        entry = evaluate_with_needed_rows(evaluate, run.tables, run.files, "\n".join([*self._earlier_texts, text]))
        values: list[PrintedValue | Program] = []
        for value in self._values(entry):
            if len(values) == MAX_VALUES:
                raise DmError(f"This shows more than the limit of {MAX_VALUES:,} values.", hint="show them as a table")
            values.append(value)
        return ConsoleResult(values, entry.defines_names, run.warnings())

    def complete(self, text: str, position: int) -> Completions:
        return complete(self._run, SourceText(_CONSOLE_PATH, text), position, self._program, self._earlier)

    @cached_property
    def _program(self) -> Module | None:
        return self._run.files.read(self._path) if self._path else None

    @cached_property
    def _earlier(self) -> list[Module]:
        return [self._run.files.parse(SourceText(_CONSOLE_PATH, text)) for text in self._earlier_texts]

    def _values(self, entry: ConsoleEntry) -> Iterator[PrintedValue | Program]:
        for block in entry.blocks:
            if isinstance(block, Visual) and block.kind == "Console":
                raise DmError("This is a console already.", block.span)
            for printed, value_of in reached_statements([block], self._run.results):
                assert isinstance(printed, Print)
                yield value_of(limit_rows(printed, MAX_CONSOLE_ROWS + 1))
            is_drawn = any(isinstance(each, Visual) for each in walk_blocks([block]))
            if is_drawn and isinstance(block, Visual | Conditional | Repeat):
                page = Page(TextTemplate(("Console",), None, block.span), None, None, (block,), block.span)
                yield Program(self._run.host.program or "index", "Console", None, entry.inputs, (page,), (), block.span)
