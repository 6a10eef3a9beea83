"""Tables that a service.py computes."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from dmgen.catalog.kept import AskedSource
from dmgen.catalog.python_service import Service, User
from dmgen.errors import DmError, SourceText, Span

if TYPE_CHECKING:
    import pyarrow as pa

    from dmgen.formats.parsed import Parsed

# A service's code sees its own folder on the import path, which the whole process shares.
_RUNNING = threading.RLock()


class Script:
    """A service.py, run anew for each build so that an edit to it or to its helpers shows."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.shown = f"sources/{path.parent.name}/{path.name}"
        self.code = b""

    def tables(self) -> dict[str, Callable[..., object]]:
        module = ModuleType(f"dmgen_service_{self.path.parent.name}")
        module.__file__ = str(self.path)
        with self.running():
            self.code = self.path.read_bytes()
            sys.modules[module.__name__] = module
            exec(compile(self.code, self.path, "exec"), module.__dict__)
        services = [value for value in vars(module).values() if isinstance(value, Service)]
        if not services:
            raise DmError(
                f"{self.shown} defines no service.",
                hint="write `service = Service()`, with `from dmgen import Service`",
            )
        return {name: function for service in services for name, function in service.tables.items()}

    @contextmanager
    def running(self) -> Iterator[None]:
        folder = self.path.parent
        with _RUNNING, redirect_stdout(sys.stderr):
            known, bytecode, sys.dont_write_bytecode = set(sys.modules), sys.dont_write_bytecode, True
            sys.path.insert(0, str(folder))
            try:
                yield
            except (Exception, SystemExit) as error:
                raise self._located(error) from None
            finally:
                sys.path.remove(str(folder))
                sys.path_importer_cache.pop(str(folder), None)
                sys.dont_write_bytecode = bytecode
                for name in sys.modules.keys() - known:
                    file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
                    if file and file != str(self.path) and Path(file).is_relative_to(folder):
                        del sys.modules[name]

    def _located(self, error: BaseException) -> DmError:
        import traceback

        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(self.path)
        ]
        line = lines[-1] if lines else error.lineno if isinstance(error, SyntaxError) else None
        span = None
        text = self.code.decode(errors="replace")
        if line and line <= len(rows := text.split("\n")):
            end = sum(len(row) + 1 for row in rows[:line]) - 1
            span = Span(SourceText(self.shown, text), end - len(rows[line - 1].lstrip()), end)
        if isinstance(error, DmError):
            return DmError(error.message, error.span or span, error.hint)
        return DmError(f"{self.shown} failed with {type(error).__name__}: {getattr(error, 'msg', error)}", span)


@dataclass
class PythonSource(AskedSource):
    script: Script
    function: Callable[..., object]

    def origin(self) -> str:
        return self.script.path.name

    def question(self) -> object:
        return [path.read_bytes() for path in sorted(self.script.path.parent.glob("*.py"))]

    def ask(self) -> Parsed:
        import inspect

        from dmgen.formats.columnar import store_batches
        from dmgen.formats.readers import check_settings

        check_settings("Python", self.settings, self.home)
        with self.script.running():
            result = self.function(User()) if inspect.signature(self.function).parameters else self.function()
            if inspect.iscoroutine(result):
                import asyncio

                result = asyncio.run(result)
            reader = self._batches(result)
            return store_batches(reader.schema, reader, self.request(self.settings))

    def _batches(self, result: Any) -> pa.RecordBatchReader:
        import pyarrow as pa

        if isinstance(result, Mapping):
            result = pa.table(dict(result))
        elif isinstance(result, list | tuple | Iterator) and not hasattr(result, "__arrow_c_stream__"):
            rows = list(result)
            result = pa.table({key: [row.get(key) for row in rows] for key in {key: 0 for row in rows for key in row}})
        if not hasattr(result, "__arrow_c_stream__"):
            hint = "return an Arrow table, a data frame, a dict of lists or a list of dicts"
            raise DmError(f"{self.id} in {self.script.shown} returned {type(result).__name__}, not a table.", hint=hint)
        return pa.RecordBatchReader.from_stream(result)
