"""The child process that compiles and draws charts. It reads a line of JSON for each job, and writes one back."""

import json
import sys
from collections.abc import Callable
from typing import Any

import vl_convert

# By default, Vega only logs an error that occurs while it draws, and leaves the chart empty.
_RAISE_ERRORS = "export default (vega) => { vega.View.prototype.error = (error) => { throw error; }; }"
_JOBS: dict[str, Callable[[Any], object]] = {
    "compile": vl_convert.vegalite_to_vega,
    "draw": vl_convert.vega_to_svg,
    "bundle": vl_convert.javascript_bundle,
}
_WARM_UP = {"mark": "bar", "data": {"values": [{"a": 1}]}, "encoding": {"x": {"field": "a", "type": "quantitative"}}}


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
