"""Converts between the upload form's "How to read it" fields and the table settings of service.toml."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from dmgen.errors import DmError
from dmgen.settings.schema import InvalidSettingError, section
from dmgen.settings.service import ReadSettings

# The only settings that an uploader can set. None of them names a file, a URL or a query.
_STRINGS = ("delimiter", "decimal", "encoding", "quote", "records", "log_format", "format")
_NUMBERS_AND_BOOLEANS = ("header", "footer", "short_rows", "earliest_year")
_COLLECTIONS = ("null", "skip", "types", "date_format")
_SETTINGS = (*_STRINGS, *_NUMBERS_AND_BOOLEANS, *_COLLECTIONS)
# `format` cannot select a format that holds several tables. Only a file's extension does that.
TEXT_FORMATS = ("csv", "tsv", "json", "jsonl", "geojson", "access-log", "xlog")
# An empty field means automatic, so `quote = ""` needs a different spelling.
_NO_QUOTE = "none"
_SUGGESTION = re.compile(rf"`((?:{'|'.join(_SETTINGS)}) = .+?)`(?=\s|[.,;]|$)")


class SettingFix(NamedTuple):
    """A setting that a hint suggests, and the text that applies it in the form's field."""

    setting: str
    field: str
    text: str


def read_options_from(form: Mapping[str, str]) -> dict[str, Any]:
    """Return the validated settings from a form."""
    options = {key: _parse_field(key, form[key]) for key in _SETTINGS if form.get(key)}
    if options.get("format") not in TEXT_FORMATS:
        options.pop("format", None)
    try:
        section(ReadSettings)(options)
    except InvalidSettingError as invalid:
        raise DmError(f"`{invalid.keys[0]}` {invalid.message}.", hint=invalid.hint) from None
    return options


def suggested_fixes(hint: str, options: Mapping[str, Any]) -> list[SettingFix]:
    """Return the settings that a hint quotes. A suggested list or TOML table extends the current one."""
    fixes = []
    for setting in _SUGGESTION.findall(hint):
        with suppress(tomllib.TOMLDecodeError):
            for key, value in tomllib.loads(setting).items():
                fixes.append(SettingFix(setting, key, _format_field(key, _merged(options.get(key), value))))
    return fixes


def _parse_field(key: str, text: str) -> object:
    """Parse a form field. It takes a TOML value, except that a string needs no quotes."""
    if key in _STRINGS:
        return "" if (key, text) == ("quote", _NO_QUOTE) else text
    if key == "skip" and not text.lstrip().startswith("["):
        text = f"[{text}]"
    if key in _NUMBERS_AND_BOOLEANS or text.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return tomllib.loads(f"value = {text}")["value"]
    return text


def _merged(old: object, new: object) -> object:
    if isinstance(new, list) and old:
        return [*(old if isinstance(old, list) else [old]), *new]
    return old | new if isinstance(old, dict) and isinstance(new, dict) else new


def _format_field(key: str, value: object) -> str:
    if isinstance(value, str):
        return _NO_QUOTE if (key, value) == ("quote", "") else {"\t": "tab", " ": "space"}.get(value, value)
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_toml(name)} = {_toml(each)}' for name, each in value.items())} }}"
    return _toml(value)


def _toml(value: object) -> str:
    """Format a string, number, boolean or list as TOML, which spells them as JSON does."""
    return json.dumps(value, ensure_ascii=False)
