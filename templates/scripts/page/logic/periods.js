// Arithmetic on calendar periods, in milliseconds.

/** @import { Row } from "../types.js" */

/** @type {Record<string, number | undefined>} */
const GRAIN_MONTHS = { month: 1, quarter: 3, year: 12 };

/**
 * The length of each grain. Months, quarters and years have their mean length.
 * @type {Record<string, number>}
 */
export const GRAIN_MILLISECONDS = {
  instant: 1, hour: 36e5, day: 864e5, week: 6048e5, month: 26298e5, quarter: 78894e5, year: 315576e5,
};

/**
 * @param {number} time
 * @param {number} count
 * @param {string} grain
 */
export function addPeriods(time, count, grain) {
  const months = GRAIN_MONTHS[grain];
  if (!months) return time + count * GRAIN_MILLISECONDS[grain];
  const date = new Date(time);
  return date.setUTCMonth(date.getUTCMonth() + count * months);
}

/**
 * Returns the end of the period that has this start. A number, which has no grain, is a very short period.
 * @param {number} start
 * @param {string} [grain]
 */
export function periodEnd(start, grain) {
  return grain ? addPeriods(start, 1, grain) : start + 1e-9 * (Math.abs(start) || 1);
}

/**
 * Returns the first and the last period of a series, where the data covers only a part of them.
 * @param {Row[]} [edges] At most one row: the first period, the first complete one, and the same for the last.
 */
export function incompletePeriods(edges = []) {
  const [first, firstComplete, last, lastComplete] = edges[0] ?? [];
  return new Set([first === firstComplete ? null : first, last === lastComplete ? null : last].filter(Boolean));
}
