"""The VegaLite chart, whose spec the author writes."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from dmgen.errors import DmError
from dmgen.views.charts.axes import Spec
from dmgen.views.charts.frame import Frame

_MAX_DEPTH = 100
# These keys are read before the spec is checked against the schema, so their types are checked first.
_OBJECTS, _LISTS = ("config", "encoding"), ("params", "layer")


def vega_lite(frame: Frame) -> Spec:
    frame.require_at_most(20_000, "rows")
    for name in frame.channels:
        frame.use(name, "raw")
    return load_spec(frame.options, frame.read_file)


def load_spec(options: Mapping[str, Any], read: Callable[[str], str]) -> Spec:
    """Parse the spec that the `spec` option holds or names. Any data that it was copied with is dropped."""
    source = options["spec"]
    try:
        spec = json.loads(source if source.lstrip().startswith("{") else read(source))
    except (ValueError, RecursionError) as error:
        hint = 'in a program, write it as raw text: r"""{ ... }"""'
        raise DmError(f"This spec is not valid JSON: {error}.", hint=hint) from None
    if not isinstance(spec, dict):
        raise DmError("A Vega-Lite spec is a JSON object.")
    if "marks" in spec:
        raise DmError("This is a Vega spec, and not a Vega-Lite one.")
    spec = {key: value for key, value in spec.items() if key not in ("data", "usermeta")}
    for key, value in spec.items():
        is_list = isinstance(value, list) and all(isinstance(each, dict) for each in value)
        if (key in _OBJECTS and not isinstance(value, dict)) or (key in _LISTS and not is_list):
            shape = "an object" if key in _OBJECTS else "a list of objects"
            raise DmError(f"This is not a valid Vega-Lite spec: `{key}` must be {shape}.")
    for key, value in _walk(spec):
        if key == "data" and isinstance(value, dict) and "url" in value:
            raise DmError("A spec cannot load data from a URL.", hint="give it a table: `VegaLite(table, spec)`")
        if key == "bind" and any(inner == "element" for inner, _ in _walk(value)):
            raise DmError("A spec cannot bind to an element of the page.", hint="use an `input` of the program")
    return spec


def columns_used(spec: Spec, names: Sequence[str]) -> list[str]:
    """Return the columns that a spec names. A spec whose tooltips show whole rows uses them all."""
    entries = list(_walk(spec))
    if ("content", "data") in entries:
        return list(names)
    strings = {value.replace("\\", "") for _, value in entries if isinstance(value, str)}
    expressions = " ".join(string for string in strings if "datum" in string)
    paths = strings | {re.split(r"[.\[]", string)[0] for string in strings}
    return [name for name in names if name in paths or re.search(rf"""[.'"]{re.escape(name)}(?!\w)""", expressions)]


def check_against_schema(spec: Spec) -> None:
    import altair  # noqa: PLC0415 - slow to import, and only a custom spec needs it

    try:
        altair.Chart.from_dict(spec)
    except Exception as error:  # Altair raises its own errors and those of its validator.
        lines = [line for line in str(error).splitlines() if line.strip()]
        raise DmError(f"This is not a valid Vega-Lite spec: {' '.join(lines[:2])[:400]}") from None


def _walk(value: Any, key: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Yield every value in a spec with its key. The items of a list have the list's key."""
    if depth > _MAX_DEPTH:
        raise DmError(f"This spec nests more than the limit of {_MAX_DEPTH} levels deep.")
    yield key, value
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from _walk(inner, inner_key, depth + 1)
    elif isinstance(value, list):
        for inner in value:
            yield from _walk(inner, key, depth + 1)
