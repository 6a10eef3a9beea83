"""The sentences of the note under a chart, in the site's language.

They keep their placeholders, which the build and the page script fill for each state: `{marks}` is a count such as
"2 points", `{title}` a column's title, and `{details}` any totals and names.
"""

from __future__ import annotations

from typing import Literal

from dmgen.views.words import Translator

# What happens to a mark that is not drawn in full.
Outcome = Literal["not shown", "in grey", "cut off"]


def mark_counts(name: str, translate: Translator) -> tuple[str, str]:
    """Return the phrases for one mark of this name, and for `{count}` of them."""
    return {
        "row": (translate("1 row"), translate("{count} rows")),
        "bar": (translate("1 bar"), translate("{count} bars")),
        "box": (translate("1 box"), translate("{count} boxes")),
        "cell": (translate("1 cell"), translate("{count} cells")),
        "day": (translate("1 day"), translate("{count} days")),
        "flow": (translate("1 flow"), translate("{count} flows")),
        "line": (translate("1 line"), translate("{count} lines")),
        "point": (translate("1 point"), translate("{count} points")),
        "region": (translate("1 region"), translate("{count} regions")),
        "slice": (translate("1 slice"), translate("{count} slices")),
        "stage": (translate("1 stage"), translate("{count} stages")),
    }[name]


def omission_sentence(outcome: Outcome, reason: str, translate: Translator) -> str:
    """Return the sentence that says what happens to some marks, and why."""
    return {
        "not shown": {
            "with no value": translate("Not shown: {marks} with no {title}{details}."),
            "with no date": translate("Not shown: {marks} with no date{details}."),
            "with no coordinates": translate("Not shown: {marks} with no coordinates{details}."),
            "with no shape": translate("Not shown: {marks} with no shape{details}."),
            "negative": translate("Not shown: {marks} with negative {title}{details}."),
            "not positive": translate("Not shown: {marks} with zero or negative {title}{details}."),
            "outside x": translate("Not shown: {marks} outside the range of the x axis{details}."),
            "outside y": translate("Not shown: {marks} outside the range of the y axis{details}."),
            "outside the map": translate("Not shown: {marks} outside the map{details}."),
        },
        "in grey": {
            "with no value": translate("In grey: {marks} with no {title}."),
            "not positive": translate("In grey: {marks} with zero or negative {title}."),
        },
        "cut off": {
            "not positive": translate("Cut off: {marks} with zero or negative {title}."),
            "outside x": translate("Cut off: {marks} outside the range of the x axis."),
            "outside y": translate("Cut off: {marks} outside the range of the y axis."),
        },
    }[outcome][reason]


def incomplete_sentences(grain: str, translate: Translator) -> tuple[str, str]:
    """Return the sentences for one incomplete period, `{first}`, and for that and `{last}`."""
    return {
        "week": (translate("Incomplete week: {first}."), translate("Incomplete weeks: {first} and {last}.")),
        "month": (translate("Incomplete month: {first}."), translate("Incomplete months: {first} and {last}.")),
        "quarter": (translate("Incomplete quarter: {first}."), translate("Incomplete quarters: {first} and {last}.")),
        "year": (translate("Incomplete year: {first}."), translate("Incomplete years: {first} and {last}.")),
    }[grain]
