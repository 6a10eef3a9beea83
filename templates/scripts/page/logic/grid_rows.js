// Sorts, searches and renders the rows of a grid. dmgen/views/grid.py renders the same HTML at build time.

import { extent } from "./arrays.js";
import { formatValue, axisValue } from "./format.js";
import { changeHtml, escapeHtml } from "./html.js";
import { linkUrl } from "./links.js";
import { foldText } from "./search.js";
import { asBigInt } from "./tables.js";

/** @import { Column, GridModel, Locale, Row, Sort, Value } from "../types.js" */

/**
 * Returns the sort after a click on a column's heading: ascending, then descending, then none.
 * @param {Sort | undefined} sort
 * @param {number} column
 * @returns {Sort | undefined}
 */
export function nextSort(sort, column) {
  if (sort?.column !== column) return { column, direction: 1 };
  return sort.direction > 0 ? { column, direction: -1 } : undefined;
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
  const column = columns[sort.column];
  const values = rows.map((row) => row[sort.column]);
  const keys = column.number || column.grain || column.kind === "duration"
    ? values.map((value) => asBigInt(value, column) ?? axisValue(value, column))
    : alphabeticalRanks(values, column, locale);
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
 * Returns each value's rank by the locale's rules. Those are slow, so only the distinct texts are compared.
 * @param {Value[]} values
 * @param {Column} column
 * @param {Locale} locale
 */
function alphabeticalRanks(values, column, locale) {
  const texts = values.map((value) => (value == null ? null : formatValue(value, column, locale)));
  const { compare } = new Intl.Collator(locale.tag, { numeric: true });
  const distinct = [...new Set(texts)].filter((text) => text != null).sort(compare);
  const ranks = new Map(distinct.map((text, rank) => [text, rank]));
  return texts.map((text) => (text == null ? null : ranks.get(text)));
}

/**
 * Returns the text that a search looks through for each row. It has numbers unformatted, and dates in ISO form too.
 * @param {Row[]} rows
 * @param {Column[]} columns
 * @param {number[]} visible The columns to search.
 * @param {Locale} locale
 */
export function searchTexts(rows, columns, visible, locale) {
  const cellTexts = visible.map((position) => {
    const column = columns[position];
    // Formatting a date is slow, and dates repeat.
    /** @type {Map<Value, string>} */
    const dates = new Map();
    return (/** @type {Row} */ row) => {
      const value = row[position];
      if (value == null || column.number) return String(value ?? "");
      if (column.kind !== "date") return formatValue(value, column, locale);
      if (!dates.has(value)) dates.set(value, `${formatValue(value, column, locale)} ${value}`);
      return dates.get(value);
    };
  });
  return rows.map((row) => foldText(cellTexts.map((cellText) => cellText(row)).join("\n")));
}

/**
 * Keeps the positions of the rows that have every word of a query. A number matches with or without its separators.
 * @param {number[]} order
 * @param {string[]} texts The result of `searchTexts`.
 * @param {string} query Folded and trimmed.
 * @param {Locale} locale
 */
export function filterOrder(order, texts, query, locale) {
  const words = query.split(/\s+/).map((word) => {
    const isNumber = /^[\d.,]+$/.test(word);
    return [word, isNumber ? word.replaceAll(locale.group, "").replace(locale.decimal, ".") : word];
  });
  return order.filter((position) =>
    words.every(([word, number]) => texts[position].includes(word) || texts[position].includes(number)));
}

/**
 * Returns the function that renders a row's cell in one column.
 * @param {GridModel} grid
 * @param {number} position The column's position.
 * @param {Row[]} rows All the rows, which set the range of bars and color scales.
 * @param {Locale} locale
 * @param {string} root The relative path to the site's root.
 * @returns {(row: Row) => string}
 */
export function cellRenderer({ cells, datasets: [{ columns }] }, position, rows, locale, root) {
  const { kind, link, align, downIsGood } = cells[position];
  const column = columns[position];
  const isShaded = kind === "bar" || kind === "scale";
  let [low, high] = extent(isShaded ? rows.map((row) => axisValue(row[position], column)) : []);
  if (kind === "bar") [low, high] = [0, Math.max(-low, high)];

  return (row) => {
    const value = row[position];
    const text = formatValue(value, column, locale);
    const url = link && linkUrl(link, row, columns, root);
    let html = kind === "change" ? changeHtml(value, text, downIsGood) : escapeHtml(text);
    if (url && kind === "image") {
      const alt = formatValue(row[0], columns[0], locale);
      html = `<img src="${escapeHtml(url)}" alt="${escapeHtml(alt)}" loading="lazy">`;
    } else if (url) {
      html = `<a href="${escapeHtml(url)}">${html}</a>`;
    }
    const size = isShaded ? axisValue(value, column) : null;
    if (size == null) return `<td class="${align}">${html}</td>`;
    const percent = Math.trunc(((kind === "bar" ? Math.abs(size) : size - low) / (high - low || 1)) * 100);
    return `<td class="${align} ${kind}${size < 0 ? " below" : ""}" style="--share:${percent}%">${html}</td>`;
  };
}

/**
 * @param {GridModel} grid
 * @param {number[]} visible
 */
export function headingRowHtml({ cells, datasets: [{ columns }] }, visible) {
  const headings = visible.map((position) => {
    const title = escapeHtml(columns[position].title || "(no name)");
    return `<th scope="col" class="${cells[position].align}"><button type="button">${title}</button></th>`;
  });
  return `<tr>${headings.join("")}</tr>`;
}

/**
 * @param {GridModel} grid
 * @param {number[]} visible
 * @param {Row} totals
 * @param {Locale} locale
 */
export function totalsRowHtml({ cells, totalled, datasets }, visible, totals, locale) {
  const html = visible.map((position) => {
    const index = totalled.indexOf(position);
    const label = position === 0 ? "Total" : "";
    const text = index < 0 ? label : formatValue(totals[index], datasets[1].columns[index], locale);
    return `<td class="${cells[position].align}">${escapeHtml(text)}</td>`;
  });
  return `<tr>${html.join("")}</tr>`;
}
