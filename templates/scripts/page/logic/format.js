// Formats values as text. dmgen/plan/value_format.py produces the same text at build time.

import { translate } from "./words.js";

/** @import { Column, Locale, NumberFormat, Value } from "../types.js" */

const MISSING = "–";

/** @type {Record<string, number>} */
const UNIT_SECONDS = { y: 31557600, mo: 2629800, d: 86400, h: 3600, min: 60, s: 1 };
const DAY_MILLISECONDS = 86400000;
/** @type {[power: number, unit: string][]} */
const COMPACT_UNITS = [[12, "T"], [9, "B"], [6, "M"], [3, "k"]];

/**
 * Formats a value for display.
 * @param {Value} value
 * @param {Column} column
 * @param {Locale} locale
 */
export function formatValue(value, column, locale) {
  if (column.label) return formatLabel(value, column, locale);
  return value == null ? (column.missing ?? MISSING) : formatNonNull(value, column, locale);
}

/**
 * Formats a value as the label of a category. Different values get different labels.
 * @param {Value} value
 * @param {Column} column
 * @param {Locale} locale
 */
export function formatLabel(value, column, locale) {
  // The zero-width space keeps these labels distinct from any real text.
  if (value == null) return `${translate("(none)")}\u200b`;
  return (column.grain ? formatNonNull(value, column, locale) : plainText(value, column))
    || `${translate("(empty)")}\u200b`;
}

/**
 * Formats a value independently of the locale, as URLs hold it.
 * @param {Value} value
 * @param {{ number?: unknown, scale?: number, grain?: string, isDay?: boolean }} column
 */
export function plainText(value, column) {
  if (column.number) {
    const [whole, fraction] = decimalDigits(value, 0, column.scale);
    return (Number(value) < 0 ? "-" : "") + whole + (fraction && `.${fraction}`);
  }
  if (typeof value !== "string") return JSON.stringify(value);
  if (column.isDay) return value;
  if (column.grain === "year") return value.slice(0, 4);
  if (column.grain === "quarter") return `${value.slice(0, 4)}-Q${Math.ceil(Number(value.slice(5, 7)) / 3)}`;
  return column.grain === "month" ? value.slice(0, 7) : value;
}

/**
 * Returns a value's position on an axis: milliseconds for a date or time, and seconds for a duration.
 * @param {Value} value
 * @param {Column} column
 */
export function axisValue(value, column) {
  if (value == null) return null;
  if (column.grain) return parseWallTime(String(value));
  if (column.kind !== "duration") return Number(value);
  return durationParts(String(value)).reduce((sum, [count, unit]) => sum + Number(count) * UNIT_SECONDS[unit], 0);
}

/**
 * Parses an ISO date or time as if it were in UTC, so that the viewer's time zone changes nothing.
 * @param {string} iso It may be as short as a year. Any offset is ignored.
 */
export function parseWallTime(iso) {
  const local = /^[\d-]+(?:T[\d:.]+)?/.exec(iso)?.[0] ?? iso;
  return Date.parse(`${local}${"0000-01-01T00:00:00".slice(local.length)}Z`);
}

/**
 * @param {Value} value
 * @param {Column} column
 * @param {Locale} locale
 */
function formatNonNull(value, column, locale) {
  if (column.number) return formatNumber(value, column.number, locale, column.scale);
  if (column.grain) return formatDatetime(String(value), column.pattern || locale.patterns[column.grain], locale);
  if (column.kind === "duration") return durationParts(String(value)).map((part) => part.join("")).join(" ");
  if (Array.isArray(value)) return value.map((item) => plainText(item, column)).join(", ");
  return plainText(value, column);
}

/**
 * Returns the digits before and after the point of |value| × 10^shift. No digit is lost.
 * @param {Value} value A number, or a string of one.
 * @param {number} shift
 * @param {number} [decimals] The places to round to, half away from zero. By default all are kept.
 */
function decimalDigits(value, shift, decimals) {
  const scaled = Math.abs(Number(value)) * 10 ** (shift + (decimals ?? NaN));
  let places = decimals ?? 0;
  /** @type {number | bigint} */
  let rounded = Math.round(scaled);
  // Floats are several times faster, which a grid's search needs. They are exact enough unless the rounding is close.
  if (!(scaled < 1e12 && Math.abs(scaled - rounded) < 0.49)) {
    const [, whole = "", fraction = "", exponent = "0"] = /(\d+)(?:\.(\d+))?(?:e(.+))?/.exec(String(value)) ?? [];
    const oldPlaces = fraction.length - Number(exponent) - shift;
    places = decimals ?? Math.max(0, oldPlaces);
    const digits = BigInt(whole + fraction);
    const factor = 10n ** BigInt(Math.abs(places - oldPlaces));
    rounded = places >= oldPlaces ? digits * factor : (digits + factor / 2n) / factor;
  }
  const text = String(rounded).padStart(places + 1, "0");
  return [text.slice(0, text.length - places), text.slice(text.length - places)];
}

/**
 * @param {Value} value A number, or a string of one.
 * @param {NumberFormat} format
 * @param {Locale} locale
 * @param {number} [scale] The places of an exact decimal, which apply if the format sets none.
 * @returns {string}
 */
function formatNumber(value, format, locale, scale) {
  const number = Number(value);
  const size = Math.abs(number);
  const section = number < 0 ? format.negative : number === 0 && format.zero;
  if (section) return formatNumber(String(value).replace(/^-/, ""), section, locale, scale);
  if (format.style === "literal") return format.prefix;

  let { shift, trim } = format;
  let decimals = format.decimals ?? scale;
  let unit = "";
  if (format.style === "percent") {
    shift += 2;
    unit = locale.percent;
  } else if (format.style === "compact") {
    // The test is on rounded thousands, so that 999,960 becomes "1M" and not "1000k".
    const reached = COMPACT_UNITS.find(([power]) => decimalDigits(value, 3 - power, decimals)[0].length > 3);
    if (reached) [shift, unit] = [-reached[0], reached[1]];
  } else if (format.style === "readable" && (decimals == null || (size && size < 1 / 10 ** decimals))) {
    decimals = size >= 1000 ? 0 : size >= 100 ? 1 : Math.max(2, 2 - Number(size.toExponential().split("e")[1]));
    trim = true;
  }

  let [whole, fraction] = decimalDigits(value, shift, decimals);
  const isZero = !Number(whole + fraction);
  const sign = isZero ? "" : number < 0 ? "-" : format.signed ? "+" : "";
  whole = whole.padStart(format.digits, "0");
  if (trim || decimals == null) fraction = fraction.replace(/0+$/, "").padEnd(format.min_decimals, "0");
  if (format.grouped && whole.length >= (format.groupFrom ?? 4)) {
    const [last, other] = locale.grouping;
    whole = whole.replace(new RegExp(`\\B(?=(\\d{${other}})*\\d{${last}}$)`, "g"), locale.group);
  }
  return sign + format.prefix + whole + (fraction && locale.decimal + fraction) + unit + format.suffix;
}

/**
 * @param {string} iso
 * @param {string} pattern A strftime pattern.
 * @param {Locale} locale
 */
function formatDatetime(iso, pattern, locale) {
  const date = new Date(parseWallTime(iso));
  const year = date.getUTCFullYear();
  const month = date.getUTCMonth();
  const hour = date.getUTCHours();
  const weekday = date.getUTCDay();
  const isoWeekday = weekday || 7;
  const yearDay = daysSinceNewYear(date);
  // An ISO week belongs to the year of its Thursday.
  const thursday = new Date(date.getTime() + (4 - isoWeekday) * DAY_MILLISECONDS);
  const isoYear = thursday.getUTCFullYear();
  /** @type {Record<string, string | number>} */
  const directives = {
    Y: year, y: year % 100, G: isoYear, g: isoYear % 100,
    q: Math.floor(month / 3) + 1, m: month + 1, b: locale.shortMonths[month], B: locale.months[month],
    V: Math.floor(daysSinceNewYear(thursday) / 7) + 1,
    U: Math.floor((yearDay + 7 - weekday) / 7),
    W: Math.floor((yearDay + 8 - isoWeekday) / 7),
    d: date.getUTCDate(), j: yearDay + 1,
    u: isoWeekday, w: weekday, a: locale.shortDays[weekday], A: locale.days[weekday],
    H: hour, I: hour % 12 || 12, p: hour < 12 ? "AM" : "PM", M: date.getUTCMinutes(), S: date.getUTCSeconds(),
    f: (/\.(\d+)/.exec(iso)?.[1] ?? "").padEnd(6, "0"),
  };
  return pattern.replace(/%(-?)(.)/g, (_, noPadding, name) => {
    const width = "YG".includes(name) ? 4 : name === "j" ? 3 : "ygmVUWdHIMS".includes(name) ? 2 : 0;
    return String(directives[name] ?? name).padStart(noPadding ? 0 : width, "0");
  });
}

/** @param {Date} date */
function daysSinceNewYear(date) {
  return Math.floor((date.getTime() - new Date(date).setUTCMonth(0, 1)) / DAY_MILLISECONDS);
}

/**
 * Splits an ISO duration into counts and units: "P1MT5M" gives [["1", "mo"], ["5", "min"]].
 * @param {string} iso
 */
function durationParts(iso) {
  const sign = iso[0] === "-" ? "-" : "";
  return iso.split("T").flatMap((half, isTime) =>
    [...half.matchAll(/(-?[\d.]+)([A-Z])/g)].map(([, count, unit]) =>
      [sign + count, unit === "M" ? (isTime ? "min" : "mo") : unit.toLowerCase()]));
}
