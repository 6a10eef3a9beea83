"""The interactive prompt of `dmgen console`, with highlighting, completion and history."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.formatted_text.utils import split_lines
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import Lexer
from prompt_toolkit.output import create_output

from dmgen.cli.common import log
from dmgen.cli.terminal import TerminalConsole
from dmgen.language.editor.highlighting import highlight
from dmgen.language.editor.incomplete_input import is_incomplete

_MAX_ROWS = 40
_COLOURS = {
    "keyword": "ansimagenta",
    "function": "ansibrightblue",
    "column": "ansicyan",
    "text": "ansigreen",
    "literal": "ansiyellow",
    "special": "ansiyellow",
    "comment": "ansibrightblack",
    "error": "ansired",
}


def run_prompt(terminal: TerminalConsole) -> None:
    terminal.max_rows = _MAX_ROWS
    keys = KeyBindings()

    @keys.add("enter")
    def _(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif is_incomplete(buffer.text) and not buffer.text.endswith("\n"):
            buffer.newline()
        else:
            buffer.validate_and_handle()

    session: PromptSession[str] = PromptSession(
        "› ",
        multiline=True,
        prompt_continuation="  ",
        key_bindings=keys,
        lexer=_HighlightingLexer(),
        completer=_ConsoleCompleter(terminal),
        complete_in_thread=True,
        complete_while_typing=False,
        history=_history(terminal.folder),
        output=create_output(terminal.output),
    )
    log("Tab completes, a function's name shows its manual, Ctrl+C stops a query and Ctrl+D leaves.")
    while not terminal.has_exited:
        try:
            text = session.prompt()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
        try:
            terminal.run_entry(text)
        except KeyboardInterrupt:
            log("Stopped.")


def _history(folder: Path) -> History:
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        (folder / "history").touch()
    except OSError:
        return InMemoryHistory()
    return FileHistory(folder / "history")


class _HighlightingLexer(Lexer):
    def lex_document(self, document: Document) -> Callable[[int], StyleAndTextTuples]:
        pieces: StyleAndTextTuples = [(_COLOURS.get(kind, ""), text) for kind, text in highlight(document.text)]
        return list(split_lines(pieces)).__getitem__


class _ConsoleCompleter(Completer):
    def __init__(self, terminal: TerminalConsole) -> None:
        self._terminal = terminal

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed, candidates, rest = self._terminal.complete(document.text, document.cursor_position)
        for each in candidates:
            detail = each.detail.partition("\n")[0] or each.kind
            # prompt_toolkit cannot replace the text after the cursor, so that part is not inserted a second time.
            yield Completion(each.text.removesuffix(rest), -len(typed), each.text, detail)
