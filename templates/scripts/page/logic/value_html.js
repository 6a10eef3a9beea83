// Renders the HTML of a `Value`, as dmgen/views/value.py does at build time.

import { changeHtml } from "./change.js";
import { axisValue, formatValue } from "./format.js";
import { escapeHtml } from "./html.js";
import { incompletePeriods } from "./periods.js";
import { sparklineHtml } from "./sparkline.js";

export { changeHtml };

/** @import { Column, Locale, Row, ValueModel } from "../types.js" */

/**
 * Renders a `Value`: its number, and its comparison and trend if it has them.
 * @param {ValueModel} value
 * @param {Row[][]} tables The rows of each dataset.
 * @param {Locale} locale
 */
export function valueHtml(value, tables, locale) {
  return value.roles.map((role, dataset) => {
    const rows = tables[dataset];
    const { columns } = value.datasets[dataset];
    if (role === "data") return numberHtml(formatValue(rows[0]?.[0], columns[0], locale));
    // A fourth column says that there is no earlier value.
    if (role === "compare") return comparisonHtml(value, rows.find((row) => !row[3]) ?? [], columns, locale);
    if (role === "trend") return trendHtml(rows, columns, tables[value.roles.indexOf("edges")]);
    return "";
  }).join("");
}

/** @param {string} text */
function numberHtml(text) {
  return `<p class="number" style="--length:${[...text].length}">${escapeHtml(text)}</p>`;
}

/**
 * @param {ValueModel} value
 * @param {Row} row The earlier value, the difference, and the difference as a ratio.
 * @param {Column[]} columns
 * @param {Locale} locale
 */
function comparisonHtml(value, row, columns, locale) {
  const [earlier, difference, ratio] = columns.map((column, position) => formatValue(row[position], column, locale));
  const change = changeHtml(row[1], row[2] == null ? difference : ratio, value.downIsGood);
  const versus = value.versus || (row[0] == null ? "no earlier value" : `from ${earlier}`);
  return `<p class="comparison">${change} ${escapeHtml(versus)}</p>`;
}

/**
 * Renders a trend. Rows without a period are spaced evenly. The line is dashed next to an incomplete period.
 * @param {Row[]} rows
 * @param {Column[]} columns
 * @param {Row[]} [edges]
 */
function trendHtml(rows, columns, edges) {
  const incomplete = incompletePeriods(edges);
  const last = columns.length - 1;
  const xs = rows.map((row, index) => (last > 0 ? axisValue(row[0], columns[0]) : index));
  const ys = rows.map((row) => axisValue(row[last], columns[last]));
  return sparklineHtml(xs, ys, rows.map((row) => incomplete.has(row[0])));
}
