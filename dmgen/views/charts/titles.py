"""Chooses the default titles of a chart's columns and axes."""

from __future__ import annotations

import re

from dmgen.language.document import Visual
from dmgen.plan.value_format import DisplayColumn
from dmgen.views.columns import default_title, spaced_name
from dmgen.views.words import Translator

# Such a column's labels say what it is, as "Mon" and "Q1" do.
_CALENDAR_NAMES = {"date", "time", "hour", "day", "weekday", "week", "month", "quarter", "year", "period"}
# A heading such as "Revenue by month", in the languages that dmgen's own words come in.
_AMOUNT_BY_CATEGORY = re.compile(r"\w (?:by|per|over time|nach|pro|je|par|por)\b|別\w|按\w")
_AGGREGATE_NAME = re.compile(r"(?P<op>sum|count|mean|median|min|max|distinct)(?:_(?P<name>.+))?", re.DOTALL)


def column_titles(layer: Visual, translate: Translator) -> dict[str, str]:
    """Return the title of each of a layer's columns. A sum is called what its column is, unless the chart has both."""
    names, totals = layer.tables["data"].refs, layer.options.get("totals", ())
    plain = {default_title(name) for name in (*names, *layer.options.get("other_amounts", ()))}
    titles = {}
    for name in names:
        summed = name.removeprefix("sum_")
        if summed == name or name not in totals:
            titles[name] = _column_title(name, translate)
        elif default_title(summed) in plain:
            titles[name] = translate("Total {name}", name=spaced_name(summed))
        else:
            titles[name] = default_title(summed)
    return titles


def is_obvious(column: DisplayColumn, heading: str, *, is_only_time_axis: bool, is_only_amount: bool) -> bool:
    """Whether an axis needs no title, as it plainly shows dates or the chart's `heading` says what it shows."""
    name = column["name"].casefold()
    if is_only_time_axis or (name in _CALENDAR_NAMES and ("number" not in column or name == "year")):
        return True
    # The author has not named this aggregate, so the heading's name for it is the better one.
    if is_only_amount and is_aggregate(column) and _AMOUNT_BY_CATEGORY.search(heading.casefold()):
        return True
    return mentions(heading, column["title"])


def is_aggregate(column: DisplayColumn) -> bool:
    """Whether a column has the name that an aggregate gets by default."""
    return "number" in column and bool(_AGGREGATE_NAME.fullmatch(column["name"].casefold()))


def mentions(heading: str, title: str) -> bool:
    """Whether a heading has each word of a title, in the singular or the plural."""
    words, heading = re.findall(r"[^\W_]+", title.casefold()), heading.casefold()

    def is_mentioned(word: str) -> bool:
        # Chinese and Japanese have no spaces between their words.
        if max(word) >= "\u3040":
            return word in heading
        stem = re.escape(re.sub("(?<=...)(?:ies|y|e?s|e)$", "", word))
        return bool(re.search(rf"\b{stem}(?:ies|y|e?[sn]|e)?\b" if len(word) > 2 else rf"\b{stem}\b", heading))

    return bool(words) and all(map(is_mentioned, words))


def _column_title(name: str, translate: Translator) -> str:
    match = _AGGREGATE_NAME.fullmatch(name)
    if match and match["name"]:
        subject = spaced_name(match["name"])
        known = {
            "mean": translate("Mean {name}", name=subject),
            "median": translate("Median {name}", name=subject),
            "min": translate("Min {name}", name=subject),
            "max": translate("Max {name}", name=subject),
            "distinct": translate("Distinct {name}", name=subject),
        }
        return known.get(match["op"], default_title(name))
    # These are the names of bare aggregates, and of the columns of a Histogram and a Box.
    known = {
        "count": translate("Count"),
        "sum": translate("Total"),
        "mean": translate("Mean"),
        "median": translate("Median"),
        "min": translate("Min"),
        "max": translate("Max"),
        "start": translate("Start"),
        "end": translate("End"),
    }
    return known.get(name, default_title(name))
