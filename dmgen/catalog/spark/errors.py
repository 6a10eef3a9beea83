"""Spark's errors, without their stack traces."""

from __future__ import annotations

import json
import re

from dmgen.errors import DmError

_ERROR_MARKER = "dmgen says "
_CONNECTION_LOST = re.compile(
    r"UNAVAILABLE|RETRIES_EXCEEDED|INVALID_HANDLE\.SESSION|Py4JNetworkError|ConnectionRefused|NO_ACTIVE_SESSION"
    r"|SparkContext (was|has been) shut ?down|stopped SparkContext|Answer from Java side is empty"
)
_PYTHON_FAILURE = re.compile(r"No module named \S+|Cannot run program \S+|Python in worker has different version.*")
_CAUSE = re.compile(r"\w(?:Exception|Error): (.+)")
_MAX_CAUSE_LENGTH = 300
PYTHON_HINT = (
    "its executors need this version of Python, with duckdb, pyarrow, numpy, pandas, chardet and xxhash; "
    "`sql.execution.pyspark.python` under [spark] in dmgen.toml gives the path of one"
)


class SparkJobError(DmError):
    """`detail` is all that Spark said."""

    detail = ""


class ClusterUnreachableError(DmError):
    def __init__(self, name: str, cause: str) -> None:
        hint = "check that it is running, or leave out `--engine` and the `engine` setting to run on this machine"
        super().__init__(f"Spark at {name} cannot be reached: {cause}.", hint=hint)


class NoExecutorError(DmError):
    def __init__(self, name: str, seconds: int) -> None:
        hint = "check that its workers have the cores and memory that [spark] asks for, or raise `engine_timeout`"
        super().__init__(f"Spark at {name} has offered no executor in {seconds:,} s.", hint=hint)


def encode_error(error: DmError) -> str:
    """A fault as text that can be found again in whatever Spark wraps around it."""
    return _ERROR_MARKER + json.dumps([error.message, error.hint]).encode().hex()


def translate_error(error: Exception, name: str) -> DmError:
    text = str(error)
    if own := re.search(f"{_ERROR_MARKER}([0-9a-f]+)", text):
        message, hint = json.loads(bytes.fromhex(own[1]))
        return DmError(message, hint=hint)
    if _CONNECTION_LOST.search(f"{type(error).__name__} {text}"):
        return ClusterUnreachableError(name, "the connection was lost")
    if python := _PYTHON_FAILURE.search(text):
        return DmError(f"Spark at {name} cannot run dmgen's Python: {python[0].rstrip(':.')}.", hint=PYTHON_HINT)
    fault = SparkJobError(f"A job failed on Spark at {name}: {root_cause(text)}.")
    fault.detail = text
    return fault


def root_cause(text: str) -> str:
    """The innermost cause that a message or a log names."""
    causes = _CAUSE.findall(text) if not text.lstrip().startswith("[") else []
    cause = causes[-1] if causes else text.strip().partition("\n")[0]
    return str(cause).partition(" SQLSTATE")[0][:_MAX_CAUSE_LENGTH].rstrip(". ") or "it gave no reason"
