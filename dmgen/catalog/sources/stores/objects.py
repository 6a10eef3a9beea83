"""What a store says about its objects."""

from __future__ import annotations

from typing import NamedTuple

from dmgen.catalog.source import UnavailableError


class Stamp(NamedTuple):
    """An object's size and modification time. S3 gives whole seconds, so two versions may have the same stamp."""

    size: int
    modified: float


# By the name relative to the listed folder. A subfolder has no stamp.
Listing = dict[str, Stamp | None]


class ObjectDeniedError(UnavailableError):
    """The store refused the credentials, or they do not cover an object."""
