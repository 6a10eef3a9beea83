"""Loads a project's custom charts, which templates/charts.py defines with the decorator `chart`."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import lru_cache
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from dmgen.cache.folders import folder_fingerprints
from dmgen.cache.imported_code import code_revision, fresh_imports, track_imports
from dmgen.errors import DmError
from dmgen.language.evaluation.builtin import Builtin, FunctionGroup
from dmgen.library.registry import BUILTINS
from dmgen.library.visuals.charts import add_xy_chart
from dmgen.site.tracebacks import traceback_span

if TYPE_CHECKING:
    from dmgen.views.charts.frame import Frame

CHARTS_FILE = "templates/charts.py"
# A custom chart's function returns an Altair chart, or a Vega-Lite spec as a dict.
ChartFunction = Callable[["Frame"], Any]

# Collects the charts of the file that this thread is running.
_custom_charts: ContextVar[FunctionGroup] = ContextVar("custom_charts")
# The modules that the file imported. They may define charts too, so they must run again whenever it does.
_imported_modules: set[str] = set()
_lock = threading.Lock()


def chart(name: str, channels: Sequence[str] = ("color", "facet")) -> Callable[[ChartFunction], ChartFunction]:
    """Return a decorator that makes a function from a Frame to an Altair chart callable from programs as `name`.

    The chart takes `x`, `y`, the further `channels` and the options of the built-in charts.
    """

    def decorate(function: ChartFunction) -> ChartFunction:
        def make_spec(frame: Frame) -> Any:
            with _located_errors(Path(function.__code__.co_filename)):
                result = function(frame)
                return result if isinstance(result, dict) else result.to_dict()

        # Imported by anything but `load_functions`, such as a test, the file only defines plain functions.
        group = _custom_charts.get(FunctionGroup(""))
        # As a program's own definition does, it may take the name of a built-in function that draws nothing.
        is_drawn = name in BUILTINS and BUILTINS[name].group in ("Visualizations", "Layout")
        if is_drawn or name in group.by_name or not name.isidentifier():
            raise ValueError(f"a chart cannot be called `{name}`")
        add_xy_chart(group, name, function.__doc__ or "", channels, needs_amount=False, custom_function=make_spec)
        return function

    return decorate


def load_functions(root: Path) -> Mapping[str, Builtin]:
    """Return the functions that a project's programs can call: the built-in ones and its custom charts.

    The result never changes, so a run can keep using it while another thread loads a newer version of the file.
    """
    path = root / CHARTS_FILE
    if not path.is_file():
        return BUILTINS
    with _lock, _located_errors(path):
        dependencies = repr((code_revision(), folder_fingerprints(path.parent)))
        return copy_context().run(_run_charts_file, path, path.read_bytes(), dependencies)


@lru_cache(maxsize=1)
def _run_charts_file(path: Path, source: bytes, _dependencies: str) -> Mapping[str, Builtin]:
    """Run the file, unless neither it nor the `_dependencies` that it may read have changed since the last call."""
    group = FunctionGroup("Visualizations")
    _custom_charts.set(group)
    track_imports()
    with fresh_imports(_imported_modules):
        exec(compile(source, path, "exec"), {"__name__": "charts", "__file__": str(path)})
    return MappingProxyType({**BUILTINS, **group.by_name})


@contextmanager
def _located_errors(path: Path) -> Iterator[None]:
    """Turn an exception from the project's Python code into an error that points at its line."""
    try:
        yield
    except DmError:
        raise
    except Exception as error:
        first_line = "".join(str(error).strip().splitlines()[:1])
        raise DmError(f"{type(error).__name__}: {first_line}", traceback_span(path.parent, error)) from None
