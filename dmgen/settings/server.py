"""The settings under [server] in dmgen.toml."""

from __future__ import annotations

from dataclasses import dataclass

from dmgen.settings.schema import quantity, setting

SIZE_UNITS = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_TIME_UNITS = {"s": 1, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


@dataclass(frozen=True)
class ServerSettings:
    # In seconds and in bytes, for one console entry or one build of a page.
    query_time: int = setting(quantity(_TIME_UNITS, "30s"), 30)
    query_memory: int = setting(quantity(SIZE_UNITS, "1GB"), 10**9)
    upload_size: int = setting(quantity(SIZE_UNITS, "200MB"), 200 * 10**6)
    sign_in_time: int = setting(quantity(_TIME_UNITS, "7d"), 7 * 86400)
