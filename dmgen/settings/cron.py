"""A setting that holds a schedule."""

from __future__ import annotations

from dmgen.errors import DmError
from dmgen.language.cron import parse_schedule
from dmgen.settings.schema import InvalidSettingError, text


def cron(value: object) -> str:
    try:
        return parse_schedule(text(value))
    except DmError as error:
        raise InvalidSettingError(f"is wrong: {error.message[0].lower()}{error.message[1:-1]}", error.hint) from None
