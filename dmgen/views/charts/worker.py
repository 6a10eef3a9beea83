"""The child process that compiles and draws charts. It reads a line of JSON for each job, and writes one back."""

import json
import re
import sys
from collections.abc import Callable
from typing import Any

import vl_convert

# By default, Vega only logs an error that occurs while it draws, and leaves the chart empty.
_RAISE_ERRORS = "export default (vega) => { vega.View.prototype.error = (error) => { throw error; }; }"
# An escape in JSON. Its group is set if it stands for a character that SVG does not allow.
_ESCAPE = re.compile(r"\\(?:([bf]|u00[01].|ufff[ef])|.)")
_WARM_UP = {"mark": "bar", "data": {"values": [{"a": 1}]}, "encoding": {"x": {"field": "a", "type": "quantitative"}}}


def _draw(spec: object) -> str:
    """Draw a spec. Each character that SVG does not allow becomes a visible one of its own, so labels stay distinct."""

    def visible(escape: re.Match[str]) -> str:
        return chr(0x2400 + ord(json.loads(f'"{escape[0]}"')) % 0x100) if escape[1] else escape[0]

    return vl_convert.vega_to_svg(_ESCAPE.sub(visible, json.dumps(spec)))


_JOBS: dict[str, Callable[[Any], object]] = {
    "compile": vl_convert.vegalite_to_vega,
    "draw": _draw,
    "bundle": vl_convert.javascript_bundle,
}


def serve() -> None:
    # A spec must not load any file or URL.
    vl_convert.configure(allowed_base_urls=[], base_url=False, vega_plugins=[_RAISE_ERRORS])
    # The first job starts the JavaScript engine, so a dummy job runs while the parent is busy with its queries.
    vl_convert.vegalite_to_vega(_WARM_UP)
    for line in sys.stdin:
        job, argument = json.loads(line)
        try:
            response = {"result": _JOBS[job](argument)}
        except ValueError as error:
            response = {"error": str(error)}
        print(json.dumps(response), flush=True)


if __name__ == "__main__":
    serve()
