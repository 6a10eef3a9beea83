// The scalar operations. Each entry takes the operation's types, and returns the function for one row.
//
// They give what the SQL in dmgen/engines/sql/scalars/ gives. The build has already cast the operands of comparisons,
// sums and remainders to one type.

import { formatValue } from "../page/logic/format.js";
import {
  Duration, UNIT_MICROSECONDS, fromWall, partOf, periodStart, shift, toWall, wholeUnits,
} from "./calendar.js";
import { toJson, toText } from "./conversions.js";
import {
  add, floatConverter, floorDivide, modulo, multiply, normalize, powerOfTen, remainder, rescaler, subtract,
} from "./integers.js";
import { requireSize } from "./tables.js";
import { compare } from "./vectors.js";

/** @import { Datum, Signature, Type } from "./types.js" */
/** @typedef {(...operands: Datum[]) => Datum} RowFunction */
/** @typedef {(signature: Signature) => RowFunction} Operation */

const SPACES = /^[\t-\r\x85\p{Z}]+|[\t-\r\x85\p{Z}]+$/gu;
// The float that prints as 1.005 is slightly less than that, but should still round up.
const NUDGE = 1.0000000000000002;

/**
 * Returns an operation that gives `otherwise` if any operand is null, or if the result is not a number.
 * @param {Operation} operation
 * @param {Datum} otherwise
 * @returns {Operation}
 */
function strict(operation, otherwise = null) {
  return (signature) => {
    const compute = operation(signature);
    return (...operands) => {
      const result = operands.includes(null) ? otherwise : compute(...operands);
      return Number.isNaN(result) ? otherwise : result;
    };
  };
}

/** @param {RowFunction} compute */
const plain = (compute) => strict(() => compute);
/** @param {RowFunction} holds */
const predicate = (holds) => strict(() => holds, false);

/**
 * @param {Record<string, RowFunction>} byKind The function for floats, for durations, and for exact numbers.
 */
function arithmetic(byKind) {
  return strict(({ type }) => byKind[type.kind] ?? byKind.exact);
}

/** @param {number} sign */
function extreme(sign) {
  return () => (/** @type {Datum[]} */ ...values) => values.reduce((best, value) =>
    (best === null || (value !== null && sign * compare(value, best) > 0) ? value : best));
}

/** @param {number} number */
function toInteger(number) {
  return Number.isFinite(number) ? normalize(number) : null;
}

/**
 * Rounds a float to some places, with halves away from zero.
 * @param {number} number
 * @param {number} places
 */
function roundFloat(number, places) {
  const factor = Number(`1e${Math.abs(places)}`);
  const size = Math.abs(number);
  const rounded = places < 0 ? Math.round(size / factor) * factor : Math.round(size * factor) / factor;
  return Number.isFinite(rounded) ? Math.sign(number) * rounded + 0 : number;
}

/** @param {number} sign 1 rounds down, and -1 rounds up. */
function floor(sign) {
  return strict(({ operandTypes: [{ kind, scale = 0 }] }) => {
    if (kind === "float") return (number) => toInteger(sign * Math.floor(sign * number));
    const unit = powerOfTen(scale);
    return (number) => multiply(sign, floorDivide(multiply(sign, number), unit));
  });
}

/**
 * @param {Type} from
 * @param {Type} to
 * @param {string} zone
 * @returns {RowFunction}
 */
function converter(from, to, zone) {
  if (from.item && to.item) {
    const convert = converter(from.item, to.item, zone);
    return (items) => items.map((/** @type {Datum} */ item) => (item === null ? null : convert(item)));
  }
  if (from.kind === to.kind && from.scale === to.scale) return (value) => value;
  if (to.kind === "date" || to.kind === "time") return (value) => fromWall(toWall(value, from, zone), to, zone);
  if (to.kind === "float" || from.kind === "bool") return floatConverter(from);
  if (from.kind === "float") return (number) => toInteger(roundFloat(number * 10 ** (to.scale ?? 0), 0));
  return rescaler((to.scale ?? 0) - (from.scale ?? 0));
}

/**
 * Changes the case of each character on its own, and keeps any that would become several.
 * @param {"toLowerCase" | "toUpperCase"} method
 */
function changeCase(method) {
  return plain((text) => Array.from(text, (/** @type {string} */ character) => {
    const changed = character[method]();
    return changed.length === character.length ? changed : character;
  }).join(""));
}

const format = strict(({ operandTypes: [type], detail, zone, locale }) => (value) => {
  const json = toJson(value, type, zone);
  return json === null ? toText(value, type, zone, locale) : formatValue(json, detail, locale);
});

/** @type {Record<string, Operation>} */
export const SCALARS = {
  eq: () => (a, b) => !compare(a, b),
  match: predicate((a, b) => !compare(a, b)),
  lt: predicate((a, b) => compare(a, b) < 0),
  le: predicate((a, b) => compare(a, b) <= 0),
  gt: predicate((a, b) => compare(a, b) > 0),
  ge: predicate((a, b) => compare(a, b) >= 0),
  in_span: predicate((value, start, end) => start <= value && value < end),
  one_of: () => (value, ...options) => value !== null && options.some((option) => !compare(value, option)),
  and: () => (...conditions) => conditions.every(Boolean),
  or: () => (...conditions) => conditions.some(Boolean),
  not: () => (condition) => !condition,
  least: extreme(-1),
  greatest: extreme(1),
  coalesce: () => (value, otherwise) => value ?? otherwise,
  case: () => (...parts) => {
    let position = 0;
    while (position < parts.length - 1 && !parts[position]) position += 2;
    return parts[Math.min(position + 1, parts.length - 1)];
  },
  cast: strict(({ operandTypes: [from], type, zone }) => converter(from, type, zone)),

  add: arithmetic({ exact: add, float: (a, b) => a + b, duration: (a, b) => a.plus(b) }),
  subtract: arithmetic({ exact: subtract, float: (a, b) => a - b, duration: (a, b) => a.plus(b.times(-1)) }),
  multiply: arithmetic({ exact: multiply, float: (a, b) => a * b }),
  negate: arithmetic({ exact: (a) => subtract(0, a), float: (a) => -a, duration: (a) => a.times(-1) }),
  modulo: arithmetic({ exact: (a, b) => (b ? remainder(a, b) : null), float: (a, b) => (b ? modulo(a, b) : null) }),
  divide: plain((a, b) => (b ? a / b : null)),
  sqrt: plain(Math.sqrt),
  ln: plain((number) => Math.log(number || NaN)),
  log: plain((number, base) => Math.log10(number || NaN) / (Math.log10(base || NaN) || NaN)),
  exp: plain(Math.exp),
  pow: plain((base, exponent) => (base === 1 ? 1 : base ** exponent)),
  sin: plain(Math.sin),
  cos: plain(Math.cos),
  tan: plain(Math.tan),
  asin: plain(Math.asin),
  acos: plain(Math.acos),
  atan: plain(Math.atan),
  floor: floor(1),
  ceil: floor(-1),
  round: strict(({ operandTypes: [{ kind, scale = 0 }], type, detail: places }) => {
    if (kind !== "float") {
      const [round, widen] = [rescaler(places - scale), rescaler((type.scale ?? 0) - places)];
      return (number) => widen(round(number));
    }
    return (number) => {
      const rounded = roundFloat(Math.abs(number) < 10 ** (12 - places) ? number * NUDGE : number, places);
      return type.kind === "int" ? toInteger(rounded) : rounded;
    };
  }),
  bin: strict(({ operandTypes: [numberType, widthType] }) => {
    if (numberType.kind !== "float" && widthType.kind !== "float") {
      const places = (numberType.scale ?? 0) - (widthType.scale ?? 0);
      const [widenNumber, widenWidth] = [rescaler(Math.max(0, -places)), rescaler(Math.max(0, places))];
      return (number, width) => (width ? multiply(floorDivide(widenNumber(number), widenWidth(width)), width) : null);
    }
    const [numberAsFloat, widthAsFloat] = [numberType, widthType].map(floatConverter);
    return (number, width) => {
      // The quotient is rounded first, because 0.3 / 0.1 falls just short of 3.
      const count = Math.floor(roundFloat(numberAsFloat(number) / (widthAsFloat(width) || NaN), 9));
      if (widthType.kind === "float") return count * width;
      return Number.isFinite(count) ? multiply(normalize(count), width) : null;
    };
  }),

  truncate: strict(({ operandTypes: [type], detail: grain, zone }) => {
    if (grain !== "hour") return (value) => periodStart(toWall(value, type, zone), grain);
    if (type.kind === "date") return converter(type, { kind: "time" }, zone);
    return (time) => subtract(time, remainder(toWall(time, type, zone), UNIT_MICROSECONDS.hour));
  }),
  shift: strict(({ operandTypes: [from], type, detail: sign, zone }) => {
    const convert = converter(from, type, zone);
    return (value, duration) => shift(convert(value), sign === "-" ? duration.times(-1) : duration, type, zone);
  }),
  part: strict(({ operandTypes: [type], detail: unit, zone }) => (value) => partOf(toWall(value, type, zone), unit)),
  diff: strict(({ operandTypes: [type], detail: unit, zone }) => (a, b) => wholeUnits(a, b, unit, type, zone)),
  days_between: plain((start, end) => new Duration(0, end - start, 0)),
  time_between: plain((start, end) => new Duration(0, 0, subtract(end, start))),
  repeat_duration: plain((duration, count) => duration.times(Number(count))),
  microseconds: plain((duration) => duration.valueOf()),
  from_microseconds: strict(({ operandTypes: [type] }) => (count) => {
    // The engine rounds a float's halves to even.
    const rounded = type.kind === "float" && Math.round(count) - (modulo(count, 2) === 0.5 ? 1 : 0);
    return new Duration(0, 0, rounded === false ? count : normalize(rounded));
  }),
  series: strict(({ operandTypes: [type], zone }) => (first, end, step) => {
    const items = [];
    for (let item = first; item < end; item = type.kind === "int" ? add(item, step) : shift(item, step, type, zone)) {
      requireSize(items.push(item));
    }
    return items;
  }),

  to_text: strict(({ operandTypes: [type], zone, locale }) => (value) => toText(value, type, zone, locale)),
  format_number: format,
  format_moment: format,
  calendar_rank: strict(({ detail }) => {
    const [pattern, groups] = JSON.parse(detail);
    return (text) => text.match(pattern)?.slice(1).reduce(
      (/** @type {number} */ rank, /** @type {string} */ part, /** @type {number} */ i) =>
        rank + groups[i][0] * (groups[i][1]?.indexOf(part) ?? part), 0) ?? null;
  }),
  concatenate: plain((...parts) => parts.join("")),
  interpolate: () => (...parts) => parts.join(""),
  contains: predicate((text, part) => text.includes(part)),
  starts_with: predicate((text, part) => text.startsWith(part)),
  ends_with: predicate((text, part) => text.endsWith(part)),
  lower: changeCase("toLowerCase"),
  upper: changeCase("toUpperCase"),
  trim: plain((text) => text.replace(SPACES, "")),
  length: plain((items) => [...items].length),
  replace: plain((text, old, replacement) => (old ? text.split(old).join(replacement) : text)),
  split: plain((text, separator) => (separator || !text ? text.split(separator || " ") : [...text])),
  substring: plain((text, start, count) =>
    [...text].slice(Number(start)).slice(0, Math.max(0, Number(count))).join("")),

  list: () => (...items) => items,
  list_has: () => (items, value) => items !== null && items.some((/** @type {Datum} */ item) => !compare(item, value)),
  item: plain((items, position) => items.at(Number(position)) ?? null),
  sublist: plain((items, start, stop) => items.slice(start, stop)),
  field: strict(({ operandTypes: [{ fields = [] }], detail }) => {
    const position = fields.findIndex(([name]) => name === detail);
    return (row) => row[position];
  }),
};
