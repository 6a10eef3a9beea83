// Writes tables as CSV, with the same fields as dmgen/engines/sql/formatting.py writes.

import { plainText } from "./format.js";

/** @import { Column, Table, Value } from "../types.js" */

// Text that a spreadsheet would run as a formula. A lone sign is harmless.
const FORMULA = /^(\s*[=+\-@]|[\t\r])./s;
// The empty string is quoted to distinguish it from null.
const NEEDS_QUOTES = /[",;\t\r\n]|^$/;

/**
 * Returns one CSV file for the rows of several tables. Columns with the same name share a field.
 * @param {Table[]} tables
 */
export function toCsv(tables) {
  const names = [...new Set(tables.flatMap(({ columns }) => columns.map((column) => column.name)))];
  const header = names.map((name) => csvField(name, {})).join(",");
  const records = tables.flatMap(({ columns, rows }) => {
    const positions = names.map((name) => columns.findIndex((column) => column.name === name));
    // Parsers skip a blank line, so a lone null is written as an empty string.
    return rows.map((row) => positions.map((position) => csvField(row[position], columns[position])).join(",") || '""');
  });
  const text = [header, ...records, ""].join("\r\n");
  // Without a byte order mark, Excel reads non-ASCII text in the system's encoding.
  return /[\u0080-\uffff]/.test(text) ? `\ufeff${text}` : text;
}

/**
 * @param {Value | undefined} value
 * @param {Partial<Column>} column
 */
export function csvField(value, column) {
  if (value == null) return "";
  if (column.number) return column.kind === "float" ? floatText(Number(value), column) : plainText(value, column);
  let text = typeof value === "string" ? value : spacedJson(value);
  if (column.kind !== "duration" && FORMULA.test(text)) text = `'${text}`;
  return NEEDS_QUOTES.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/**
 * Very small and very large floats get an exponent of at least two digits, as in "-1.5e-07".
 * @param {number} number
 * @param {Partial<Column>} column
 */
function floatText(number, column) {
  const size = Math.abs(number);
  if (size === 0 || (size >= 1e-4 && size < 1e16)) return plainText(number, column);
  return number.toExponential().replace(/\b\d$/, "0$&");
}

/**
 * Returns JSON with a space after each comma and colon.
 * @param {Value} value
 * @returns {string}
 */
function spacedJson(value) {
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(spacedJson).join(", ")}]`;
  const members = Object.entries(value).map(([name, item]) => `${JSON.stringify(name)}: ${spacedJson(item)}`);
  return `{${members.join(", ")}}`;
}
