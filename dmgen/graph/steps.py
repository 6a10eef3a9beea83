"""The one object through which the steps of a build are cached, timed and explained."""

from __future__ import annotations

import json
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from dmgen.cache.digests import digest
from dmgen.cache.store import CacheStore
from dmgen.graph.installation import installation_digest

_T = TypeVar("_T")
_HISTORY_KEY = "what each step read"
_INSTALLATION = "dmgen or a library"


@dataclass
class BuildStep:
    kind: str
    name: str
    # Seconds from the start of the build.
    started: float
    seconds: float = 0
    ran: bool = True
    why: str = ""
    rows: int | None = None
    # The names of the steps whose results it read.
    needs: list[str] = field(default_factory=list)
    # Whatever else it records, such as a histogram or a profile.
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"{self.kind} {self.name}"


class BuildSteps:
    """Threads may share it."""

    def __init__(self, store: CacheStore) -> None:
        self.store = store
        self.finished: list[BuildStep] = []
        self.caches_results = True
        self._start = time.perf_counter()
        self._lock = threading.Lock()
        self._name_counts: Counter[tuple[str, str]] = Counter()
        self._by_name: defaultdict[str, list[BuildStep]] = defaultdict(list)
        self._dependencies: dict[str, dict[str, str]] = {}
        self._history: dict[str, dict[str, str]] | None = None
        self._memory_cache: dict[str, bytes] = {}

    @contextmanager
    def record(self, kind: str, name: str) -> Iterator[BuildStep]:
        with self._lock:
            # One place can give several steps of a kind, such as a chart's data and its title.
            self._name_counts[kind, name] += 1
            repeat = f" #{self._name_counts[kind, name]}" if self._name_counts[kind, name] > 1 else ""
        step = BuildStep(kind, name + repeat, time.perf_counter() - self._start)
        yield step
        step.seconds = time.perf_counter() - self._start - step.started
        self.finished.append(step)
        self._by_name[name].append(step)

    def run(self, kind: str, name: str, key: object, compute: Callable[[], _T]) -> _T:
        """The JSON-able result of `compute`, which depends on nothing but `key`."""
        reads = {"its input": digest(key)}
        if (content := self._memory_cache.get(self.key(kind, reads))) is None:
            with self.record(kind, name) as step:
                # The steps of one view are named after its place, and each reads those before it.
                step.needs = [earlier.title for earlier in self._by_name[name]]
                content = self.cached(step, reads, lambda: json.dumps(compute()).encode())
            self._memory_cache[self.key(kind, reads)] = content
        result: _T = json.loads(content)
        return result

    def cached(self, step: BuildStep, reads: Mapping[str, str], compute: Callable[[], bytes]) -> bytes:
        """`reads` has a digest of each thing that the step's result depends on, under the words for that thing."""
        key = self.key(step.kind, reads)
        content = self.store.get(key)
        step.ran, step.why = content is None, self._explain(step.title, reads, is_cached=content is not None)
        self._dependencies[step.title] = {**reads, _INSTALLATION: installation_digest()}
        if content is None:
            content = compute()
            if self.caches_results:
                self.store.put(key, content)
        return content

    def key(self, kind: str, reads: Mapping[str, str]) -> str:
        return digest(kind, sorted(reads.items()), installation_digest())

    def _explain(self, title: str, reads: Mapping[str, str], *, is_cached: bool) -> str:
        if is_cached:
            return "its result is in the cache"
        with self._lock:
            if self._history is None:
                self._history = json.loads(self.store.get(_HISTORY_KEY) or b"{}")
        before = self._history.get(title)
        if before is None:
            return "it is new"
        changed = [
            what for what, value in {**reads, _INSTALLATION: installation_digest()}.items() if before.get(what) != value
        ]
        return f"{' and '.join(changed)} changed" if changed else "its result has left the cache"

    def unconsumed(self) -> list[str]:
        """The steps whose results no other has read yet."""
        needed = {title for step in self.finished for title in step.needs}
        return [step.title for step in self.finished if step.title not in needed]

    def save_history(self) -> None:
        """Keep what each step read, so that the next build can say what changed."""
        if any(step.ran for step in self.finished):
            self.store.put(_HISTORY_KEY, json.dumps(self._dependencies).encode())
