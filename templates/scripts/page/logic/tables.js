// Locates and decodes the rows in a page's data.

/** @import { Column, Row, Table, Value } from "../types.js" */

/**
 * Returns the file that holds the slices for a state. dmgen/site/page_data.py spreads them by the same hash.
 * @param {string[]} files
 * @param {number[]} state The state number of each input.
 */
export function packFile(files, state) {
  const hash = state.reduce((total, number) => (total * 1009 + number + 1) % 1000003, 0);
  return files[hash % files.length];
}

/**
 * Converts a result of a merge to a row, and rounds its floats as the build does.
 * @param {Record<string, Value>} result It has the fields "out0", "out1" and so on.
 * @param {Column[]} columns
 * @returns {Row}
 */
export function decodeMergedRow(result, columns) {
  return columns.map((column, position) => {
    const value = result[`out${position}`] ?? null;
    if (typeof value !== "number") return value;
    if (!Number.isFinite(value)) return null;
    // Adding zero turns -0 into 0.
    return column.kind === "float" ? Number(value.toPrecision(12)) + 0 : value;
  });
}

/**
 * Returns a whole number past 2^53, which the page holds as a string, as a BigInt. Returns null for any other value.
 * @param {Value} value
 * @param {Column} column
 */
export function asBigInt(value, column) {
  return column.kind === "int" && typeof value === "string" ? BigInt(value) : null;
}

/**
 * Returns the rows as objects, keyed by the names of the columns.
 * @param {Table} table
 */
export function toObjects({ columns, rows }) {
  return rows.map((row) => Object.fromEntries(
    columns.map((column, position) => [column.name, asBigInt(row[position], column) ?? row[position]])));
}
