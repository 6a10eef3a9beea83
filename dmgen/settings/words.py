"""The translations of the page's own words: the built-in ones in words.toml, and the `[words]` settings."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from dmgen.errors import suggest
from dmgen.settings.schema import InvalidSettingError, table_of, text

PLACEHOLDER = re.compile(r"\{(\w+)\}")
_TRADITIONAL_CHINESE_REGIONS = {"tw", "hk", "mo"}


@cache
def catalogue() -> Mapping[str, Mapping[str, str]]:
    """Return the built-in translations, by English text and then by language."""
    import tomllib  # noqa: PLC0415 (an English site does not need it)

    return tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))


def built_in_translations(locale: str) -> dict[str, str]:
    """Return a locale's words by their English text. A language that the catalogue lacks has none."""
    language, *subtags = locale.lower().split("-")
    if language == "en":
        return {}
    preferred = _variant(language, subtags)
    return {
        english: forms.get(preferred, forms[language]) for english, forms in catalogue().items() if language in forms
    }


def word_overrides(value: object) -> dict[str, str]:
    """Parse the `[words]` table, whose keys are the English texts."""
    overrides = table_of(text)(value)
    for english, replacement in overrides.items():
        if english not in catalogue():
            hint = suggest(english, catalogue()) or f"they are listed in {Path(__file__).with_name('words.toml')}"
            raise InvalidSettingError("is not one of the page's own words", hint, english)
        known = PLACEHOLDER.findall(english)
        for name in PLACEHOLDER.findall(replacement):
            if name not in known:
                listed = suggest(f"{{{name}}}", [f"{{{each}}}" for each in known], "placeholders")
                raise InvalidSettingError(f"has no placeholder `{{{name}}}`", listed or "it takes no values", english)
    return overrides


def _variant(language: str, subtags: list[str]) -> str:
    """Return the catalogue's key for a locale. As in the Unicode locale data, "pt" is Brazil's and "zh" simplified."""
    if language == "zh" and "hans" not in subtags and {"hant", *_TRADITIONAL_CHINESE_REGIONS}.intersection(subtags):
        return "zh-Hant"
    if language == "pt" and subtags and "br" not in subtags:
        return "pt-PT"
    return language
