"""The seeds of the property tests and fuzzers."""

import os


def seeds(usual_count):
    """The seeds that a test runs on. DMGEN_SEEDS=20 gives each test 20 times its usual count."""
    factor = int(os.environ.get("DMGEN_SEEDS", "1"))
    if factor < 1:
        raise ValueError("DMGEN_SEEDS must be at least 1")
    return range(usual_count * factor)
