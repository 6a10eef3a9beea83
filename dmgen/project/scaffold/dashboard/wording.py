"""Turns the names of tables and columns into titles, and into names for a program's inputs."""

from __future__ import annotations

import re
from collections.abc import Iterable

from dmgen.language.syntax.lexer import RESERVED_WORDS, STATEMENT_KEYWORDS
from dmgen.language.syntax.literals import LITERAL_WORDS

# The pages define these names themselves.
_PAGE_NAMES = ("rows", "shown", "when", "chosen", "latest", "now", "before", "totals", "parts", "measure", "each")
_RESERVED_NAMES = {*RESERVED_WORDS, *STATEMENT_KEYWORDS, *LITERAL_WORDS, *_PAGE_NAMES}
_ACRONYM = re.compile(r"gdp|gni|cpi|co2|usd|eur|gbp|us|uk|eu|mpg|bmi|url|os|mrr|arr")
_ROW_NOUN = re.compile(
    r"(order|invoice|transaction|payment|purchase|booking|ticket|trip|flight|event|incident|session|request|review"
    r"|customer|employee|user|student|patient|passenger|player|product|track|album|movie|book|game|car|airport"
    r"|station|earthquake|quake)s?"
)


def _split(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def name_words(name: str) -> str:
    """Split a name into lower-case words, so that `unitPrice` and `unit_price` both become `unit price`."""
    return " ".join(_split(name)).lower()


def phrase_of(name: str) -> str:
    """Return a name as it reads inside a title. Acronyms keep their capitals, and a phrase keeps its punctuation."""
    words = name.split() if " " in name.strip() and "_" not in name else _split(name)
    shouts = name.isupper() and len(name) > 3

    def cased(word: str) -> str:
        if _ACRONYM.fullmatch(word.lower()):
            return word.upper()
        return word if not shouts and any(letter.isupper() for letter in word[1:]) else word.lower()

    return " ".join(map(cased, words)) or name


def capitalized(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]


def title_of(name: str) -> str:
    return capitalized(phrase_of(name))


def subject_of(column: str) -> str:
    """Return what a column's values are, as a phrase: `Country Name` holds a country."""
    return phrase_of(column).removesuffix(" name")


def row_noun(table_name: str) -> str:
    """Return what to call a table's rows, such as "Orders" for `orders_2024`."""
    words = [word for word in name_words(table_name).split() if word.isalpha() and len(word) > 1]
    found = _ROW_NOUN.fullmatch(words[-1]) if words else None
    return f"{found[1].capitalize()}s" if found else "Rows"


def input_names(columns: Iterable[str]) -> dict[str, str]:
    """Return a valid and unique name for the input of each column."""
    inputs: dict[str, str] = {}
    for column in columns:
        name = name_words(subject_of(column)).replace(" ", "_")
        usable = name.isascii() and name.isidentifier() and name not in _RESERVED_NAMES and name not in inputs.values()
        inputs[column] = name if usable else f"choice_{len(inputs) + 1}"
    return inputs
