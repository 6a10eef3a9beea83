// Renders the HTML of a `Value`, as dmgen/views/value.py does at build time.

import { changeHtml } from "./change.js";
import { shortfall, spanText } from "./compared_dates.js";
import { axisValue, formatValue } from "./format.js";
import { escapeHtml } from "./html.js";
import { incompletePeriods } from "./periods.js";
import { formatShort } from "./short_numbers.js";
import { sparklineHtml } from "./sparkline.js";
import { translate } from "./words.js";

/** @import { Column, Locale, Row, Table, Value, ValueModel } from "../types.js" */
/** @import { Comparison } from "../value/types.js" */

/**
 * Renders a `Value`: its number, and its comparisons and trend if it has them.
 * @param {ValueModel} value
 * @param {Row[][]} rows The rows of each dataset.
 * @param {Locale} locale
 */
export function valueHtml(value, rows, locale) {
  const tables = value.datasets.map(({ columns }, index) => ({ columns, rows: rows[index] }));
  // At All, several comparisons say the same.
  const comparisons = new Set(value.comparisons.map((each) => comparisonHtml(value, each, tables, locale)));
  const trend = value.trend ? trendHtml(tables[value.trend], value.edges ? rows[value.edges] : []) : "";
  return numberHtml(value, tables[0], locale) + [...comparisons].join("") + trend;
}

/**
 * Returns a number as it is shown, and with all its digits.
 * @param {ValueModel} value
 * @param {Value} number
 * @param {Column} column
 * @param {Locale} locale
 */
function shortAndExact({ magnitudes, exact }, number, column, locale) {
  const isCompact = column.number?.style === "compact";
  return [formatShort(number, column, magnitudes, locale), formatValue(number, isCompact ? exact : column, locale)];
}

/**
 * @param {ValueModel} value
 * @param {Table} table
 * @param {Locale} locale
 */
function numberHtml(value, { rows, columns }, locale) {
  const [text, exact] = shortAndExact(value, rows[0]?.[0], columns[0], locale);
  const length = [...text].length - Math.floor((text.match(/[\s.,il]/g)?.length ?? 0) / 2);
  const html = `<p class="number" style="--length:${length}">${escapeHtml(text)}</p>`;
  return withDetail(html, exact === text ? [] : [exact]);
}

/**
 * @param {ValueModel} value
 * @param {Comparison} comparison
 * @param {Table[]} tables
 * @param {Locale} locale
 */
function comparisonHtml(value, comparison, tables, locale) {
  const { columns, rows: [[earlier, difference, ratio] = []] } = tables[comparison.values];
  let { versus } = comparison;
  let dates = "";
  /** @type {ReturnType<typeof shortfall>} */
  let missing = { isTotal: false, reasons: [] };
  if (comparison.spans) {
    const { columns: [column], rows: [row = []] } = tables[comparison.spans];
    if (row[0] == null) return `<p class="comparison idle">${escapeHtml(translate("Choose a range to compare"))}</p>`;
    dates = spanText(row[0], row[1], column, locale);
    missing = shortfall(row, comparison.coverage ? tables[comparison.coverage] : undefined, locale);
    versus ||= comparison.namesSpan ? translate("vs {dates}", { dates }) : null;
  }
  const about = dates ? [dates, ...missing.reasons] : [];
  if (missing.isTotal || earlier == null) {
    const words = versus ? translate("{versus}: no data", { versus }) : translate("No earlier value");
    return withDetail(`<p class="comparison">${escapeHtml(words)}</p>`, about);
  }
  const text = ratio == null
    ? formatShort(difference, columns[1], value.magnitudes, locale)
    : formatValue(ratio, columns[2], locale);
  const [short, exact] = shortAndExact(value, earlier, columns[0], locale);
  const words = escapeHtml(versus || translate("from {value}", { value: short }));
  const mark = missing.reasons.length ? ` <span class="partial">${escapeHtml(translate("partial"))}</span>` : "";
  const html = `<p class="comparison">${changeHtml(difference, text, comparison.downIsGood)} ${words}${mark}</p>`;
  return withDetail(html, dates || versus || exact !== short ? [exact, ...about] : []);
}

/**
 * Adds lines that screen readers always read, and that others see on hover, on touch or with the keyboard.
 * @param {string} html
 * @param {string[]} lines
 */
function withDetail(html, lines) {
  const detail = lines.map((line) => `<span>${escapeHtml(line)}</span>`).join(" ");
  return detail ? `<div class="detailed" tabindex="0">${html}<p class="detail">${detail}</p></div>` : html;
}

/**
 * Renders a trend. Rows without a period are spaced evenly. The line is dashed next to an incomplete period.
 * @param {Table} trend
 * @param {Row[]} edges
 */
function trendHtml({ rows, columns }, edges) {
  const incomplete = incompletePeriods(edges);
  const last = columns.length - 1;
  const xs = rows.map((row, index) => (last > 0 ? axisValue(row[0], columns[0]) : index));
  const ys = rows.map((row) => axisValue(row[last], columns[last]));
  return sparklineHtml(xs, ys, rows.map((row) => incomplete.has(row[0])));
}
