"""Translates Spark's exceptions to short errors, without their stack traces."""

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
_PYTHON_HINT = (
    "its executors need this version of Python, with duckdb, pyarrow, numpy, pandas, chardet and xxhash; "
    "`sql.execution.pyspark.python` under [spark] in dmgen.toml gives the path of one"
)


class SparkJobError(DmError):
    """A job failed. `detail` is Spark's full message."""

    detail = ""


class ClusterUnreachableError(DmError):
    def __init__(self, name: str, cause: str) -> None:
        hint = "check that it is running, or leave out `--engine` and the `engine` setting to run on this machine"
        super().__init__(f"Spark at {name} cannot be reached: {cause}.", hint=hint)


def encode_error(error: DmError) -> str:
    """Encode an error on an executor, so that `translate_error` can find it inside Spark's own message."""
    return _ERROR_MARKER + json.dumps([error.message, error.hint]).encode().hex()


def translate_error(error: Exception, name: str) -> DmError:
    """Return the error to show for an exception from the cluster called `name`."""
    text = str(error)
    if encoded := re.search(f"{_ERROR_MARKER}([0-9a-f]+)", text):
        message, hint = json.loads(bytes.fromhex(encoded[1]))
        return DmError(message, hint=hint)
    if _CONNECTION_LOST.search(f"{type(error).__name__} {text}"):
        return ClusterUnreachableError(name, "the connection was lost")
    if python := _PYTHON_FAILURE.search(text):
        return DmError(f"Spark at {name} cannot run dmgen's Python: {python[0].rstrip(':.')}.", hint=_PYTHON_HINT)
    job_error = SparkJobError(f"A job failed on Spark at {name}: {root_cause(text)}.")
    job_error.detail = text
    return job_error


def root_cause(text: str) -> str:
    """Return the innermost cause that a message or a log names."""
    causes = _CAUSE.findall(text) if not text.lstrip().startswith("[") else []
    cause = causes[-1] if causes else text.strip().partition("\n")[0]
    return str(cause).partition(" SQLSTATE")[0][:_MAX_CAUSE_LENGTH].rstrip(". ") or "it gave no reason"
