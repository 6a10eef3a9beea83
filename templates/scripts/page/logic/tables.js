// Locates and decodes the rows in a page's data.

/** @import { Column, Table, Value } from "../types.js" */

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
