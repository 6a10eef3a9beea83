"""Locates a Python exception in a project's templates/ folder."""

from __future__ import annotations

import traceback
from pathlib import Path

from dmgen.errors import SourceText, Span


def traceback_span(folder: Path, error: BaseException) -> Span | None:
    """Return the innermost line of the traceback that is in a file of this folder, if any."""
    folder = folder.resolve()
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        frames.append((str(error.filename), error.lineno or 1))
    for name, line in reversed(frames):
        path = Path(name).resolve()
        if path.is_relative_to(folder) and path.is_file():
            text = path.read_text(encoding="utf-8-sig", errors="replace")
            lines = text.split("\n")[:line]
            end = len("\n".join(lines))
            source = SourceText(path.relative_to(folder.parent).as_posix(), text)
            return Span(source, end - len(lines[-1].lstrip()), end)
    return None
