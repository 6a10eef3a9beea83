"""The page's own words, such as "All" and "Total", in the site's language. logic/words.js is the page's twin."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from dmgen.plan.locale import Locale
from dmgen.settings.words import PLACEHOLDER

_SCRIPT_ESCAPE = re.compile(r"\\(?:x([0-9A-F]{2})|u([0-9A-F]{4}))")


@dataclass(frozen=True)
class Translator:
    """Translates the page's own words. Call it as `translate("Last {count} days", count=7)`."""

    # By their English text. A text that is not here stays English.
    translations: Mapping[str, str] = field(default_factory=dict)

    def __call__(self, english: str, /, **values: object) -> str:
        """Return a text, which is not HTML, with each `{name}` replaced. Pass a literal, so that it can be found."""
        return fill_in(self.translations.get(english, english), **values)

    def with_blank_labels(self, locale: Locale) -> Locale:
        """Return the locale with the labels that views give to null and to the empty text."""
        translate = self
        return locale | {"blanks": [translate("(none)"), translate("(empty)")]}

    def used_by(self, script: bytes) -> dict[str, str]:
        """Return the translations whose English text is a string literal in a minified script."""
        if not self.translations:
            return {}
        code = _SCRIPT_ESCAPE.sub(lambda match: chr(int(match[1] or match[2], 16)), script.decode())
        return {
            english: text
            for english, text in self.translations.items()
            if text != english and any(f"{quote}{english}{quote}" in code for quote in "\"'`")
        }


def fill_in(text: str, /, **values: object) -> str:
    """Replace each `{name}` in a text that is translated already. A name with no value stays."""
    return PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), text)
