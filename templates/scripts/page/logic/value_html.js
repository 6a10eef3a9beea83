// Renders the HTML of a `Value`, as dmgen/views/value.py does at build time.

import { extent } from "./arrays.js";
import { axisValue, formatValue } from "./format.js";
import { escapeHtml } from "./html.js";
import { incompletePeriods } from "./periods.js";

/** @import { Column, Locale, Row, Value, ValueModel } from "../types.js" */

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
    if (role === "trend") return sparklineHtml(rows, columns, tables[value.roles.indexOf("edges")]);
    return "";
  }).join("");
}

/**
 * Renders a change with an arrow, and with classes for its direction and for whether that is good.
 * @param {Value} amount
 * @param {string} text
 * @param {boolean} downIsGood
 */
export function changeHtml(amount, text, downIsGood) {
  const number = Number(amount);
  if (!number) return `<span class="change ${amount == null ? "missing" : "neutral"}">${escapeHtml(text)}</span>`;
  const isDown = number < 0;
  const classes = `change ${isDown ? "down" : "up"} ${isDown === downIsGood ? "good" : "bad"}`;
  const arrow = isDown ? "▼" : "▲";
  return `<span class="${classes}"><span aria-hidden="true">${arrow} </span>${escapeHtml(text)}</span>`;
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
function sparklineHtml(rows, columns, edges) {
  const incomplete = incompletePeriods(edges);
  const last = columns.length - 1;
  const xs = rows.map((row, index) => (last > 0 ? axisValue(row[0], columns[0]) : index));
  const points = rows.flatMap((row, index) => {
    const x = xs[index];
    const y = axisValue(row[last], columns[last]);
    return x == null || y == null ? [] : { x, y, isIncomplete: incomplete.has(row[0]) };
  }).sort((a, b) => a.x - b.x || a.y - b.y);

  const [left, right] = extent(xs);
  const [low, high] = extent(points.map(({ y }) => y));
  const vertices = points.map(({ x, y }) => {
    const across = Math.trunc(((x - left) / (right - left || 1)) * 1000);
    return `${across},${high > low ? Math.trunc(95 - ((y - low) / (high - low)) * 90) : 50}`;
  });
  const solid = vertices.filter((_, index) => !points[index].isIncomplete).join("L");
  const dashed = vertices.map((vertex, index) => {
    const isDashed = index > 0 && (points[index - 1].isIncomplete || points[index].isIncomplete);
    return isDashed ? `M${vertices[index - 1]}L${vertex}` : "";
  }).join("");
  const paths = `<path class="tint" d="M${vertices.join("L")}V100H0Z"></path>`
    + (solid && `<path d="M${solid}"></path>`)
    + (dashed && `<path class="incomplete" d="${dashed}"></path>`);
  const attributes = 'class="trend" viewBox="0 0 1000 100" preserveAspectRatio="none" aria-hidden="true"';
  return `<svg ${attributes}>${points.length > 1 ? paths : ""}</svg>`;
}
