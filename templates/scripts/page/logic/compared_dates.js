// The dates of a compared span, and how much of it the data covers, as in dmgen/views/compared_dates.py.

import { formatValue, parseWallTime } from "./format.js";
import { GRAIN_MILLISECONDS } from "./periods.js";
import { translate } from "./words.js";

/** @import { Column, Locale, Row, Table, Value } from "../types.js" */

/**
 * Writes a span from its first to its last value.
 * @param {Value} first
 * @param {Value} last
 * @param {Column} column
 * @param {Locale} locale
 */
export function datesText(first, last, column, locale) {
  return [...new Set([first, last].map((each) => formatValue(each, column, locale)))].join(" – ");
}

/**
 * Writes a span of dates, or one of numbers, whose `end` is excluded.
 * @param {Value} start
 * @param {Value} end
 * @param {Column} column
 * @param {Locale} locale
 */
export function spanText(start, end, column, locale) {
  if (!column.number) return datesText(start, end, column, locale);
  const [first, last] = [start, end].map((each) => formatValue(each, column, locale));
  return translate("{first} to under {last}", { first, last });
}

/** @param {Value} value A date or time. */
export function milliseconds(value) {
  return parseWallTime(String(value));
}

/**
 * Returns the span that a source covers: all that is no further from it than its dates usually are from each other.
 * @param {Row} row A row of coverage.
 * @param {Column} column
 */
export function coveredSpan(row, column) {
  const [first, last, firstPeriod, periodsEnd] = row.slice(0, 4).map(milliseconds);
  const unit = GRAIN_MILLISECONDS[column.grain ?? "day"];
  const gap = Math.floor(Number(row[4]) / 1000 / unit) * unit;
  return [Math.max(firstPeriod, first + unit - gap), Math.min(periodsEnd, last + gap)];
}

/**
 * Returns whether the data has nothing of the compared or the chosen span, and a sentence for each end that cuts one.
 * @param {Row} spans The compared span's start, last value and end, and the chosen span's start and end.
 * @param {Table | undefined} coverage
 * @param {Locale} locale
 */
export function shortfall(spans, coverage, locale) {
  const rows = coverage?.rows.filter((row) => row[0]) ?? [];
  if (!coverage || !rows.length) return { isTotal: false, reasons: [] };
  const [column] = coverage.columns;
  const covered = rows.map((row) => coveredSpan(row, column));
  const both = [[spans[0], spans[2]], [spans[3], spans[4]]].filter(([start]) => start)
    .map((ends) => ends.map(milliseconds));
  const late = rows.filter((_, index) => both.some(([start]) => start < covered[index][0])).map((row) => row[0]);
  const early = rows.filter((_, index) => both.some(([, end]) => end > covered[index][1])).map((row) => row[1]);
  const [latest, earliest] = [late.sort().at(-1), early.sort()[0]]
    .map((each) => each && formatValue(each, column, locale));
  return {
    isTotal: both.some(([start, end]) => covered.every(([from, until]) => end <= from || start >= until)),
    reasons: [
      ...(latest ? [translate("The data starts on {date}.", { date: String(latest) })] : []),
      ...(earliest ? [translate("The data ends on {date}.", { date: String(earliest) })] : []),
    ],
  };
}
