"""A project's own kinds of chart, which templates/charts.py defines with `chart`."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dmgen.cache.folders import folder_fingerprints
from dmgen.cache.imported_code import code_revision, track_imports
from dmgen.errors import DmError
from dmgen.site.tracebacks import traceback_span

if TYPE_CHECKING:
    from dmgen.views.charts.frame import Frame
    from dmgen.views.charts.kinds import ChartFunction

CHARTS_FILE = "templates/charts.py"

_custom_names: set[str] = set()
_lock = threading.Lock()
# The file that gave them, its content, and a key for all else that it may have read.
_loaded: tuple[Path, bytes, object] | None = None


def chart(name: str, channels: Sequence[str] = ("color", "facet")) -> Callable[[ChartFunction], ChartFunction]:
    """Make a function that takes a Frame and gives an Altair chart into a visualization, with `x`, `y` and these
    further channels. It gets the options of the built-in charts."""
    from dmgen.library.registry import builtins
    from dmgen.library.visuals.charts import register_chart
    from dmgen.views.charts.kinds import chart_kind

    def register(drawer: ChartFunction) -> ChartFunction:
        def guarded(frame: Frame) -> Any:
            with _located_errors(Path(drawer.__code__.co_filename)):
                made = drawer(frame)
                return made if isinstance(made, dict) else made.to_dict()

        if name in builtins() or not name.isidentifier():
            raise ValueError(f"a chart cannot be called `{name}`")
        register_chart(name, drawer.__doc__ or "", channels, sized=False)
        chart_kind(name)(guarded)
        _custom_names.add(name)
        return drawer

    return register


def load_custom_charts(root: Path) -> None:
    """Run the project's file, in place of any other that ran before. Runs in other threads may be using its charts."""
    global _loaded
    path = root / CHARTS_FILE
    with _lock, _located_errors(path):
        current = (
            (path, path.read_bytes(), (code_revision(), folder_fingerprints(path.parent))) if path.is_file() else None
        )
        if current and current == _loaded:
            return
        _loaded = None
        while _custom_names:
            from dmgen.library.registry import forget

            forget(_custom_names.pop())
        if current:
            track_imports()
            exec(compile(current[1], path, "exec"), {"__name__": "charts", "__file__": str(path)})
        _loaded = current


@contextmanager
def _located_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except DmError:
        raise
    except Exception as error:
        message = f"{type(error).__name__}: {str(error).strip().splitlines()[0] if str(error).strip() else ''}"
        raise DmError(message, traceback_span(path.parent, error)) from None
