"""dmgen: a static-site dashboard generator."""

from __future__ import annotations

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_EXPORTED_FROM = {"Service": "dmgen.catalog.services.api", "chart": "dmgen.site.plugins"}


def __getattr__(name: str) -> Any:
    """Import `Service` and `chart` on first use, so that a command that needs neither does not load them."""
    if name not in _EXPORTED_FROM:
        raise AttributeError(f"module 'dmgen' has no attribute '{name}'")
    return getattr(import_module(_EXPORTED_FROM[name]), name)
