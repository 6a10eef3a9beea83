"""What a store says about its objects."""

from __future__ import annotations

from typing import NamedTuple

from dmgen.catalog.source import UnavailableError
from dmgen.errors import DmError


class Stamp(NamedTuple):
    """An object's size and modification time. S3 gives whole seconds, so two versions may have the same stamp."""

    size: int
    modified: float


# By the name relative to the listed folder. A subfolder has no stamp.
Listing = dict[str, Stamp | None]


class ObjectDeniedError(UnavailableError):
    """The store refused the credentials, or they do not cover an object."""


def double_slash_error(table_id: str) -> DmError:
    """Return the error for a key with an empty part, which Arrow cannot open."""
    hint = "rename the object, or write a `path` such as folder/*.csv that does not list it"
    return DmError(f"{table_id} cannot be read: the key of one of its objects has two slashes in a row.", hint=hint)
