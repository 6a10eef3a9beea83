"""The child process that compiles and draws charts: a line of JSON in, a line of JSON out."""

import json
import sys
from collections.abc import Callable
from typing import Any

import vl_convert

# Left to itself, Vega only logs a fault that it meets while drawing, and leaves the chart empty.
_RAISE_ERRORS = "export default (vega) => { vega.View.prototype.error = (fault) => { throw fault; }; }"
_JOBS: dict[str, Callable[[Any], object]] = {
    "compile": vl_convert.vegalite_to_vega,
    "draw": vl_convert.vega_to_svg,
    "bundle": vl_convert.javascript_bundle,
}
_WARM_UP = {"mark": "bar", "data": {"values": [{"a": 1}]}, "encoding": {"x": {"field": "a", "type": "quantitative"}}}


def serve() -> None:
    # A spec may load no file and no URL.
    vl_convert.configure(allowed_base_urls=[], base_url=False, vega_plugins=[_RAISE_ERRORS])
    # The first job starts the JavaScript engine, so one is done while the parent is busy with its queries.
    vl_convert.vegalite_to_vega(_WARM_UP)
    for line in sys.stdin:
        job, argument = json.loads(line)
        try:
            reply = {"result": _JOBS[job](argument)}
        except ValueError as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve()
