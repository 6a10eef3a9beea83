"""The symbols and flags that statistical exports write among their figures, such as `110 p`, `x` and `<1`."""

from __future__ import annotations

from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import matches, null_where

# The layouts of Eurostat and of Destatis (GENESIS). Elsewhere, `5 m` may have a unit and `x` may be a mistake.
Publisher = Literal["eurostat", "genesis"]

_FLAGS = "(?:[bcdefimnprsuz]{1,4}(?:@[A-Z])?|@[A-Z])"
# Eurostat's mark for a missing figure, with a flag that may say why.
NOT_AVAILABLE = f":(?: ?{_FLAGS})?"
ANNOTATED_PATTERNS = {
    "flagged": rf"-?[0-9]+(?:\.[0-9]+)? {_FLAGS}",
    "withheld": "[xX/]",
    "below one": "<1%?",
}


def without_annotations(values: pa.Array, patterns: tuple[str, ...], has_brackets: bool) -> pa.Array:
    """Rewrite the values that have one of these patterns as plain figures. `has_brackets` is for a doubtful `(12)`."""
    if "withheld" in patterns:
        values = null_where(values, matches(values, ANNOTATED_PATTERNS["withheld"]))
    if "flagged" in patterns:
        values = pc.replace_substring_regex(values, f" {_FLAGS}$", "")
    if "below one" in patterns:
        values = pc.replace_substring(values, "<1", "0")
    return pc.ascii_trim(values, "()") if has_brackets else values
