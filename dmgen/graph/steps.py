"""Records the steps of a build: caches their results, times them, and explains why each one ran."""

from __future__ import annotations

import json
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from dmgen.cache.digests import digest
from dmgen.cache.store import CacheStore
from dmgen.graph.installation import installation_digest

_T = TypeVar("_T")
_HISTORY_KEY = "what each step read"
_INSTALLATION = "dmgen or a library"


@dataclass
class BuildStep:
    """One unit of work, such as loading a table or running a query. Its fields appear in the JSON report."""

    kind: str
    name: str
    # Seconds from the start of the build.
    started: float
    seconds: float = 0
    ran: bool = True
    why: str = ""
    rows: int | None = None
    # The titles of the steps whose results it read.
    needs: list[str] = field(default_factory=list)
    # Extra data for the report, such as a histogram.
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"{self.kind} {self.name}"


class BuildSteps:
    """The steps of one run, and the cache of their results. It is thread-safe."""

    def __init__(self, store: CacheStore) -> None:
        self.store = store
        self.finished: list[BuildStep] = []
        # `dmgen check` and `dmgen explain` turn this off, because they are dry runs.
        self.caches_results = True
        self._start = time.perf_counter()
        self._lock = threading.Lock()
        self._name_counts: Counter[tuple[str, str]] = Counter()
        self._by_name: defaultdict[str, list[BuildStep]] = defaultdict(list)
        self._dependencies: dict[str, dict[str, str]] = {}
        self._memory_cache: dict[str, bytes] = {}

    @contextmanager
    def record(self, kind: str, name: str) -> Iterator[BuildStep]:
        """Time the enclosed block as a step. A step that raises an exception is not recorded."""
        with self._lock:
            # One source location can have several steps of a kind, such as a chart's data and its title.
            self._name_counts[kind, name] += 1
            repeat = f" #{self._name_counts[kind, name]}" if self._name_counts[kind, name] > 1 else ""
        step = BuildStep(kind, name + repeat, time.perf_counter() - self._start)
        yield step
        step.seconds = time.perf_counter() - self._start - step.started
        self.finished.append(step)
        self._by_name[name].append(step)

    def discard(self, step: BuildStep) -> None:
        """Leave a finished step out of the report, so that the next one of its kind and name takes its title."""
        with self._lock:
            name = step.name.partition(" #")[0]
            self._name_counts[step.kind, name] -= 1
            self.finished.remove(step)
            self._by_name[name].remove(step)

    def run(self, kind: str, name: str, key: object, compute: Callable[[], _T]) -> _T:
        """Return the result of `compute` through the cache. It must be JSON data that depends only on `key`."""
        inputs = {"its input": digest(key)}
        if (content := self._memory_cache.get(cache_key := self.key(kind, inputs))) is None:
            with self.record(kind, name) as step:
                # The steps of one view are named after its location, and each one reads those before it.
                step.needs = [earlier.title for earlier in self._by_name[name]]
                content = self.cached(step, inputs, lambda: json.dumps(compute()).encode())
            self._memory_cache[cache_key] = content
        result: _T = json.loads(content)
        return result

    def cached(self, step: BuildStep, inputs: Mapping[str, str], compute: Callable[[], bytes]) -> bytes:
        """Return a step's cached result, or compute it. `inputs` has a digest for each dependency, by display name."""
        key = self.key(step.kind, inputs)
        content = self.store.get(key)
        self._dependencies[step.title] = {**inputs, _INSTALLATION: installation_digest()}
        step.ran = content is None
        step.why = self._reason_to_run(step.title) if step.ran else "its result is in the cache"
        if content is None:
            content = compute()
            if self.caches_results:
                self.store.put(key, content)
        return content

    def key(self, kind: str, inputs: Mapping[str, str]) -> str:
        return digest(kind, sorted(inputs.items()), installation_digest())

    @cached_property
    def _history(self) -> dict[str, dict[str, str]]:
        return dict(json.loads(self.store.get(_HISTORY_KEY) or b"{}"))

    def _reason_to_run(self, title: str) -> str:
        if (before := self._history.get(title)) is None:
            return "it is new"
        changed = [name for name, value in self._dependencies[title].items() if before.get(name) != value]
        return f"{' and '.join(changed)} changed" if changed else "its result is no longer in the cache"

    def unconsumed(self) -> list[str]:
        """Return the titles of the steps whose results no other step has read yet."""
        needed = {title for step in self.finished for title in step.needs}
        return [step.title for step in self.finished if step.title not in needed]

    def save_history(self) -> None:
        """Store each step's dependencies, so that the next build can report which of them changed."""
        if any(step.ran for step in self.finished):
            self.store.put(_HISTORY_KEY, json.dumps(self._dependencies).encode())
