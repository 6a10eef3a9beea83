"""The connection to a Spark cluster, which all the builds of a process share."""

from __future__ import annotations

import atexit
import re
import shutil
import sys
import tempfile
import threading
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from dmgen.cache.store import CacheStore
from dmgen.catalog.access.secrets import expand_variables, mask_text
from dmgen.catalog.spark import session
from dmgen.catalog.spark.errors import ClusterUnreachableError, SparkJobError, translate_error
from dmgen.errors import DmError
from dmgen.settings.project import ProjectSettings

# The language's semantics depend on these, so they override the cluster's own settings.
_REQUIRED_CONF = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "true",
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.variable.substitute": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
    "spark.sql.legacy.decimal.retainFractionDigitsOnTruncate": "true",
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.int96RebaseModeInRead": "CORRECTED",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.execution.topKSortFallbackThreshold": "100000",
}
_PYTHON_SETTING = "spark.sql.execution.pyspark.python"
_NOT_FOUND = re.compile(r"PATH_NOT_FOUND|FILE_NOT_EXIST|FileNotFound|URISyntax|Permission denied|AccessDenied")
# After this long a session is checked before use, since the server may have restarted or closed it.
_HEALTH_CHECK_SECONDS = 30
_clusters: dict[object, Cluster] = {}
_starting = threading.Lock()


class ClusterFile(NamedTuple):
    """A file as the cluster lists it."""

    location: str
    size: int
    # In Unix seconds.
    modified: int
    # Its `_metadata.file_path`, which Spark gives with each of its rows.
    label: str


def get_cluster(settings: ProjectSettings, store: CacheStore) -> Cluster:
    """Return the live connection for these settings, or start one."""
    key = (settings.engine, settings.timezone, *settings.spark.items())
    with _starting:
        if key not in _clusters or not _clusters[key].is_alive():
            _clusters[key] = Cluster(settings, store.directory / "spark.log")
        return _clusters[key]


class Cluster:
    """A Spark session whose jobs can be cancelled and whose errors are translated. It is thread-safe."""

    def __init__(self, settings: ProjectSettings, log: Path) -> None:
        self.name = session.public_name(settings.engine)
        self._memoized: dict[object, Any] = {}
        self._persisted: dict[str, Any] = {}
        self.lock = threading.RLock()
        self._secrets = (settings.engine, *settings.spark.values())
        self._last_response = 0.0
        self._executor_timeout = settings.engine_timeout
        conf = {key: expand_variables(value, "[spark] in dmgen.toml") for key, value in settings.spark.items()}
        with self._translating_errors():
            self.spark = session.start_session(expand_variables(settings.engine, "`engine`"), conf, log)
            for key, value in (_REQUIRED_CONF | {"spark.sql.session.timeZone": settings.timezone}).items():
                self.spark.conf.set(key, value)
        if settings.engine.startswith("sc://"):
            atexit.register(self._release)
            tag_functions = self.spark.addTag, self.spark.removeTag, self.spark.interruptTag
        else:
            # A driver's session knows a tag only on the thread that added it, and so no other could cancel by it.
            context = self.spark.sparkContext
            tag_functions = context.addJobTag, context.removeJobTag, context.cancelJobsWithTag
        self._add_tag, self._remove_tag, self._cancel_tag = tag_functions
        if not re.match(r"local(\[|$)", settings.engine):
            self._require_executor()

    def is_alive(self) -> bool:
        if time.monotonic() - self._last_response > _HEALTH_CHECK_SECONDS:
            try:
                self._require_executor()
            except DmError:
                return False
        return True

    @contextmanager
    def job(self, tag: str | None = None) -> Iterator[Any]:
        """Yield the session. Ctrl-C, or `interrupt` with the same tag, cancels what this thread runs in it."""
        tag = tag or uuid4().hex
        with self._translating_errors():
            self._add_tag(tag)
            try:
                yield self.spark
            except KeyboardInterrupt:
                self.interrupt(tag)
                raise
            finally:
                with suppress(Exception):
                    self._remove_tag(tag)

    def interrupt(self, tag: str) -> None:
        with suppress(DmError), self._translating_errors():
            self._cancel_tag(tag)

    def list_files(self, patterns: Iterable[str], *, recursive: bool = False) -> list[ClusterFile]:
        """List files as the executors see them. The list is empty if one of the patterns matches nothing."""
        columns = ("path", "length", "unix_seconds(modificationTime)", "_metadata.file_path")
        try:
            with self.job() as spark:
                files = spark.read.format("binaryFile").option("recursiveFileLookup", recursive).load(list(patterns))
                return [ClusterFile(*row) for row in files.selectExpr(*columns).collect()]
        except SparkJobError as error:
            if _NOT_FOUND.search(error.detail):
                return []
            raise

    def find_shared_files(self, paths: Sequence[Path]) -> list[ClusterFile] | None:
        """Find local files on the cluster. Return None unless each has the same path, size and time there."""
        locations = [f"file:{path.resolve().as_posix()}" for path in paths]
        listed = {file.location: file for file in self.list_files(map(escape_glob, dict.fromkeys(locations)))}
        files = []
        for path, location in zip(paths, locations, strict=True):
            status = path.stat()
            # Spark lists no empty file.
            file = listed.get(location) if status.st_size else ClusterFile(location, 0, int(status.st_mtime), location)
            if not file or (file.size, file.modified) != (status.st_size, int(status.st_mtime)):
                return None
            files.append(file)
        return files

    def once(self, key: object, make: Callable[[], Any]) -> Any:
        """Create something once for the session, such as a registered function."""
        with self.lock:
            if key not in self._memoized:
                self._memoized[key] = make()
            return self._memoized[key]

    def persist(self, table_id: str, rows: Any) -> Any:
        """Cache these rows on the executors, replacing the table's earlier ones."""
        with self.lock:
            if (earlier := self._persisted.get(table_id)) is not None:
                earlier.unpersist()
            self._persisted[table_id] = rows.persist()
            return rows

    def prepare_python(self) -> None:
        """Send dmgen to the executors. They use this Python too, if they can see it and no other is configured."""
        self.once("python", self._send_python)

    def _require_executor(self) -> None:
        """Run a tiny job, and fail if no executor takes it in time. Spark itself would wait for ever."""
        # Listing the executors would not do, since a cluster that grows on demand starts them only for a job.
        tag, start = uuid4().hex, time.monotonic()
        done = threading.Event()

        def give_up() -> None:
            # An interrupt is lost on a job that is only about to start.
            while not done.wait(max(1, start + self._executor_timeout - time.monotonic())):
                self.interrupt(tag)

        threading.Thread(target=give_up, daemon=True).start()
        try:
            with self.job(tag) as spark:
                spark.range(0, 1, 1, 1).collect()
        except SparkJobError:
            if time.monotonic() - start < self._executor_timeout:
                raise
            message = f"Spark at {self.name} has offered no executor in {self._executor_timeout:,} s."
            hint = "check that its workers have the cores and memory that [spark] asks for, or raise `engine_timeout`"
            raise DmError(message, hint=hint) from None
        finally:
            done.set()

    def _send_python(self) -> None:
        # An unchanged build may list files, but loads no pyarrow.
        import pyarrow.ipc  # noqa: PLC0415

        with self.job() as spark:
            if not spark.conf.get(_PYTHON_SETTING, None) and self.find_shared_files([Path(pyarrow.ipc.__file__)]):
                spark.conf.set(_PYTHON_SETTING, sys.executable)
            spark.addArtifacts(_package_archive(), pyfile=True)

    def _release(self) -> None:
        with suppress(Exception):
            self.spark.client.set_retry_policies([])
            # A server would keep them after the session has ended.
            for rows in self._persisted.values():
                rows.unpersist()
            self.spark.stop()

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
            self._last_response = time.monotonic()
        except DmError:
            raise
        except Exception as error:
            is_from_spark = type(error).__module__.startswith(("pyspark", "py4j", "grpc"))
            if not (is_from_spark or isinstance(error, ConnectionError)):
                raise
            translated = translate_error(error, self.name)
            if isinstance(translated, ClusterUnreachableError):
                self._last_response = -_HEALTH_CHECK_SECONDS
            translated.message = mask_text(translated.message, *self._secrets)
            raise translated from None


def escape_glob(location: str) -> str:
    """Escape a path, since Spark reads every path as a glob."""
    return re.sub(r"[\\*?[\]{}]", r"\\\g<0>", location)


@cache
def _package_archive() -> str:
    """Zip dmgen's own source for the executors, and return the path."""
    folder, package = Path(tempfile.mkdtemp(prefix="dmgen-")), Path(__file__).parents[2]
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with zipfile.ZipFile(folder / "dmgen.zip", "w", strict_timestamps=False) as archive:
        for path in package.rglob("*.py"):
            archive.write(path, path.relative_to(package.parent))
    return str(folder / "dmgen.zip")
