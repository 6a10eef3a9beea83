"""Code completion for the editor and the consoles, from the tokens, the function library and the viewer's catalog."""

from __future__ import annotations

import posixpath
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dmgen.errors import DmError, SourceText, Span
from dmgen.language import limits
from dmgen.language.editor.completion import CURSOR_MARK, candidate_sources, columns_at_cursor, local_names
from dmgen.language.editor.console import ConsoleEvaluator
from dmgen.language.editor.highlighting import scan_tokens
from dmgen.language.evaluation.builtin import Builtin
from dmgen.language.evaluation.expressions import SPECIAL_NAMES
from dmgen.language.evaluation.scope import NEW_ROWS, EvalContext
from dmgen.language.syntax.ast import Module
from dmgen.language.syntax.lexer import RESERVED_WORDS, STATEMENT_KEYWORDS, Token
from dmgen.language.syntax.literals import LITERAL_WORDS
from dmgen.language.syntax.quoting import text_literal
from dmgen.project.references import called_name
from dmgen.project.run import ProjectRun

_COLUMN_TOKENS = ("COLUMN", "COLUMN_OF")
_MAX_CANDIDATES = 200


class Candidate(NamedTuple):
    # The text to insert.
    text: str
    # One of: function, definition, argument, column, table, keyword, special, file, channel.
    kind: str
    detail: str = ""


class Completions(NamedTuple):
    # The part of the word before the cursor, which a candidate replaces.
    typed: str
    candidates: list[Candidate]
    # The rest of that word, after the cursor, which a candidate replaces too.
    rest: str = ""


def complete(
    run: ProjectRun, source: SourceText, position: int, program: Module | None = None, earlier: Sequence[Module] = ()
) -> Completions:
    """Return the completions at `position` in a program, or in a console entry after `program` and `earlier`."""
    before = source.text[:position]
    last = deque(scan_tokens(before + CURSOR_MARK), 1) if len(source.text) <= limits.PROGRAM_CHARACTERS else None
    if not last or not last[0].token.span.text.endswith(CURSOR_MARK):
        return Completions("", [])
    tokens = last[0].statement
    while len(tokens) > 1 and tokens[-1].type == "TEXT_PART":
        tokens = tokens[:-1]
    *leading, word = tokens or [last[0].token]
    if leading and leading[-1].type == "TEXT_END" and leading[-1].span.end == position:
        return Completions("", [])
    is_column = bool(leading) and leading[-1].type in _COLUMN_TOKENS
    start = word.span.end if word.type == "TEXT_START" and not is_column else word.span.start
    cursor = _CursorContext(run, source, start, position, last[0].open_brackets, program, earlier)
    if is_column:
        found = cursor.columns()
    elif word.type == "TEXT_START":
        found = cursor.strings(leading)
    elif word.type == "SPECIAL":
        found = (Candidate(name, "special") for name in (*SPECIAL_NAMES, NEW_ROWS))
    else:
        found = cursor.words(leading) if word.type == "NAME" else iter(())
    typed = before[start:]
    prefix = typed.lstrip('"')
    # The typed text must start a word of the name: "stats" finds Trans.stats, and "dist" finds CountDistinct.
    starts_word = re.compile(rf"(?:(?<![^\W_])|(?=[A-Z]))(?i:{re.escape(prefix)})")
    distinct: dict[str, Candidate] = {}
    # The names of columns take none of a database's rows.
    with run.tables.planning():
        candidates = list(found)
    for each in candidates:
        if starts_word.search(each.text) and CURSOR_MARK not in each.text:
            distinct.setdefault(each.text, each)
    rest = _rest_of_word(source.text[position:], in_string=word.type == "TEXT_START", is_column=is_column)
    ranked = sorted(distinct, key=lambda text: (text != typed + rest, not starts_word.match(text.lstrip('"'))))
    return Completions(typed, [distinct[text] for text in ranked[:_MAX_CANDIDATES]], rest)


def _rest_of_word(after: str, *, in_string: bool, is_column: bool) -> str:
    """Return the part of a name or string that follows the cursor. A column's name includes its quotes."""
    line = after.partition("\n")[0]
    # With an even number of quotes left on the line, the next one opens another string.
    if in_string and line.count('"') % 2:
        return line[: line.index('"') + is_column]
    # In a table's ID or a `$` name, a dot is a part of the word. Two dots are a range.
    return re.split(r"(?!\.\w)\W", line, maxsplit=1)[0].removesuffix(".")


@dataclass
class _CursorContext:
    """Finds the candidates for the word between `start` and `end`, by evaluating the source up to that word."""

    run: ProjectRun
    source: SourceText
    start: int
    end: int
    open_brackets: Sequence[Token]
    program: Module | None
    earlier: Sequence[Module]

    def __post_init__(self) -> None:
        self._evaluator = ConsoleEvaluator(self.run.host, self.run.functions)

    def columns(self) -> Iterator[Candidate]:
        names = columns_at_cursor(self._evaluator, self._module, self._context, self.start)
        for name in self._columns_of_named_tables() if names is None else names:
            yield Candidate(name if name.isidentifier() else f'"{_escape(name)}"', "column")

    def strings(self, leading: Sequence[Token]) -> Iterator[Candidate]:
        previous_two = [each.value for each in leading[-2:]]
        if previous_two == ["Table", "("]:
            catalog = self.run.project.catalog
            ids = sorted(catalog.ids(catalog.services.responsive_names()), key=lambda each: each.startswith("Vega."))
            yield from (Candidate(_escape(each), "table") for each in ids)
        elif previous_two == ["Notify", "("]:
            yield from (Candidate(_escape(each), "channel") for each in self.run.project.settings.notify)
        elif previous_two == ["import"]:
            folder = posixpath.dirname(self.source.path).partition("/")[2]
            names = (self.run.files.name(path) for path in self.run.files.paths if self.run.viewer_may_see(path))
            yield from (Candidate(_escape(posixpath.relpath(f"/{name}.dm", f"/{folder}")), "file") for name in names)

    def words(self, leading: Sequence[Token]) -> Iterator[Candidate]:
        previous = leading[-1].type if leading else None
        if previous in ("function", "input", "for"):
            return
        if previous in ("(", ",") and (function := self.run.functions.get(called_name(leading, self.open_brackets))):
            shared = ("title", "subtitle", "id") if function.group in ("Visualizations", "Layout") else ()
            for name in (*re.findall(r"(\w+) =", function.signature), *shared):
                yield Candidate(f"{name} = ", "argument", function.signature)
        scope = self._context.scope
        spans = {name: binding.span for names in scope.names() for name in names if (binding := scope.find(name))}
        local = [(name.name, name.span) for name in local_names(self._module.statements, self.start)]
        for name, span in [*local, *spans.items()]:
            line = _line_of(span)
            if line.startswith(f"function {name}"):
                yield Candidate(name, "function", line.removeprefix("function "))
            elif previous != "|>":
                yield Candidate(name, "definition", line)
        yield from (Candidate(name, "function", _summary(each)) for name, each in self.run.functions.items())
        if previous != "|>":
            words = (*sorted(RESERVED_WORDS), *LITERAL_WORDS) if leading else (*STATEMENT_KEYWORDS, "if", "for")
            yield from (Candidate(word, "keyword") for word in words)

    @cached_property
    def _module(self) -> Module:
        """The source with its unfinished part repaired, in the way that leaves the fewest syntax errors."""
        files, (path, text) = self.run.files, self.source
        after = text[self.end :]
        if text.startswith('"', self.start):
            after = re.sub(r'^[^"\n]*"', "", after)
        tried: list[tuple[int, int, Module]] = []
        for repaired in candidate_sources(text[: self.start], after, self.open_brackets):
            module = files.parse(SourceText(path, repaired))
            tried.append((len(files.syntax_errors[path]), len(tried), module))
            if not files.syntax_errors[path]:
                break
        return min(tried)[2]

    @cached_property
    def _context(self) -> EvalContext:
        return self._evaluator.enter(self._module, self._evaluator.replay(self.program, self.earlier))

    def _columns_of_named_tables(self) -> Iterator[str]:
        """Yield the columns of every table in the source, as a fallback where evaluation does not reach the cursor."""
        for module in filter(None, (self._module, *self.earlier, self.program)):
            for table_id in re.findall(r'\bTable\(\s*"([^"\n]+)"', module.source.text):
                with suppress(DmError):
                    yield from self.run.host.table(table_id).plan.refs


def _summary(function: Builtin) -> str:
    sentence = re.split(r"(?<=\.)\s", "".join(function.description[:1]), maxsplit=1)[0]
    return f"{function.signature}\n{' '.join(sentence.split())}"


def _line_of(span: Span) -> str:
    start = span.start - span.column + 1
    return span.source.text[start : start + 120].partition("\n")[0].strip().replace(CURSOR_MARK, "…")


def _escape(text: str) -> str:
    return text_literal(text)[1:-1]
