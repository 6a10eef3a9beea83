"""Reads a TOML file through its schema, and locates any error in the file."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TypeVar

from dmgen.errors import DmError, SourceText, Span
from dmgen.settings.schema import InvalidSettingError, SettingParser

T = TypeVar("T")

_SECRET = (
    r"(?i)(?<=://)[^\s/\"']+(?=@)"
    r"|(?:(?<=password=)|(?<=token=)|(?<=token = )|(?<=token = .)|(?<=token=[\"'])|(?<=key=)|(?<=bearer ))[^\s&\"']+"
)


def read_toml(path: Path, display_path: str, parse: SettingParser[T]) -> T:
    """Return the validated settings of a file, or the defaults if the file does not exist."""
    try:
        content = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return parse({})
    except OSError as error:
        raise DmError(f"Cannot read {display_path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise DmError(f"{display_path} is not UTF-8 text.", hint="save it as UTF-8") from None

    import tomllib  # noqa: PLC0415 (a project with no settings files does not need it)

    try:
        return parse(tomllib.loads(content))
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(_mask_secrets(display_path, content), str(error)) from None
    except RecursionError:
        raise DmError(f"{display_path} is nested too deeply.") from None
    except InvalidSettingError as invalid:
        span = locate_key(display_path, content, invalid.keys)
        raise DmError(f"`{'.'.join(invalid.keys)}` {invalid.message}.", span, invalid.hint) from None


def _mask_secrets(display_path: str, content: str) -> SourceText:
    """Replace passwords and tokens with asterisks, because errors quote the file and end up in public CI logs."""
    return SourceText(display_path, re.sub(_SECRET, lambda secret: "*" * len(secret[0]), content))


def _syntax_error(source: SourceText, message: str) -> DmError:
    cause, _, position = message.partition(" (at ")
    start = len(source.text.rstrip())
    if found := re.match(r"line (\d+), column (\d+)", position):
        start = sum(len(line) + 1 for line in source.text.split("\n")[: int(found[1]) - 1]) + int(found[2]) - 1
    hint = "text needs straight quotes, and text with backslashes needs single ones: 'C:\\logs'"
    about_text = any(word in cause for word in ("value", "string", "statement"))
    return DmError(f"This is not valid TOML: {cause}.", Span(source, start, start + 1), hint if about_text else None)


def locate_key(display_path: str, content: str, keys: list[str]) -> Span:
    """Find a nested key by searching for each part after its parent, since TOML parsers record no positions."""
    source = _mask_secrets(display_path, content)
    start = end = 0
    for key in keys:
        pattern = rf"""(?m)(?:^|^[^#\n]*?[\[.{{,])[ \t]*["']?({re.escape(key)})["']?[ \t]*[=.\]]"""
        candidates = re.compile(pattern).finditer(source.text, source.text.rfind("\n", 0, end) + 1)
        if found := next((each for each in candidates if each.start(1) >= end), None):
            start, end = found.span(1)
    return Span(source, start, end)
