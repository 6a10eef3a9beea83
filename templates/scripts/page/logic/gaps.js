// Adds the rows that a series lacks, as dmgen/plan/gap_filling.py does at build time.

import { groupBy } from "./arrays.js";
import { addPeriods, GRAIN_MILLISECONDS, offsetText, utcOffsetSeconds } from "./periods.js";

/** @import { GapFilling, Row, Value } from "../types.js" */

// Past this many rows, a gap gets only its first and last row, which draw the same line.
const MAX_FILLED_ROWS = 50000;

/**
 * Returns the rows in the order of the axis with their gaps filled, or the same array if there is no gap.
 * @param {Row[]} rows
 * @param {GapFilling} filling
 * @returns {Row[]}
 */
export function fillGaps(rows, filling) {
  const { axis } = filling;
  const onAxis = rows.filter((row) => row[axis] != null);
  if (!onAxis.length) return rows;
  const series = [...groupBy(onAxis, (row) => JSON.stringify(filling.series.map((column) => row[column]))).values()];
  const present = [...new Set(onAxis.map((row) => row[axis]))];
  const values = completeAxis(present, filling, Math.floor(MAX_FILLED_ROWS / series.length));
  const endsOnly = values.length * series.length > MAX_FILLED_ROWS && !filling.carried.length;
  const positioned = series.flatMap((each) => fillSeries(each, values, filling, endsOnly)).sort(([a], [b]) => a - b);
  if (positioned.length === onAxis.length) return rows;
  return [...positioned.map(([, row]) => row), ...rows.filter((row) => row[axis] == null)];
}

/**
 * Returns the existing and the added rows of one series, each with its position on the axis.
 * @param {Row[]} rows
 * @param {Value[]} values The values of the axis.
 * @param {GapFilling} filling
 * @param {boolean} endsOnly Whether a gap gets only its first and last row.
 */
function fillSeries(rows, values, filling, endsOnly) {
  const rowsByValue = groupBy(rows, (row) => row[filling.axis]);
  const hasRows = values.map((value) => rowsByValue.has(value));
  const first = filling.ownSpan ? hasRows.indexOf(true) : 0;
  const last = filling.ownSpan ? hasRows.lastIndexOf(true) : values.length - 1;
  const template = [...filling.blank];
  for (const column of filling.series) template[column] = rows[0][column];

  /** @type {[position: number, row: Row][]} */
  const filled = [];
  for (let position = first; position <= last; position++) {
    const existing = rowsByValue.get(values[position]);
    if (existing) {
      for (const row of existing) filled.push([position, row]);
      for (const column of filling.carried) template[column] = existing[existing.length - 1][column];
    } else if (!endsOnly || position === first || position === last || hasRows[position - 1] || hasRows[position + 1]) {
      const added = Object.assign([...template], { isAdded: true });
      added[filling.axis] = values[position];
      filled.push([position, added]);
    }
  }
  return filled;
}

/**
 * Returns the values of the axis in order, with the steps between them.
 * @param {Value[]} present
 * @param {GapFilling} filling
 * @param {number} maxSteps On a longer axis, each gap gets only its first and last step.
 */
function completeAxis(present, { order, step, zone }, maxSteps) {
  /** @type {(value: Value) => number} */
  const toNumber = order === "moment" ? (value) => Date.parse(String(value)) : Number;
  if (order) present.sort((a, b) => toNumber(a) - toNumber(b));
  if (!step) return present;
  const length = toNumber(present[present.length - 1]) - toNumber(present[0]);
  const endsOnly = length / (GRAIN_MILLISECONDS[step] ?? 1) >= maxSteps;
  const values = [present[0]];
  for (const end of present.slice(1)) {
    const lastInGap = addSteps(end, -1, step, zone);
    let value = addSteps(values[values.length - 1], 1, step, zone);
    while (toNumber(value) < toNumber(end)) {
      values.push(value);
      value = endsOnly && toNumber(value) < toNumber(lastInGap) ? lastInGap : addSteps(value, 1, step, zone);
    }
    values.push(end);
  }
  return values;
}

/**
 * @param {Value} value A whole number, an ISO date, or an ISO time with an offset.
 * @param {number} count
 * @param {string} step
 * @param {string} zone
 */
function addSteps(value, count, step, zone) {
  if (step === "number") return Number(value) + count;
  const time = addPeriods(Date.parse(String(value)), count, step);
  if (step !== "hour") return new Date(time).toISOString().slice(0, 10);
  const offset = utcOffsetSeconds(time, zone);
  return new Date(time + offset * 1000).toISOString().slice(0, 19) + offsetText(offset);
}
