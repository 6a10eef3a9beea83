"""Generates the inflected forms of a keyword. Stemming is avoided, because it would match `engineer` to `engine`."""

from __future__ import annotations

import re

from textblob.en import lexicon
from textblob.en.inflect import pluralize, singularize

_IRREGULAR = """
    begin began begun, bend bent, bite bit bitten, bleed bled, blow blew blown, break broke broken, bring brought,
    build built, burn burnt, buy bought, catch caught, choose chose chosen, deal dealt, dig dug, draw drew drawn,
    drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feed fed, fight fought, find found,
    flee fled, fly flew flown, freeze froze frozen, give gave given, grow grew grown, hang hung, hide hid hidden,
    hold held, keep kept, know knew known, lead led, lend lent, light lit, lose lost, make made, meet met, pay paid,
    ride rode ridden, ring rang rung, rise risen, run ran, seek sought, sell sold, send sent, shake shook shaken,
    shine shone, shoot shot, shrink shrank shrunk, sing sang sung, sink sank sunk, sleep slept, slide slid,
    speak spoke spoken, speed sped, spend spent, spin spun, stand stood, steal stole stolen, stick stuck,
    strike struck, swim swam swum, take took taken, teach taught, tear tore torn, think thought, throw threw thrown,
    wear wore worn, win won, write wrote written, good better best, bad worse worst, thief thieves
"""
_FAMILIES = {form: family.split() for family in _IRREGULAR.split(",") for form in family.split()}


def inflections(word: str) -> set[str]:
    """Return all forms of a lower-case word, which may itself be a plural."""
    bases = {word, *_singulars(word)}
    return {form for base in bases for form in (*_regular_forms(base), *_FAMILIES.get(base, ()))}


def singular(word: str) -> str:
    """Return the singular of a lower-case plural noun."""
    return next(iter(_singulars(word)), word)


def _singulars(word: str) -> list[str]:
    if lexicon.get(word, "NNS") not in ("NNS", "VBZ"):
        return []
    stems = (word.removesuffix("s"), re.sub("ies$", "y", word), word.removesuffix("es"), singularize(word))
    known = [stem for stem in stems if stem != word and lexicon.get(stem, "").startswith(("NN", "VB", "JJ"))]
    return known[:1] or ([stems[0]] if word not in lexicon and re.search("[^sui]s$", word) else [])


def _regular_forms(base: str) -> set[str]:
    stem = re.sub(r"(?<=[^aeiou])y$", "i", base).removesuffix("e")
    # A short word doubles its last letter: `pin` gives `pinned`, and `pined` is another word.
    doubles = re.search(r"(?<![aeiou])[aeiou][^aeiouwxy]$", base)
    is_short = doubles and len(re.findall("[aeiouy]+", base)) == 1
    stems = [*([stem + stem[-1]] if doubles else []), *([] if is_short else [stem])]
    endings = ("ed", "er", "est") if lexicon.get(base) in ("JJ", "RB") else ("ed",)
    forms = {base, pluralize(base), *(each + ending for each in stems for ending in endings)}
    forms.add(f"{stem}es" if re.search("[^aeiou]y$|[sxzo]$|[cs]h$", base) else f"{base}s")
    return forms | ({f"{base}ing"} if base.endswith(("y", "ee")) else {f"{each}ing" for each in stems})
