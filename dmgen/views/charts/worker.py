"""The child process that compiles and draws charts: a line of JSON in, a line of JSON out."""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import vl_convert

_WARM_UP = {"mark": "bar", "data": {"values": [{"a": 1}]}, "encoding": {"x": {"field": "a", "type": "quantitative"}}}
_JOBS: dict[str, Callable[[Any], object]] = {
    "compile": vl_convert.vegalite_to_vega,
    "draw": lambda spec: vl_convert.vega_to_svg(spec, allowed_base_urls=[]),
    "bundle": vl_convert.javascript_bundle,
}


def serve() -> None:
    # Vega only logs a fault that it meets while drawing, so what it logs is caught and read.
    with os.fdopen(os.dup(1), "w") as replies, tempfile.TemporaryFile("a+b", buffering=0) as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
        # The first job starts the JavaScript engine, so one is done while the parent is busy with its queries.
        vl_convert.vegalite_to_vega(_WARM_UP)
        for line in sys.stdin:
            job, argument = json.loads(line)
            log.truncate(0)
            log.seek(0)
            try:
                reply = {"result": _JOBS[job](argument)}
            except ValueError as error:
                reply = {"error": str(error)}
            log.seek(0)
            if faults := [entry for entry in log.read().decode().splitlines() if entry.startswith("ERROR ")]:
                reply = {"error": faults[0].removeprefix("ERROR ")}
            print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve()
