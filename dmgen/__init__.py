"""dmgen: a static-site dashboard generator."""

from __future__ import annotations

from typing import Any

__version__ = "0.1.0"


_EXPORTED_FROM = {"Service": "dmgen.catalog.services.api", "chart": "dmgen.site.plugins"}


def __getattr__(name: str) -> Any:
    """`from dmgen import Service`, at no cost to a build that has no service.py."""
    if name not in _EXPORTED_FROM:
        raise AttributeError(f"module 'dmgen' has no attribute '{name}'")
    from importlib import import_module

    return getattr(import_module(_EXPORTED_FROM[name]), name)
