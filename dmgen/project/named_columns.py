"""Lets a program name a sparse column in a build for a viewer who sees none of the rows that have it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from dmgen.errors import DmError
from dmgen.language.columns import UnknownColumn

# In `t:address:city`, an error at `address` hides the one at `city`.
_FURTHER_FIELDS = re.compile(r'(?::\w+|:"[^"\n]*")*')


def names_at_errors(errors: Iterable[DmError], candidates: Iterable[str]) -> set[str]:
    """Return those of the lower-case `candidates` that the program wrote where it failed."""
    written = "\n".join(map(_source_at_error, errors)).lower()
    return {name for name in candidates if name in written and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", written)}


def _source_at_error(error: DmError) -> str:
    computed = error.name if isinstance(error, UnknownColumn) else ""
    if not error.span:
        return computed
    further = _FURTHER_FIELDS.match(error.span.source.text, error.span.end)
    return f"{computed}\n{error.span.text}{further[0] if further else ''}"
