// Puts the rows of a compared span under the chosen periods, as dmgen/views/compared_rows.py does at build time.
// Times are milliseconds of local time.

import { coveredSpan, datesText, milliseconds } from "./compared_dates.js";
import { formatValue } from "./format.js";
import { fillGaps } from "./gaps.js";
import { addPeriods, GRAIN_MILLISECONDS, GRAIN_MONTHS } from "./periods.js";
import { translate } from "./words.js";

/** @import { ChartModel, GapFilling, Locale, Row } from "../types.js" */

/**
 * @typedef {object} Overlay
 * @property {number} spans The dataset with both spans and the distance between them.
 * @property {number | null} coverage The dataset with the extent of the data.
 * @property {boolean} isMoved Whether the query has moved the rows already.
 * @property {string | null} step The period that the axis follows, if it has plain dates a week or more apart.
 */

const MAX_NAMED = 3;

/**
 * Returns a layer's rows and the sentences for the note. If it is an overlay, its rows are moved along the axis, which
 * is their first column, and have their real dates in the last.
 * @param {ChartModel} chart
 * @param {number} index The layer's position.
 * @param {Row[][]} tables The rows of each dataset.
 * @param {Locale} locale
 * @returns {{ rows: Row[], notes: string[] }}
 */
export function comparedRows(chart, index, tables, locale) {
  const { overlay } = chart.layers[index];
  if (!overlay) return { rows: tables[index], notes: [] };
  const [spans] = tables[overlay.spans];
  if (spans?.[0] == null) return { rows: [], notes: [] };
  const { columns } = chart.datasets[index];
  const { grain = "day", kind } = columns[0];
  const { isMoved, step } = overlay;
  const iso = (/** @type {number} */ time) => new Date(time).toISOString().slice(0, kind === "date" ? 10 : 23);
  const [months, offset] = shift(spans, step);

  const notes = [];
  let [start, end] = [spans[0], spans[2]].map(milliseconds);
  for (const row of overlay.coverage ? tables[overlay.coverage].filter(([first]) => first) : []) {
    const [column] = chart.datasets[Number(overlay.coverage)].columns;
    const [first, after] = coveredSpan(row, column);
    const words = { span: columns[columns.length - 1].title, date: formatValue(row[0], column, locale) };
    if (start < first) notes.push(translate("{span}: the data starts on {date}.", words));
    [start, end] = [Math.max(start, first), Math.min(end, after)];
  }
  // A table of weeks or months has its row on a period's first day, so a period that starts earlier is outside.
  const inside = step ? addPeriods(truncated(start - 1, grain), 1, grain) : start;
  const ends = (inside < end ? [inside, end - 1] : [])
    .map((time) => iso(truncated(isMoved ? moved(time, months, offset) : time, grain)));

  /** @type {Set<string>} */
  const unmatched = new Set();
  const rows = filled(tables[index], ends, chart.gaps?.[index], grain).flatMap((row) => {
    const key = milliseconds(row[0]);
    const period = [key, addPeriods(key, 1, grain)].map((time) => (isMoved ? moved(time, -months, -offset) : time));
    const position = isMoved ? key : moved(key, months, offset, Boolean(step));
    const [from, until] = start < end ? [Math.max(period[0], start), Math.min(period[1], end)] : period;
    const dates = periodText(from, until, grain, locale);
    const lacksDay = months && !step && !isMoved && dayOf(position) !== dayOf(key);
    if (position < milliseconds(spans[4]) && !lacksDay) {
      return [Object.assign([iso(position), ...row.slice(1, -1), dates], { isAdded: row.isAdded })];
    }
    if (!row.isAdded) unmatched.add(dates);
    return [];
  });
  const names = [...unmatched];
  const dates = (names.length > MAX_NAMED ? [names[0], "…", names.at(-1)] : names).join("; ");
  if (dates) notes.push(translate("Not shown, as the chosen dates have no counterpart: {dates}.", { dates }));
  return { rows, notes };
}

/**
 * Returns the months and the milliseconds to move by, in whole steps of the axis.
 * @param {Row} spans
 * @param {string | null} step
 */
function shift(spans, step) {
  if (!step) return [Number(spans[5]), milliseconds(spans[7]) - milliseconds(spans[6])];
  const length = GRAIN_MILLISECONDS[step === "week" ? step : "month"];
  const count = Math.round((milliseconds(spans[3]) - milliseconds(spans[0])) / length);
  return step === "week" ? [0, count * length] : [count, 0];
}

/**
 * Fills the empty periods between the rows and the periods `ends`.
 * @param {Row[]} all
 * @param {string[]} ends
 * @param {GapFilling | null | undefined} filling
 * @param {string} grain
 */
function filled(all, ends, filling, grain) {
  let rows = all.filter((row) => row[0] != null);
  if (filling?.step === grain && grain !== "hour" && !filling.ownSpan && (rows.length || !filling.series.length)) {
    const blank = filling.blank.map((value, column) => (filling.series.includes(column) ? rows[0][column] : value));
    const missing = [...new Set(ends)].filter((period) => rows.every((row) => row[0] !== period));
    const added = missing.map((period) => Object.assign([period, ...blank.slice(1)], { isAdded: true }));
    rows = fillGaps([...rows, ...added], filling);
  }
  return rows.sort((a, b) => milliseconds(a[0]) - milliseconds(b[0]));
}

/**
 * Writes a span as the period that it is, or else by its days.
 * @param {number} start
 * @param {number} end
 * @param {string} period
 * @param {Locale} locale
 */
function periodText(start, end, period, locale) {
  const isWhole = start === truncated(start, period) && end === addPeriods(start, 1, period);
  const grain = period === "week" || (GRAIN_MONTHS[period] && !isWhole) ? "day" : period;
  const [first, last] = [start, grain === "day" ? end - 1 : start].map((time) => new Date(time).toISOString());
  return datesText(first, last, { name: "", title: "", kind: "time", grain }, locale);
}

/** @param {number} time */
function dayOf(time) {
  return new Date(time).getUTCDate();
}

/**
 * Adds months and milliseconds. A day that the new month lacks becomes its last.
 * @param {number} time
 * @param {number} months
 * @param {number} offset
 * @param {boolean} [keepsMonthEnd]
 */
function moved(time, months, offset, keepsMonthEnd) {
  const { day } = GRAIN_MILLISECONDS;
  const firstDay = addPeriods(time - (dayOf(time) - 1) * day, months, "month");
  const lastDay = addPeriods(firstDay, 1, "month") - day;
  const isMonthEnd = keepsMonthEnd && dayOf(time + day) === 1;
  return (isMonthEnd ? lastDay : Math.min(firstDay + (dayOf(time) - 1) * day, lastDay)) + offset;
}

/**
 * @param {number} time
 * @param {string} grain
 */
function truncated(time, grain) {
  const months = GRAIN_MONTHS[grain];
  const length = GRAIN_MILLISECONDS[months || grain === "week" ? "day" : grain];
  const date = new Date(Math.floor(time / length) * length);
  if (months) return date.setUTCMonth(date.getUTCMonth() - (date.getUTCMonth() % months), 1);
  return date.getTime() - (grain === "week" ? ((date.getUTCDay() + 6) % 7) * length : 0);
}
