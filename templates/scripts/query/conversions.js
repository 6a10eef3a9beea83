// Converts values from the form that the build stores, and to the forms that the page shows.

import { formatValue, plainText } from "../page/logic/format.js";
import { offsetText } from "../page/logic/periods.js";
import { DAY, Duration, UNIT_MICROSECONDS, offsetAt, toWall, wallDate } from "./calendar.js";
import { decimalText, normalize, remainder } from "./integers.js";

/** @import { Locale, Value } from "../page/types.js" */
/** @import { Datum, Type } from "./types.js" */

const SIGNIFICANT_DIGITS = 12;

/**
 * Decodes a value that dmgen/plan/passes/page/program.py wrote as JSON. Numbers that JSON would lose are strings there.
 * @param {any} json
 * @param {Type} type
 * @returns {Datum}
 */
export function fromStored(json, { kind, item, fields }) {
  if (json === null || kind === "text" || kind === "bool") return json;
  if (item) return json.map((/** @type {unknown} */ each) => fromStored(each, item));
  if (fields) return fields.map(([, type], position) => fromStored(json[position], type));
  if (kind === "duration") return new Duration(json[0], json[1], normalize(json[2]));
  return kind === "float" ? Number(json) : normalize(json);
}

/**
 * Returns a value as the page holds it, which is what dmgen/views/view_data.py gives for a precomputed result.
 * @param {Datum} value
 * @param {Type} type
 * @param {string} zone
 * @returns {Value}
 */
export function toJson(value, type, zone) {
  const { kind, item, fields, scale = 0 } = type;
  if (value === null || kind === "null" || kind === "text" || kind === "bool") return value;
  if (item) return value.map((/** @type {Datum} */ each) => toJson(each, item, zone));
  if (fields) return Object.fromEntries(fields.map(([name, inner], i) => [name, toJson(value[i], inner, zone)]));
  if (kind === "float") return Number.isFinite(value) ? roundSignificant(value) : null;
  if (kind === "int") return typeof value === "bigint" ? String(value) : value;
  if (kind === "duration") return isoDuration(value);
  if (kind === "decimal") {
    const text = decimalText(value, scale);
    return plainText(Number(text), { number: true, scale }) === text ? Number(text) : text;
  }
  const wall = toWall(value, type, zone);
  const iso = wallDate(wall).toISOString();
  if (kind === "date") return iso.slice(0, 10);
  const fraction = remainder(wall, UNIT_MICROSECONDS.second);
  const offset = offsetText(offsetAt(value, zone) / UNIT_MICROSECONDS.second);
  return iso.slice(0, 19) + (fraction ? decimalText(fraction, 6).slice(1) : "") + offset;
}

/**
 * Writes a value as `ToText` does.
 * @param {Datum} value It is not null.
 * @param {Type} type
 * @param {string} zone
 * @param {Locale} locale
 * @returns {string}
 */
export function toText(value, type, zone, locale) {
  const { kind, grain, item, fields, scale = 0 } = type;
  /** @type {(each: Datum, inner: Type) => string} */
  const nested = (each, inner) => (each === null ? "null" : toText(each, inner, zone, locale));
  if (item) return `[${value.map((/** @type {Datum} */ each) => nested(each, item)).join(", ")}]`;
  if (fields) return `{${fields.map(([name, inner], i) => `${name}: ${nested(value[i], inner)}`).join(", ")}}`;
  if (kind === "float") return floatText(value);
  if (kind === "decimal") return decimalText(value, scale);
  const text = String(toJson(value, type, zone));
  if (kind === "duration") return formatValue(text, { name: "", title: "", kind }, locale);
  if (kind !== "time") return plainText(text, { grain });
  const local = text.replace("T", " ").replace(/(Z|[+-]\d\d:[\d:]+)$/, "");
  return grain ? local.slice(0, 16) : local.replace(/(\.\d*?)0+$/, "$1");
}

/**
 * Drops a float's last digits, which depend on the order in which it was summed. Halves round to even, as in the build.
 * @param {number} number
 */
function roundSignificant(number) {
  const longer = number.toExponential(SIGNIFICANT_DIGITS);
  const isHalfAboveEven = /[02468]5e/.test(longer) && /5(0{20})e/.test(number.toExponential(SIGNIFICANT_DIGITS + 20));
  // Adding zero turns -0 into 0.
  return Number(isHalfAboveEven ? longer.replace("5e", "e") : number.toPrecision(SIGNIFICANT_DIGITS)) + 0;
}

/** @param {number} value */
function floatText(value) {
  if (!Number.isFinite(value)) return value < 0 ? "-inf" : "inf";
  const number = roundSignificant(value);
  const size = Math.abs(number);
  return size && (size < 1e-4 || size >= 1e16) ? number.toExponential().replace(/(e.)(\d)$/, "$10$2") : String(number);
}

/** @param {Duration} duration */
function isoDuration({ months, days, microseconds }) {
  const clock = BigInt(microseconds);
  const [day, hour, minute] = [DAY, UNIT_MICROSECONDS.hour, UNIT_MICROSECONDS.minute].map(BigInt);
  const counts = [
    Math.trunc(months / 12), months % 12, days + Number(clock / day),
    Number((clock % day) / hour), Number((clock % hour) / minute), Number(clock % minute) / UNIT_MICROSECONDS.second,
  ];
  if (!counts.some(Boolean)) return "PT0S";
  const sign = counts.every((count) => count <= 0) ? -1 : 1;
  const parts = counts.map((count, position) => (count ? sign * count + "YMDHMS"[position] : ""));
  const time = parts.slice(3).join("");
  return `${sign < 0 ? "-" : ""}P${parts.slice(0, 3).join("")}${time && `T${time}`}`;
}
