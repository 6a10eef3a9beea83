// Aligns the decimals of floats in a grid whose rows the page computes, as dmgen/views/columns.py does at build time.

/** @import { Column, Row } from "../types.js" */

/**
 * Returns the columns with the decimals that suit their values, where the author has set no format.
 * @param {Column[]} columns
 * @param {Row[][]} samples Each is aligned by itself, and a column gets the most decimals that any needs.
 * @returns {Column[]}
 */
export function alignDecimals(columns, samples) {
  return columns.map((column, position) => {
    if (column.number?.style !== "readable") return column;
    const needed = samples
      .map((rows) => rows.map((row) => Math.abs(Number(row[position]))).filter(Boolean))
      .filter((sizes) => sizes.length)
      .map(sharedDecimals);
    const decimals = !needed.length || needed.includes(null) ? null : Math.max(...needed.map(Number));
    return { ...column, number: { ...column.number, decimals } };
  });
}

/**
 * Returns the decimals for some positive numbers, or null if they would round the smallest to zero.
 * @param {number[]} sizes
 */
function sharedDecimals(sizes) {
  const sorted = Float64Array.from(sizes).sort();
  const median = sorted[Math.floor(sorted.length / 2)];
  const limit = median >= 1000 ? 0 : median >= 100 ? 1 : median >= 1 ? 2 : 3;
  if (sorted[0] < 1 / 10 ** limit) return null;
  const isExact = (/** @type {number} */ digits) => sizes.every((size) => Number(size.toFixed(digits)) === size);
  return [0, 1, 2].slice(0, limit).find(isExact) ?? limit;
}
