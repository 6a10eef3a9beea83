"""dmgen: a static-site dashboard generator."""

from __future__ import annotations

from typing import Any

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """`from dmgen import Service`, at no cost to a build that has no service.py."""
    if name != "Service":
        raise AttributeError(f"module 'dmgen' has no attribute '{name}'")
    from importlib import import_module

    return import_module("dmgen.catalog.python_service").Service
