"""Tracks the Python modules that a project's own code loads, so that an edit to one is never missed.

A module counts if it lies outside Python's installation and outside dmgen: in the project, on `PYTHONPATH`, or in an
editable install. Python shares its modules across the process, so this record is process-wide too.
"""

from __future__ import annotations

import importlib
import os
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from dmgen.cache.folders import file_fingerprint

_STANDARD_LIBRARY_AND_DMGEN = (Path(os.__file__).parent, Path(__file__).parent.parent)
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
_METADATA_SUFFIXES = (".dist-info", ".egg-info")

_lock = threading.RLock()
# The path of each tracked module and the fingerprint that it had when it was imported, by module name.
_modules: dict[str, tuple[str, str | None]] = {}
# The files that `UncachedLoader` compiled, whose callers track them already.
_compiled: set[str] = set()
_revision = 0


class UncachedLoader(SourceFileLoader):
    """Compiles from source every time. A .pyc file would miss an edit within the same second that keeps the size."""

    def get_code(self, fullname: str) -> CodeType:
        _compiled.add(self.path)
        return self.source_to_code(self.get_data(self.path), self.path)


def track_imports() -> None:
    """Start tracking. Call this before running a project's code, so that other builds pay nothing."""
    with _lock:
        if _TrackingFinder not in sys.meta_path:
            sys.meta_path.insert(0, _TrackingFinder)
            sys.addaudithook(_track_file_run_by_path)


def imported_files() -> dict[str, str | None]:
    """Return the fingerprint that each tracked file had when it was imported, by path."""
    with _lock:
        return dict(_modules.values())


def installed_versions() -> list[str]:
    """List the installed libraries with their versions. Their folders' names are far quicker to read than metadata."""
    versions = []
    for folder in sys.path:
        with suppress(OSError):
            versions += [name for name in os.listdir(folder) if name.endswith(_METADATA_SUFFIXES)]  # noqa: PTH208
    return sorted(versions)


def are_unchanged(files: Mapping[str, str | None]) -> bool:
    """Return whether each file still has the fingerprint that `imported_files` gave for it."""
    return all(file_fingerprint(Path(path)) == fingerprint for path, fingerprint in files.items())


def code_revision() -> int:
    """Return a number that grows when a tracked module is edited.

    All tracked modules are then unloaded, since any of them may hold values from the edited one.
    """
    global _revision
    with _lock:
        if not are_unchanged(imported_files()):
            for name in _modules:
                _unload(name)
            _modules.clear()
            _revision += 1
            importlib.invalidate_caches()
        return _revision


@contextmanager
def fresh_imports(names: set[str]) -> Iterator[None]:
    """Make the block run the modules in `names` again when it imports them.

    Afterwards, `names` holds the tracked modules that the block imported, to pass in the next time.
    """
    for name in names:
        _unload(name)
    loaded = set(sys.modules)
    try:
        yield
    finally:
        with _lock:
            names.clear()
            names.update((_modules.keys() & sys.modules.keys()) - loaded)


def _unload(name: str) -> None:
    module = sys.modules.pop(name, None)
    # A package with no __init__.py stays loaded, and `from package import module` would find its attribute.
    package, _, attribute = name.rpartition(".")
    if module and package not in _modules and getattr(sys.modules.get(package), attribute, None) is module:
        delattr(sys.modules[package], attribute)


class _TrackingFinder:
    """An import finder that lets the other finders search, and replaces the loader of the modules that count."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        finders = [each for each in sys.meta_path if each is not _TrackingFinder and hasattr(each, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec and type(spec.loader) is SourceFileLoader and not _is_installed(Path(spec.loader.path)):
            spec.loader = _TrackingLoader(name, spec.loader.path)
        return spec


class _TrackingLoader(UncachedLoader):
    def get_code(self, fullname: str) -> CodeType:
        # Hashed before it is read, so that an edit in between counts as a change.
        _track(fullname, Path(self.path))
        return super().get_code(fullname)


def _track_file_run_by_path(event: str, arguments: tuple[object, ...]) -> None:
    """Notice a file that `runpy` or `spec_from_file_location` runs, since those ask no finder."""
    if event == "exec" and isinstance(code := arguments[0], CodeType):
        name = code.co_filename
        if name.endswith(".py") and name not in _compiled and not _is_installed(Path(name)):
            _track(name, Path(name))


def _track(name: str, path: Path) -> None:
    with _lock:
        _modules[name] = (str(path.absolute()), file_fingerprint(path))


def _is_installed(path: Path) -> bool:
    return any(map(path.is_relative_to, _STANDARD_LIBRARY_AND_DMGEN)) or not _PACKAGE_FOLDERS.isdisjoint(path.parts)
