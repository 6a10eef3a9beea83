"""Splits English text into sentences, and gives each word one letter for its part of speech.

The letters of a sentence form a string, so that its grammar can be matched with regular expressions.

    N noun   Z plural noun   J adjective   R adverb   C number   D determiner   S possessive 's   O pronoun
    V verb   G -ing form   E past form   B copula   H auxiliary   X negation   P preposition   W which, that
    A and, or   Y but   , comma   : colon, dash or opening bracket   U any other end of a clause
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from textblob.en import lexicon, parser

_WORD = r"[^\W_]+(?:(?:[-_/'&]|(?<=\d)[.,](?=\d))[^\W_]+)*(?:\+\+|#|%)?"
_TOKEN = re.compile(
    rf"https?://\S*[\w/]|(?:[^\W\d_]\.){{2,}}|(?:Mr|Mrs|Ms|Dr|Mk|St|vs|approx|Fig|Inc|Ltd)\.|{_WORD}|\S"
)
_CLITIC = re.compile(r"(?i)(?<=\w)(n't|'s|'re|'ve|'ll)\b|(?<=\bcan)(not)\b|(?<=s)'(?=\s)")
_PARAGRAPH = re.compile(r"\n\s*\n|\n\s*(?:[-*•]|\d+[.)])\s")
_MARKUP = re.compile(r"(?i)</?(?:(p|li|div|br|h[1-6]|tr|td|ul|ol)|[a-z]\w*)(?:\s[^<>]*)?/?>")
_FILLER = re.compile(r"(?i)\bnot (?:only|just)\b")
# "Far from fast" is a negation, and "far from major ports" is not.
_NEGATION = re.compile(
    r"(?i)\b(?:none of\b|by no means\b"
    r"|(?:far from|anything but|nowhere near)(?= (\w+)(?: and | but | or |\s*(?:[.,;!?]|$))))"
)
_CONTRACTIONS = {"n't": "not", "'re": "are", "'ve": "have", "'ll": "will", "ca": "can", "wo": "will"}
# A longer sentence is really a list or a table. It is split, so that the time stays linear in the text's length.
_MAX_SENTENCE_WORDS = 200

_CLOSED_CLASSES = {
    "B": "be am is are was were been being seem seems seemed remain remains remained become becomes became looks "
    "feels felt sounds appears proves proved stays stayed",
    "H": "has have had having do does did can could will would shall should may might must",
    "X": "no not never neither hardly barely scarcely",
    "A": "and or nor &",
    "Y": "but yet",
    "W": "which that who",
    "D": "a an the this these those its his her their our your my each every some any all both either another such "
    "whose several many most other more",
    "P": "without than via versus using involving including",
    "U": "while whilst whereas although though because if unless when where whether since however",
    "R": "so too",
    ",": ",",
    ":": ": ( — – -",
}
_LETTERS = {word: letter for letter, words in _CLOSED_CLASSES.items() for word in words.split()}
_PENN = {
    **dict.fromkeys(("NN", "NNP", "FW", "SYM"), "N"),
    **dict.fromkeys(("NNS", "NNPS"), "Z"),
    **dict.fromkeys(("JJ", "JJR", "JJS"), "J"),
    **dict.fromkeys(("RB", "RBR", "RBS"), "R"),
    **dict.fromkeys(("VB", "VBP", "VBZ"), "V"),
    **dict.fromkeys(("VBD", "VBN"), "E"),
    **dict.fromkeys(("IN", "TO", "RP"), "P"),
    **dict.fromkeys(("DT", "PDT", "PRP$"), "D"),
    **dict.fromkeys(("PRP", "EX"), "O"),
    **{"VBG": "G", "CD": "C", "MD": "H", "CC": "A"},
}
# The tagger gives each word its commonest part of speech. These patterns correct it from the neighbouring words.
_CORRECTIONS = [
    (re.compile(pattern), letter)
    for pattern, letter in (
        (r"(?<=[DSJ])V|(?<=[DSJ])G(?![NZJ])", "N"),  # the control, the plating
        (r"(?<=N)V(?=[BH])", "Z"),  # the cargo holds are
        (r"(?<=[DSJX])R(?=[NZ])", "J"),  # a fast engine
        (r"(?:^|(?<=[DSJPC])|(?<=[DS]R)|(?<=[DS]J[,A]))E(?=[JNZ]|[,A]J)|(?<=[DSJC])G", "J"),  # a damaged hull
        (r"(?<=N)G(?![DOC])", "N"),  # image processing
    )
]
_CONSEQUENCE = re.compile(r"(?<=,)R|R(?=[DOW])")
_AMBIGUOUS_NOUN = re.compile(r"(?<=N)V(?![DOCR])")
_AMBIGUOUS_VERB = re.compile(r"(?<=[NZOW])[NZ](?=[DOC])|(?<=O)[NZ]|(?<=HX)[NZ]")
_SECOND_VERB = re.compile(r"(B[XR]*[JER]+,?[AY]R?)Z(?=[JNZPR][^VEBHU,AY]*(?![^U,AY]))")
_VERBLESS = re.compile(r"(?:^|(?<=[U,AY]))D[^VEBHU,AY]+(?![^U,AY])")
_AGREEING = re.compile(r"(?<=N)Z|(?<=Z)N|(?<=NR)Z")


class Sentence(NamedTuple):
    words: list[str]
    lower: list[str]
    letters: str


def sentences(text: str) -> Iterator[Sentence]:
    if "<" in text:
        text = _MARKUP.sub(lambda found: "\n\n" if found[1] else "", text)
    text = _NEGATION.sub(_plain_negation, _FILLER.sub("", text.replace("’", "'")))
    if "'" in text or "annot" in text:
        text = _CLITIC.sub(r" \g<0> ", text).replace(" 's ", " ʼs ").replace(" 'r", " ar").replace(" 'v", " hav")
    for paragraph in _PARAGRAPH.split(text):
        words, start = _TOKEN.findall(paragraph), 0
        for end in [*(index for index, word in enumerate(words) if word in ".!?"), len(words)]:
            for first in range(start, end, _MAX_SENTENCE_WORDS):
                yield _sentence(words[first : min(end, first + _MAX_SENTENCE_WORDS)])
            start = end + 1


def _plain_negation(found: re.Match[str]) -> str:
    return "not" if not found[1] or _letter(found[1]) in "JR" else found[0]


def _sentence(words: list[str]) -> Sentence:
    lower = list(map(str.lower, words))
    # A word in capitals is taken for a name, unless all are.
    if len(words) > 2 and words[0].isupper() and "".join(words).isupper():
        words = lower
    if "n't" in lower:
        words = lower = [_CONTRACTIONS.get(word, word) for word in lower]
    letters = _letter(lower[0] if lower[0] in lexicon else words[0]) + "".join(map(_letter, words[1:]))
    letters = letters.replace("OS", "OB")
    if "so" in lower:
        letters = _CONSEQUENCE.sub(lambda found: "U" if lower[found.start()] == "so" else "R", letters)
    for pattern, letter in _CORRECTIONS:
        letters = pattern.sub(letter, letters)
    # In "a cargo hold", the verb would not agree with the noun.
    letters = _AMBIGUOUS_NOUN.sub(lambda found: "V" if lower[found.start()].endswith("s") else "N", letters)
    letters = _AMBIGUOUS_VERB.sub(lambda found: "V" if _may_be_verb(lower[found.start()]) else found[0], letters)
    # "It is powerful and burns fuel."
    letters = _SECOND_VERB.sub(lambda found: found[1] + ("V" if _may_be_verb(lower[found.end(1)]) else "Z"), letters)

    def with_verb(clause: re.Match[str]) -> str:
        for noun in _AGREEING.finditer(clause[0]):
            if _may_be_verb(lower[clause.start() + noun.start()]):
                return f"{clause[0][: noun.start()]}V{clause[0][noun.end() :]}"
        return clause[0]

    return Sentence(words, lower, _VERBLESS.sub(with_verb, letters))


@lru_cache(maxsize=1 << 17)
def _letter(word: str) -> str:
    if word == "ʼs":
        return "S"
    if (letter := _LETTERS.get(word.lower())) and not (word.isupper() and len(word) > 1):
        return letter
    if not word[0].isalnum() or "://" in word:
        return "U"
    if word.isupper() and len(word) > 1:
        return "N"
    return _PENN.get(parser.find_tags([word])[0][1].partition("|")[0], "U")


@lru_cache(maxsize=1 << 15)
def _may_be_verb(word: str) -> bool:
    stem = word.removesuffix("s").removesuffix("e")
    forms = (f"{stem}ing", f"{stem}ed", f"{stem}{stem[-1:]}ed")
    return any(lexicon.get(form, "").startswith("VB") for form in forms)
