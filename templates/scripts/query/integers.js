// Exact arithmetic on integers, and so on decimals. It uses numbers while they are exact, and BigInt beyond that.

/** @import { Integer, Type } from "./types.js" */

/**
 * Returns an integer in its usual form, so that equal integers are identical.
 * @param {Integer | string} integer It may be a float with no fraction.
 * @returns {Integer}
 */
export function normalize(integer) {
  // Adding zero turns -0 into 0.
  const number = Number(integer) + 0;
  return Number.isSafeInteger(number) ? number : BigInt(integer);
}

/**
 * Returns an operation that falls back on BigInt where an operand or the result is not a safe integer.
 * @param {(a: any, b: any) => Integer} operate
 * @returns {(a: Integer, b: Integer) => Integer}
 */
function exact(operate) {
  return (a, b) => {
    const result = typeof a === "number" && typeof b === "number" ? /** @type {number} */ (operate(a, b)) : NaN;
    return Number.isSafeInteger(result) ? result + 0 : normalize(operate(BigInt(a), BigInt(b)));
  };
}

export const add = exact((a, b) => a + b);
export const subtract = exact((a, b) => a - b);
export const multiply = exact((a, b) => a * b);
export const floorDivide = exact((a, b) => (a - modulo(a, b)) / b);
export const remainder = exact(modulo);

/**
 * Returns a remainder that has the sign of the divisor. The operands are both numbers or both BigInts.
 * @param {any} a
 * @param {any} b
 * @returns {any}
 */
export function modulo(a, b) {
  const rest = a % b;
  return rest && rest < 0 !== b < 0 ? rest + b : rest;
}

/** @param {number} exponent */
export function powerOfTen(exponent) {
  return normalize(10n ** BigInt(exponent));
}

/**
 * Returns a function that moves a decimal's point to the right by some places. It rounds halves away from zero.
 * @param {number} places
 * @returns {(integer: Integer) => Integer}
 */
export function rescaler(places) {
  const factor = powerOfTen(Math.abs(places));
  if (places >= 0) return (integer) => multiply(integer, factor);
  const half = floorDivide(factor, 2);
  const round = (/** @type {Integer} */ size) => floorDivide(add(size, half), factor);
  return (integer) => (integer < 0 ? subtract(0, round(-integer)) : round(integer));
}

/**
 * Returns the function that converts a number of this type to a float, with the engine's rounding.
 * @param {Type} type
 * @returns {(number: Integer) => number}
 */
export function floatConverter({ scale }) {
  if (!scale) return Number;
  const unit = 10n ** BigInt(scale);
  const divisor = Number(unit);
  return (number) =>
    typeof number === "number" ? number / divisor : Number(number / unit) + Number(number % unit) / divisor;
}

/**
 * Writes a decimal with all its places.
 * @param {Integer} integer
 * @param {number} scale
 */
export function decimalText(integer, scale) {
  const digits = String(integer < 0 ? -integer : integer).padStart(scale + 1, "0");
  return `${integer < 0 ? "-" : ""}${digits.slice(0, -scale || undefined)}${scale ? `.${digits.slice(-scale)}` : ""}`;
}
