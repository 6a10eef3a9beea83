"""A version for everything that a service's code imports, which holds from one process to the next."""

from __future__ import annotations

import json
import os

from dmgen.cache.imported_code import are_unchanged, imported_files
from dmgen.cache.store import CacheStore


class ImportsVersion:
    """A function may import a module only when it runs, which is after its cache key is needed. So the version is a
    random token. The cache lists the files that were imported under it, and an edit to any of them replaces it."""

    def __init__(self, store: CacheStore, service: str) -> None:
        self._store = store
        self._key = f"imports of {service}"
        self.token, files = self._stored()
        if not self.token or not are_unchanged(files):
            self.token = os.urandom(16).hex()
            self._save(self.token, {})

    def record_imports(self) -> None:
        """Call this after running the code, and before caching what it returned."""
        if not (imported := imported_files()):
            return
        token, files = self._stored()
        if token != self.token or imported.items() <= files.items():
            return
        # Another process may have imported the same file with other contents under this token.
        is_consistent = all(files.get(path, known) == known for path, known in imported.items())
        self._save(token if is_consistent else "", files | imported)

    def _stored(self) -> tuple[str, dict[str, str | None]]:
        token, files = json.loads(self._store.get(self._key) or '["", {}]')
        return token, files

    def _save(self, token: str, files: dict[str, str | None]) -> None:
        self._store.put(self._key, json.dumps([token, files]).encode())
