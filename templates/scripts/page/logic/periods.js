// Arithmetic on calendar periods, in milliseconds.

/** @import { Row } from "../types.js" */

/** @type {Record<string, number | undefined>} */
export const GRAIN_MONTHS = { month: 1, quarter: 3, year: 12 };

/**
 * The length of each grain. Months, quarters and years have their mean length.
 * @type {Record<string, number>}
 */
export const GRAIN_MILLISECONDS = {
  instant: 1, hour: 36e5, day: 864e5, week: 6048e5, month: 26298e5, quarter: 78894e5, year: 315576e5,
};

/** @type {Map<string, { format: Intl.DateTimeFormat, byDay: Map<number, number> }>} */
const zones = new Map();

/**
 * Returns the seconds by which a time zone is ahead of UTC at a time.
 * @param {number} time
 * @param {string} timeZone
 */
export function utcOffsetSeconds(time, timeZone) {
  const zone = zones.get(timeZone)
    ?? { format: new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" }), byDay: new Map() };
  zones.set(timeZone, zone);
  const offsetAt = (/** @type {number} */ instant) => {
    const text = zone.format.format(instant);
    const [, sign, hours = 0, minutes = 0, seconds = 0] = /([+-])(\d\d):(\d\d)(?::(\d\d))?/.exec(text) ?? [];
    return (sign === "-" ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
  };
  // Asking the zone is slow, and on most days its offset does not change.
  const day = Math.floor(time / GRAIN_MILLISECONDS.day);
  const [before, after] = [day, day + 1].map((each) => {
    if (!zone.byDay.has(each)) zone.byDay.set(each, offsetAt(each * GRAIN_MILLISECONDS.day));
    return zone.byDay.get(each);
  });
  return before === after ? before : offsetAt(time);
}

/**
 * Writes an offset from UTC as ISO 8601 does, such as "+02:00" or "Z".
 * @param {number} seconds
 */
export function offsetText(seconds) {
  const clock = new Date(Math.abs(seconds) * 1000).toISOString().slice(11, seconds % 60 ? 19 : 16);
  return seconds ? (seconds < 0 ? "-" : "+") + clock : "Z";
}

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
