"""The page's own words, such as "All" and "Total", in the site's language. logic/words.js is the page's twin."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Translator:
    """Translates the page's own words. Call it as `translate("Last {count} days", count=7)`."""

    # By their English text. A text that is not here stays English.
    translations: Mapping[str, str] = field(default_factory=dict)

    def __call__(self, english: str, /, **values: object) -> str:
        """Return a text, which is not HTML, with each `{name}` replaced. Pass a literal, so that it can be found."""
        text = self.translations.get(english, english)
        return re.sub(r"\{(\w+)\}", lambda match: str(values.get(match[1], match[0])), text)
