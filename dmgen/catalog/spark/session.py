"""Starts a Spark session: with a Spark Connect server, or with a driver on this machine that reports to a master.

pyspark is optional, and a driver needs no gRPC, so each function imports the parts that it uses.
"""

# ruff: noqa: PLC0415

from __future__ import annotations

import atexit
import logging
import os
import re
import shutil
import signal
import socket
import tempfile
import threading
import warnings
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from dmgen.catalog.spark.errors import ClusterUnreachableError, root_cause
from dmgen.errors import DmError

_CONNECT_SECONDS = 10
# pyspark's functions choose their implementation by this variable, and not by the session.
_CONNECT_MODE = "SPARK_CONNECT_MODE_ENABLED"
_DEFAULT_PORTS = {"sc": 15002, "spark": 7077}
_DRIVER_CONF = {"spark.app.name": "dmgen", "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
_LOCAL_CONF = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "2g",
    "spark.sql.shuffle.partitions": str(2 * (os.cpu_count() or 1)),
    "spark.locality.wait": "0",
}
# The settings of the running SparkContext.
_context_conf: dict[str, str] = {}


def public_name(address: str) -> str:
    """Return a cluster's address without the parameters of a Connect URL, which may hold a token."""
    return re.sub(r"/?;.*", "", address)


def start_session(address: str, conf: Mapping[str, str], log: Path) -> Any:
    """Start a new session, so that its settings and views are not shared with any other."""
    warnings.filterwarnings("ignore", module=r"pyspark\.")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        from pyspark.logger import PySparkLogger
    except ImportError:
        raise DmError("Spark's client is not installed.", hint="pip install 'dmgen[spark]'") from None
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        PySparkLogger.getLogger(name).disabled = True
    logging.getLogger("py4j").setLevel(logging.CRITICAL)
    # py4j also logs to the root logger, which would then start to print.
    logging.getLogger().addHandler(logging.NullHandler())
    _check_reachable(address)
    return _connect_session(address, conf) if address.startswith("sc://") else _driver_session(address, conf, log)


def _check_reachable(address: str) -> None:
    """Fail at once if nothing listens at the address, where Spark's own clients would retry for minutes."""
    scheme, _, rest = public_name(address).partition("://")
    if scheme not in _DEFAULT_PORTS:
        return
    for endpoint in rest.rstrip("/").split(","):
        host, port = re.fullmatch(r"(.*?)(?::(\d+))?", endpoint).groups()  # type: ignore[union-attr]
        try:
            with socket.create_connection((host.strip("[]"), int(port or _DEFAULT_PORTS[scheme])), _CONNECT_SECONDS):
                return
        except (OSError, OverflowError, UnicodeError) as error:
            cause = str(getattr(error, "strerror", None) or error).lower()
    raise ClusterUnreachableError(public_name(address), cause)


def _connect_session(address: str, conf: Mapping[str, str]) -> Any:
    import grpc
    from pyspark.errors import AnalysisException
    from pyspark.sql.connect.client.core import DefaultChannelBuilder
    from pyspark.sql.connect.client.retries import DefaultPolicy
    from pyspark.sql.connect.session import SparkSession

    with DefaultChannelBuilder(address).toChannel() as channel:
        try:
            grpc.channel_ready_future(channel).result(_CONNECT_SECONDS)
        except grpc.FutureTimeoutError:
            cause = "what listens there does not answer as Spark Connect"
            raise ClusterUnreachableError(public_name(address), cause) from None
    os.environ[_CONNECT_MODE] = "1"
    spark = SparkSession(address)
    spark.client.set_retry_policies([DefaultPolicy(max_retries=5, max_backoff=4000)])
    for key, value in conf.items():
        # Some settings, such as the executors' memory, were fixed when the server started.
        with suppress(AnalysisException):
            spark.conf.set(key, value)
    return spark


def _driver_session(master: str, custom_conf: Mapping[str, str], log: Path) -> Any:
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    os.environ.pop(_CONNECT_MODE, None)
    local_conf = _LOCAL_CONF if master.startswith("local") else {}
    conf = {"spark.master": master, **_DRIVER_CONF, **local_conf, **custom_conf}
    # A process can have only one context, so one with other settings must be stopped.
    if (context := SparkContext._active_spark_context) and (conf != _context_conf or context._jsc.sc().isStopped()):
        context.stop()
    if not SparkContext._active_spark_context:
        settings = SparkConf(loadDefaults=False).setAll(conf.items()) if SparkContext._gateway else None
        # Launch on a thread that Ctrl-C waits for, since a JVM that is left half started never exits.
        with ThreadPoolExecutor(1) as launcher:
            gateway = SparkContext._gateway or launcher.submit(_launch_gateway, conf, log).result()
        # Spark's own Ctrl-C handler would cancel the jobs from inside a call that is waiting for one.
        handler = signal.getsignal(signal.SIGINT)
        context = SparkContext(conf=settings, gateway=gateway)
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)
        atexit.register(_stop, context)
        _context_conf.clear()
        _context_conf.update(conf)
    return SparkSession(context).newSession()


def _launch_gateway(conf: Mapping[str, str], log: Path) -> Any:
    from pyspark import SparkConf
    from pyspark.errors import PySparkRuntimeError
    from pyspark.find_spark_home import _find_spark_home
    from pyspark.java_gateway import launch_gateway

    if not os.environ.get("JAVA_HOME") and not shutil.which("java"):
        raise DmError("A Spark master needs Java 17 or later on this machine.", hint="install it, or set JAVA_HOME")
    if conf["spark.master"].startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    if conf["spark.master"].startswith("local-cluster") and "SPARK_HOME" not in os.environ:
        # Its workers write under Spark's home, which must not be the installed package.
        home = Path(tempfile.mkdtemp(prefix="dmgen-"))
        atexit.register(shutil.rmtree, home, ignore_errors=True)
        for part in ("bin", "jars", "python"):
            (home / part).symlink_to(Path(_find_spark_home(), part))
        os.environ["SPARK_HOME"] = str(home)
        os.environ.setdefault("SPARK_SCALA_VERSION", "2.13")
    log.parent.mkdir(exist_ok=True)
    settings = SparkConf(loadDefaults=False).setAll(conf.items())
    with log.open("wb") as output:
        try:
            return launch_gateway(settings, {"stdout": output, "stderr": output})
        except PySparkRuntimeError:
            cause = root_cause(log.read_text(errors="replace"))
            raise DmError(f"Spark did not start: {cause}.", hint=f"its log is {log}") from None


def _stop(context: Any) -> None:
    with suppress(Exception):
        context.stop()
