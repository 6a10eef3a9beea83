"""Finds the rows that a chart cannot draw in full, and writes the note that says so.

The page script's logic/omissions.js applies the same rules for the other states of the inputs.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from dmgen.plan.gap_filling import AddedRow
from dmgen.plan.value_format import axis_value, display_formatter, label_formatter, round_significant
from dmgen.views.charts.frame import Frame, OmissionRule
from dmgen.views.charts.wording import Outcome, mark_counts, omission_sentence
from dmgen.views.columns import COUNT_COLUMN, default_title
from dmgen.views.view_data import JsonRow
from dmgen.views.words import fill_in

_MAX_LISTED_NAMES = 5


def omission_rules(frame: Frame) -> list[OmissionRule]:
    """Return the rules for a frame whose spec has been made. Those that drop a row come first."""
    if frame.is_annotation:
        return []
    rules = [rule for channel in frame.channels for rule in _channel_rules(frame, channel)] + frame.omission_rules
    return sorted(rules, key=lambda rule: not rule["drops"])


def _channel_rules(frame: Frame, channel: str) -> Iterator[OmissionRule]:
    use = frame.fields.get(channel, (channel, None))[1]
    if use not in ("number", "positive") or channel.endswith("2") or channel in ("q1", "q3"):
        return
    is_shade, axis = channel == frame.shade_channel, "y" if channel in ("min", "max") else channel
    # A line has a gap at a missing amount, and a bar's category stays on the axis.
    drops = not is_shade and axis != frame.measure_channel and len(frame.channels[channel]) == 1
    outcome: Outcome = "in grey" if is_shade else "not shown"
    sentence = partial(omission_sentence, translate=frame.translate)
    for index in frame.channels[channel]:
        title = default_title(frame.options["subject"]) if axis != channel else frame.columns[index]["title"]
        rule = OmissionRule(column=index, test="missing", drops=drops, sentence="", title="")
        if frame.is_map and channel in ("x", "y", "to_lon", "to_lat"):
            yield rule | {"sentence": sentence("not shown", "with no coordinates")}
        elif frame.is_time(channel):
            yield rule | {"sentence": sentence("not shown", "with no date")}
        elif axis == channel:
            yield rule | {"sentence": sentence(outcome, "with no value"), "title": title}
        if use == "positive" and channel != "max":
            not_positive = sentence("cut off" if channel == "min" else outcome, "not positive")
            yield rule | {"test": "not positive", "sentence": not_positive, "title": title}
        if (bounds := frame.bounds(axis)) and not (channel == "y" and frame.has("min")) and frame.stack != "normalize":
            rule |= {"test": "outside", "bounds": sorted(bounds)}
            if frame.has(f"{channel}2"):
                rule["end"] = frame.channels[f"{channel}2"][0]
            if frame.stack and channel == frame.measure_channel:
                others = (each for each in ("x", "y", "facet") if each != channel and frame.has(each))
                rule["stack"] = [frame.channels[each][0] for each in others]
            yield rule | {"sentence": sentence("not shown" if drops else "cut off", f"outside {axis}")}


def without_dropped_rows(frame: Frame) -> Sequence[Sequence[JsonRow]] | None:
    """Return each state's rows without those that the frame's rules drop, or None if they drop nothing."""
    states = frame.states
    for rule in (each for each in omission_rules(frame) if each["drops"]):
        index = rule["column"]
        samples = {row[index]: row for rows in states for row in rows}
        if failing := {value for value, row in samples.items() if _applies(rule, row, frame, {})}:
            states = [[row for row in rows if row[index] not in failing] for rows in states]
    return None if states is frame.states else states


def apply_omissions(
    rows: Sequence[JsonRow], rules: Sequence[OmissionRule], frame: Frame
) -> tuple[list[JsonRow], list[str]]:
    """Return the rows to draw, and a sentence for each reason why some rows are not drawn in full."""
    drawn = []
    matches: dict[tuple[str, str], tuple[OmissionRule, dict[int, JsonRow]]] = {}
    stacks: dict[Any, float] = defaultdict(float)
    for position, row in enumerate(rows):
        for rule in rules:
            if _applies(rule, row, frame, stacks):
                # A row that fills an empty period is not data. It counts only as a zero that a log scale cannot show.
                if not isinstance(row, AddedRow) or rule["test"] == "not positive":
                    matches.setdefault((rule["sentence"], rule["title"]), (rule, {}))[1][position] = row
                if rule["drops"]:
                    break
        else:
            drawn.append(row)
    return drawn, [_note(rule, list(each.values()), frame) for rule, each in matches.values()]


def dropped_rows_note(count: int, title: str, frame: Frame) -> str:
    """Return the sentence about rows that a summary, such as a histogram, leaves out before it is computed."""
    sentence = omission_sentence("not shown", "with no value", frame.translate)
    return fill_in(sentence, marks=_count_text(count, "row", frame), title=title, details="")


def _applies(rule: OmissionRule, row: JsonRow, frame: Frame, stacks: dict[Any, float]) -> bool:
    """Whether a rule applies to a row. `stacks` holds the height of each stack so far, and is updated."""
    value, column, test = row[rule["column"]], frame.columns[rule["column"]], rule["test"]
    if test == "unknown":
        return label_formatter(column, frame.locale)(value) not in rule["known"]
    if value is None or test == "missing":
        return value is None and test == "missing"
    size = axis_value(value, column) or 0
    if test != "outside":
        return size < 0 if test == "negative" else size <= 0
    if "stack" in rule:
        key = (size < 0, *(row[index] for index in rule["stack"]))
        size = stacks[key] = round_significant(stacks[key] + size)
    low, high = rule["bounds"]
    return size >= high or float(row[rule["end"]]) <= low if "end" in rule else not low <= size <= high


def _count_text(count: int, noun: str, frame: Frame) -> str:
    phrase = mark_counts(noun, frame.translate)[count != 1]
    return fill_in(phrase, count=display_formatter(COUNT_COLUMN, frame.locale)(count))


def _note(rule: OmissionRule, rows: Sequence[JsonRow], frame: Frame) -> str:
    tested = rule["column"]
    totals = [index for index in frame.additive_columns if index != tested and rule["drops"]]
    formatters = [display_formatter(column, frame.locale) for column in frame.columns]
    sums = [float(f"{sum(float(row[index] or 0) for row in rows):.15g}") for index in totals]
    parts = [
        f"{frame.columns[index]['title']}: {formatters[index](int(total) if total.is_integer() else total)}"
        for index, total in zip(totals, sums, strict=True)
    ]
    details = f" ({', '.join(parts)})" if parts else ""
    if rule["test"] == "unknown":
        label, value = label_formatter(frame.columns[tested], frame.locale), rule["valueColumn"]
        names = [label(row[tested]) + ("" if totals else f" ({formatters[value](row[value])})") for row in rows]
        listed = ", ".join(names[:_MAX_LISTED_NAMES])
        if (more := len(names) - _MAX_LISTED_NAMES) > 0:
            listed = frame.translate("{names} and {count} more", names=listed, count=more)
        details += f": {listed}"
    marks = _count_text(len(rows), frame.mark_name, frame)
    return fill_in(rule["sentence"], marks=marks, title=rule["title"], details=details)
