"""Settings take secrets from the environment as `${NAME}`. No secret reaches a message, the cache or a page."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from dmgen.errors import DmError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_MIN_WORD_LENGTH = 3


def expand_variables(template: str, home: str) -> str:
    def value(found: re.Match[str]) -> str:
        if not (given := os.environ.get(found[1], "").strip()):
            raise DmError(f"{home} needs the environment variable {found[1]}, which is not set")
        return given

    return _VARIABLE.sub(value, template)


def secret_values(*templates: str) -> list[str]:
    return [os.environ.get(name, "").strip() for each in templates for name in _VARIABLE.findall(each)]


def public_url(template: str) -> str:
    """A URL as it is written in the settings, without its user, password and query."""
    return re.sub(r"(?s)(?<=://)[^/]*@|[?#].*", "", template)


@contextmanager
def mask_secrets(*templates: str) -> Iterator[None]:
    """Libraries quote what they were given, whole or in pieces, so every word of a secret is taken out of a fault."""
    try:
        yield
    except DmError as error:
        from urllib.parse import unquote

        secrets = secret_values(*templates)
        secrets += [
            found for each in templates for found in re.findall(r"(?<=://)[^/]*@|\?.*", _VARIABLE.sub("", each))
        ]
        secrets += map(unquote, list(secrets))
        words = {word for each in secrets for word in (each, *re.split(r"[\s:/@?&=]", each))}
        hidden = sorted((word for word in words if len(word) >= _MIN_WORD_LENGTH), key=len, reverse=True)
        pattern = "|".join(rf"(?<![A-Za-z]){re.escape(word)}(?![A-Za-z])" for word in hidden) or "(?!)"
        raise DmError(re.sub(pattern, "***", error.message), error.span, error.hint) from None
