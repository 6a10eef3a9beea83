"""Imports a service's code, and turns its exceptions into errors with a location."""

from __future__ import annotations

import builtins
import itertools
import sys
import traceback
import weakref
from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from dmgen.cache.folders import folder_fingerprints
from dmgen.cache.imported_code import UncachedLoader
from dmgen.catalog.services.api import Service
from dmgen.errors import DmError, SourceText, Span

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_PACKAGE_PREFIX = "dmgen_service_"
_NUMBERS = itertools.count()


class ServiceCode(ABC):
    """The Python code of a service."""

    # Its name in error messages.
    display_name: str
    # Its name on pages.
    origin: str

    @abstractmethod
    def load(self) -> list[Service]:
        """Run the code, and return the `Service` objects that it defines."""

    @abstractmethod
    def version(self) -> object:
        """Return a value that changes when the code does."""

    def to_dm_error(self, error: BaseException) -> DmError:
        if isinstance(error, DmError):
            return DmError(error.message, error.span or self.error_span(error), error.hint)
        cause = f"{type(error).__name__}: {getattr(error, 'msg', error)}".removesuffix(": ")
        return DmError(f"{self.display_name} failed with {cause}", self.error_span(error))

    def error_span(self, error: BaseException) -> Span | None:
        return None


class InstalledPackage(ServiceCode):
    """A service that an installed package declares as an entry point."""

    def __init__(self, entry: EntryPoint) -> None:
        self._entry = entry
        self.origin = entry.dist.name if entry.dist else entry.module
        self.display_name = f"The service {entry.name} of the package {self.origin}"

    def load(self) -> list[Service]:
        loaded = self._entry.load()
        return _services_among(self, list(vars(loaded).values()) if isinstance(loaded, ModuleType) else [loaded])

    def version(self) -> object:
        return self._entry.value, self._entry.dist and self._entry.dist.version


class ServiceScript(ServiceCode):
    """A service.py, run again for each build so that edits to it or to its helpers take effect.

    Its folder is imported as a private package, which its imports search first. So two services may each have a
    `helpers.py`, and run at once, with no change to the `sys.path` that the whole process shares.
    """

    def __init__(self, path: Path) -> None:
        self.display_name = f"sources/{path.parent.name}/{path.name}"
        self.origin = path.name
        self._path = path

    def load(self) -> list[Service]:
        package = ModuleType(f"{_PACKAGE_PREFIX}{next(_NUMBERS)}")
        package.__path__ = [str(self._path.parent)]
        sys.modules[package.__name__] = package
        weakref.finalize(self, _unload_package, package.__name__)
        if _Finder not in sys.meta_path:
            sys.meta_path.insert(0, _Finder)
        module = __import__(f"{package.__name__}.{self._path.stem}", fromlist=["*"])
        return _services_among(self, list(vars(module).values()))

    def version(self) -> object:
        return folder_fingerprints(self._path.parent, ".py")

    def error_span(self, error: BaseException) -> Span | None:
        frames = traceback.extract_tb(error.__traceback__)
        line_numbers = [frame.lineno for frame in frames if frame.filename == str(self._path)]
        line = line_numbers[-1] if line_numbers else error.lineno if isinstance(error, SyntaxError) else None
        text = self._path.read_text(encoding="utf-8", errors="replace") if line else ""
        if not line or line > len(lines := text.split("\n")):
            return None
        end = sum(len(row) + 1 for row in lines[:line]) - 1
        return Span(SourceText(self.display_name, text), end - len(lines[line - 1].lstrip()), end)


def _services_among(code: ServiceCode, values: Sequence[object]) -> list[Service]:
    if services := [value for value in values if isinstance(value, Service)]:
        return list(dict.fromkeys(services))
    hint = "write `service = Service()`, with `from dmgen import Service`"
    raise DmError(f"{code.display_name} defines no service.", hint=hint)


def _unload_package(package: str) -> None:
    for name in [name for name in list(sys.modules) if name.partition(".")[0] == package]:
        del sys.modules[name]


class _Finder:
    """An import hook that finds the modules of service folders, bypassing the caches of directory listings."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not name.startswith(_PACKAGE_PREFIX):
            return None
        for folder in path or ():
            sys.path_importer_cache.pop(folder, None)
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(UncachedLoader):
    """Runs a module with an `__import__` that searches its service's folder first."""

    def exec_module(self, module: ModuleType) -> None:
        package = module.__name__.partition(".")[0]
        folder = Path(sys.modules[package].__path__[0])

        def local_import(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
            top = name.partition(".")[0]
            if level or not ((folder / f"{top}.py").is_file() or any((folder / top).glob("*.py"))):
                return __import__(name, globals, locals, fromlist, level)
            inner = __import__(f"{package}.{name}", fromlist=fromlist)
            return inner if fromlist else sys.modules[f"{package}.{top}"]

        module.__dict__["__builtins__"] = vars(builtins) | {"__import__": local_import}
        super().exec_module(module)
