// Sorts, searches and pages the rows of a grid. ../../query/grid.js applies the same rules to computed rows.

import { axisValue, formatValue } from "./format.js";
import { foldText } from "./search.js";
import { asBigInt } from "./tables.js";

/** @import { Column, GridSettings, Locale, Row, Search, Sort, Value } from "../types.js" */

/**
 * Returns the sort after a click on a column's heading: ascending, then descending, then none.
 * @param {GridSettings["sort"]} sort
 * @param {string} name
 * @returns {GridSettings["sort"]}
 */
export function nextSort(sort, name) {
  if (sort?.name !== name) return { name, direction: 1 };
  return sort.direction > 0 ? { name, direction: -1 } : undefined;
}

/**
 * @param {unknown} a
 * @param {unknown} b
 */
export function isSameValue(a, b) {
  return a === b || (typeof a === "object" && JSON.stringify(a) === JSON.stringify(b));
}

/**
 * Returns a number to sort each value by, or null for null. Text sorts by the locale's rules.
 * @param {Value[]} values
 * @param {Column} column
 * @param {Locale} locale
 * @returns {(number | bigint | null)[]}
 */
export function sortKeys(values, column, locale) {
  if (column.number || column.grain || column.kind === "duration") {
    return values.map((value) => asBigInt(value, column) ?? axisValue(value, column));
  }
  const texts = values.map((value) => (value == null ? null : formatValue(value, column, locale)));
  // The locale's rules are slow, so only the distinct texts are compared.
  const { compare } = new Intl.Collator(locale.tag, { numeric: true });
  const distinct = [...new Set(texts)].filter((text) => text != null).sort(compare);
  const ranks = new Map(distinct.map((text, rank) => [text, rank]));
  return texts.map((text) => (text == null ? null : (ranks.get(text) ?? null)));
}

/**
 * Returns the positions of the rows in sorted order. Nulls come last in either direction, and ties keep their order.
 * @param {Row[]} rows
 * @param {Column[]} columns
 * @param {Sort | undefined} sort
 * @param {Locale} locale
 */
export function sortOrder(rows, columns, sort, locale) {
  const order = rows.map((_, position) => position);
  if (!sort) return order;
  const keys = sortKeys(rows.map((row) => row[sort.column]), columns[sort.column], locale);
  return order.sort((a, b) => {
    const keyA = keys[a];
    const keyB = keys[b];
    if (keyA === keyB) return 0;
    if (keyA == null) return 1;
    if (keyB == null) return -1;
    return keyA > keyB ? sort.direction : -sort.direction;
  });
}

/**
 * Returns the text that a search looks through for a cell: what it displays, and a number or a date unformatted too.
 * @param {Value} value
 * @param {Column} column One of a `Search`'s columns.
 * @param {Locale} locale
 */
export function cellSearchText(value, column, locale) {
  if (value == null || (column.kind === "int" && !column.number)) return String(value ?? "");
  return foldText(formatValue(value, column, locale)) + (column.number || column.kind === "date" ? `\n${value}` : "");
}

/**
 * Returns the text that a search looks through for each row.
 * @param {Row[]} rows
 * @param {Column[]} columns
 * @param {number[]} visible The columns to search.
 * @param {Locale} locale
 */
export function searchTexts(rows, columns, visible, locale) {
  // Formatting is slow, and values repeat.
  const caches = visible.map(() => /** @type {Map<Value, string>} */ (new Map()));
  return rows.map((row) => visible.map((position, index) => {
    const value = row[position];
    if (!caches[index].has(value)) caches[index].set(value, cellSearchText(value, columns[position], locale));
    return caches[index].get(value);
  }).join("\n"));
}

/**
 * Keeps the positions of the rows that have every word of a search.
 * @param {number[]} order
 * @param {string[]} texts The result of `searchTexts`.
 * @param {Search} search
 */
export function filterOrder(order, texts, { words }) {
  const patterns = words.map(({ pattern }) => new RegExp(pattern));
  return order.filter((position) => patterns.every((pattern) => pattern.test(texts[position])));
}

/**
 * Returns the position of the first row of a page, moved back to the last page if there are too few rows.
 * @param {number} wanted
 * @param {number} size The rows on one page.
 * @param {number} total
 */
export function pageStart(wanted, size, total) {
  return Math.max(0, Math.min(wanted, (Math.ceil(total / size) - 1) * size));
}
