"""The Spark engine. It subclasses the SQL compiler, and overrides only what differs from DuckDB."""

from importlib.util import find_spec

from dmgen.errors import DmError

# The modules of this package import pyspark, which is an optional dependency.
if not find_spec("pyspark"):
    raise DmError("Spark's client is not installed.", hint="pip install 'dmgen[spark]'")
