"""Passwords, hashed with Argon2id."""

from __future__ import annotations

import threading
import unicodedata

# Each hash takes 64 MB.
_HASHING_SLOTS = threading.Semaphore(2)


def hash_password(password: str) -> str:
    import argon2

    with _HASHING_SLOTS:
        return argon2.PasswordHasher().hash(_normalize(password))


def verify_password(given: str, password_hash: str | None) -> bool:
    """It takes as long for a user who is not there, so that the time tells nothing."""
    import argon2

    if password_hash is None:
        hash_password(given)
        return False
    try:
        with _HASHING_SLOTS:
            return argon2.PasswordHasher().verify(password_hash, _normalize(given))
    except (argon2.exceptions.VerificationError, argon2.exceptions.InvalidHashError):
        return False


def _normalize(password: str) -> bytes:
    """Keyboards differ in whether an accent is a character of its own."""
    return unicodedata.normalize("NFKC", password).encode(errors="surrogateescape")
