"""Expands `${NAME}` in settings from the environment, and keeps the values out of error messages."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from dmgen.errors import DmError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_MIN_WORD_LENGTH = 3


def expand_variables(template: str, settings_location: str) -> str:
    """Replace each `${NAME}` with that environment variable, which must be set."""

    def lookup(match: re.Match[str]) -> str:
        if not (value := os.environ.get(match[1], "").strip()):
            raise DmError(f"{settings_location} needs the environment variable {match[1]}, which is not set")
        return value

    return _VARIABLE.sub(lookup, template)


def secret_values(*templates: str) -> list[str]:
    """Return the values of the variables that these settings use."""
    return [os.environ.get(name, "").strip() for template in templates for name in _VARIABLE.findall(template)]


def public_url(template: str) -> str:
    """Return a URL from the settings without its user, password and query."""
    return re.sub(r"(?s)(?<=://)[^/]*@|[?#].*", "", template)


def mask_text(text: str, *templates: str) -> str:
    """Replace the secrets of these settings with `***`: their variables, and the login and query of a URL.

    Libraries quote their input whole or in pieces, so each word of a secret is masked too.
    """
    secrets = secret_values(*templates)
    for template in templates:
        secrets += re.findall(r"(?<=://)[^/]*@|\?.*", _VARIABLE.sub("", template))
    secrets += map(unquote, list(secrets))
    words = {word for secret in secrets for word in (secret, *re.split(r"[\s:/@?&=]", secret))}
    masked = sorted((word for word in words if len(word) >= _MIN_WORD_LENGTH), key=len, reverse=True)
    pattern = "|".join(rf"(?<![A-Za-z]){re.escape(word)}(?![A-Za-z])" for word in masked)
    return re.sub(pattern, "***", text) if masked else text


@contextmanager
def mask_secrets(*templates: str) -> Iterator[None]:
    """Apply `mask_text` to the message of any error that the block raises."""
    try:
        yield
    except DmError as error:
        raise DmError(mask_text(error.message, *templates), error.span, error.hint) from None
