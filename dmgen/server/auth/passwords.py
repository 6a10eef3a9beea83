"""Hashes and verifies passwords with Argon2id."""

from __future__ import annotations

import threading
import unicodedata

import argon2

# Each hash takes 64 MB of memory, so few run at once.
_HASHING_SLOTS = threading.Semaphore(2)


def hash_password(password: str) -> str:
    with _HASHING_SLOTS:
        return argon2.PasswordHasher().hash(_normalize(password))


def verify_password(given: str, password_hash: str | None) -> bool:
    """Check a password. This takes as long for an unknown user, so that timing does not reveal who has an account."""
    if password_hash is None:
        hash_password(given)
        return False
    try:
        with _HASHING_SLOTS:
            return argon2.PasswordHasher().verify(password_hash, _normalize(given))
    except (argon2.exceptions.VerificationError, argon2.exceptions.InvalidHashError):
        return False


def _normalize(password: str) -> bytes:
    """Return the bytes to hash. Keyboards differ in whether an accent is a separate character."""
    return unicodedata.normalize("NFKC", password).encode(errors="surrogateescape")
