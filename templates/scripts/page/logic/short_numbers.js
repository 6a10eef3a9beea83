// Writes large numbers in a few digits, as dmgen/views/short_numbers.py does at build time.

import { formatValue } from "./format.js";

/** @import { Column, Locale, Value } from "../types.js" */
/** @typedef {[least: number, shift: number, decimals: number, unit: string]} Magnitude */

/**
 * Formats a value, shortened if it reaches one of the magnitudes.
 * @param {Value} value
 * @param {Column} column
 * @param {Magnitude[]} magnitudes The largest first.
 * @param {Locale} locale
 */
export function formatShort(value, column, magnitudes, locale) {
  const reached = magnitudes.find(([least]) => Math.abs(Number(value)) >= least);
  if (!reached || !column.number) return formatValue(value, column, locale);
  const [, shift, decimals, unit] = reached;
  const style = { trim: true, grouped: false, shift, decimals, suffix: unit + column.number.suffix };
  return formatValue(value, { ...column, number: { ...column.number, ...style, style: "plain" } }, locale);
}
