// Arithmetic on dates, times and durations.
//
// It works on wall times: the microseconds since 1970 that a clock in the project's zone shows.

import { GRAIN_MILLISECONDS, GRAIN_MONTHS, utcOffsetSeconds } from "../page/logic/periods.js";
import { add, floorDivide, multiply, remainder, subtract } from "./integers.js";

/** @import { Integer, Type } from "./types.js" */

export const DAY = 86_400_000_000;
/** @type {Record<string, number>} */
export const UNIT_MICROSECONDS = {
  week: 7 * DAY, day: DAY, hour: 3_600_000_000, minute: 60_000_000, second: 1_000_000,
};

/** A length of time. Months and days vary in length, so they are kept apart from clock time. */
export class Duration {
  /**
   * @param {number} months
   * @param {number} days
   * @param {Integer} microseconds
   */
  constructor(months, days, microseconds) {
    this.months = months;
    this.days = days;
    this.microseconds = microseconds;
  }

  /** @param {number} factor */
  times(factor) {
    return new Duration(this.months * factor, this.days * factor, multiply(this.microseconds, factor));
  }

  /** @param {Duration} other */
  plus({ months, days, microseconds }) {
    return new Duration(this.months + months, this.days + days, add(this.microseconds, microseconds));
  }

  /** Returns its microseconds, with months of 30 days. `<` and `>` compare by this, as the engine does. */
  valueOf() {
    return add(multiply(this.months * 30 + this.days, DAY), this.microseconds);
  }
}

/**
 * @param {Integer} time
 * @param {string} zone
 */
export function offsetAt(time, zone) {
  return zone === "UTC" ? 0 : utcOffsetSeconds(Number(floorDivide(time, 1000)), zone) * UNIT_MICROSECONDS.second;
}

/**
 * Returns the wall time of a date or a time.
 * @param {Integer} value
 * @param {Type} type
 * @param {string} zone
 */
export function toWall(value, { kind }, zone) {
  return kind === "date" ? multiply(value, DAY) : add(value, offsetAt(value, zone));
}

/**
 * Returns the date or the time at a wall time. Of two times with one wall time, it is the later.
 * @param {Integer} wall
 * @param {Type} type
 * @param {string} zone
 */
export function fromWall(wall, { kind }, zone) {
  if (kind === "date") return floorDivide(wall, DAY);
  const later = offsetAt(add(wall, DAY), zone);
  return subtract(wall, offsetAt(subtract(wall, later), zone) === later ? later : offsetAt(subtract(wall, DAY), zone));
}

/**
 * Returns a Date whose UTC fields are those of a wall time.
 * @param {Integer} wall
 */
export function wallDate(wall) {
  return new Date(Number(floorDivide(wall, 1000)));
}

/**
 * Returns the first day of the week, month, quarter or year that a wall time is in, or else its day.
 * @param {Integer} wall
 * @param {string} grain
 */
export function periodStart(wall, grain) {
  const day = Number(floorDivide(wall, DAY));
  const months = GRAIN_MONTHS[grain];
  // Day 0 was a Thursday.
  if (!months) return grain === "week" ? day - Number(remainder(day + 3, 7)) : day;
  const date = new Date(day * GRAIN_MILLISECONDS.day);
  return date.setUTCMonth(date.getUTCMonth() - (date.getUTCMonth() % months), 1) / GRAIN_MILLISECONDS.day;
}

/**
 * Adds a duration to a date or a time, and returns a value of the same type.
 * @param {Integer} value
 * @param {Duration} duration
 * @param {Type} type
 * @param {string} zone
 */
export function shift(value, { months, days, microseconds }, type, zone) {
  if (type.kind !== "date" && !months && !days) return add(value, microseconds);
  const wall = add(addMonths(toWall(value, type, zone), months), multiply(days, DAY));
  if (type.kind === "date") return fromWall(add(wall, microseconds), type, zone);
  return add(fromWall(wall, type, zone), microseconds);
}

/**
 * Returns a part of a wall time, such as its month.
 * @param {Integer} wall
 * @param {string} unit
 * @returns {number}
 */
export function partOf(wall, unit) {
  const date = wallDate(wall);
  const day = periodStart(wall, "day");
  // An ISO week belongs to the year of its Thursday.
  const thursday = () => multiply(periodStart(wall, "week") + 3, DAY);
  switch (unit) {
    case "year": return date.getUTCFullYear();
    case "iso year": return partOf(thursday(), "year");
    case "quarter": return Math.floor(date.getUTCMonth() / 3) + 1;
    case "month": return date.getUTCMonth() + 1;
    case "week": return Math.ceil(partOf(thursday(), "dayofyear") / 7);
    case "day": return date.getUTCDate();
    case "weekday": return date.getUTCDay() || 7;
    case "dayofyear": return day - periodStart(wall, "year") + 1;
    case "hour": return date.getUTCHours();
    case "minute": return date.getUTCMinutes();
    default: return date.getUTCSeconds();
  }
}

/**
 * Returns the number of whole units from one date or time to another.
 * @param {Integer} start
 * @param {Integer} end
 * @param {string} unit
 * @param {Type} type
 * @param {string} zone
 * @returns {Integer}
 */
export function wholeUnits(start, end, unit, type, zone) {
  if (start > end) return subtract(0, wholeUnits(end, start, unit, type, zone));
  const length = UNIT_MICROSECONDS[unit];
  if (length < DAY && type.kind === "time") return floorDivide(subtract(end, start), length);
  const [first, last] = [start, end].map((value) => toWall(value, type, zone));
  if (length) return floorDivide(subtract(last, first), length);
  const months = (partOf(last, "year") - partOf(first, "year")) * 12 + partOf(last, "month") - partOf(first, "month");
  return Math.floor((addMonths(first, months) > last ? months - 1 : months) / Number(GRAIN_MONTHS[unit]));
}

/**
 * Adds months to a wall time. A day that the new month lacks becomes its last.
 * @param {Integer} wall
 * @param {number} months
 */
function addMonths(wall, months) {
  if (!months) return wall;
  const date = wallDate(wall);
  const [before, day] = [date.getTime(), date.getUTCDate()];
  date.setUTCMonth(date.getUTCMonth() + months + 1, 0);
  return add(wall, multiply(date.setUTCDate(Math.min(day, date.getUTCDate())) - before, 1000));
}
