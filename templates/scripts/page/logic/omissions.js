// Finds the rows that a chart cannot draw in full, and writes the note about them.
// dmgen/views/charts/omissions.py does the same at build time.

import { comparedRows } from "./compared_rows.js";
import { formatLabel, formatValue, axisValue } from "./format.js";
import { incompletePeriods } from "./periods.js";
import { fillIn, translate } from "./words.js";

/** @import { ChartModel, Column, Layer, Locale, OmissionRule, Row, Value } from "../types.js" */

/**
 * @typedef {object} LayerRows
 * @property {Row[]} rows The rows to draw.
 * @property {Value[]} incomplete Their incomplete periods.
 * @property {string[]} notes The sentences of the note under the chart.
 */

const MAX_NAMED = 5;

/**
 * Returns what one layer of a chart draws, and what the note says about the rest.
 * @param {ChartModel} chart
 * @param {number} index The layer's position.
 * @param {Row[][]} tables The rows of each dataset.
 * @param {Locale} locale
 * @returns {LayerRows}
 */
export function layerRows(chart, index, tables, locale) {
  const layer = chart.layers[index];
  const { columns } = chart.datasets[index];
  const { rows: placed, notes } = comparedRows(chart, index, tables, locale);
  const { rows, omitted } = applyOmissions(placed, layer.omissions, columns, locale);
  notes.push(...omitted.map((each) => describeOmission(each.rule, [...each.rows], layer, columns, locale)));

  for (const [dataset, title] of layer.dropped) {
    const count = Number(tables[dataset][0]?.[0]);
    const marks = countOf(count, [translate("1 row"), translate("{count} rows")], layer, locale);
    if (count) notes.push(translate("Not shown: {marks} with no {title}{details}.", { marks, title, details: "" }));
  }

  const periods = layer.edges == null ? [] : [...incompletePeriods(tables[layer.edges])];
  const incomplete = periods.filter((period) => rows.some((row) => row[layer.axis] === period));
  if (incomplete.length) {
    const [first, last] = incomplete.map((period) => formatValue(period, columns[layer.axis], locale));
    notes.push(fillIn(layer.incomplete[incomplete.length - 1], { first, last }));
  }
  return { rows, incomplete, notes };
}

/**
 * Returns the rows to draw, and for each reason the rows that are not drawn in full.
 * @param {Row[]} rows
 * @param {OmissionRule[]} rules
 * @param {Column[]} columns
 * @param {Locale} locale
 */
function applyOmissions(rows, rules, columns, locale) {
  /** @type {Map<string, { rule: OmissionRule, rows: Set<Row> }>} */
  const omitted = new Map();
  /** @type {Map<string, number>} */
  const stackHeights = new Map();
  /** @param {Row} row */
  const isDropped = (row) => rules.some((rule) => {
    if (!ruleApplies(rule, row, columns[rule.column], stackHeights, locale)) return false;
    // An added row is not data, so it is reported only as a zero that a log scale cannot show.
    if (!row.isAdded || rule.test === "not positive") {
      const key = rule.sentence + rule.title;
      const group = omitted.get(key) ?? { rule, rows: new Set() };
      group.rows.add(row);
      omitted.set(key, group);
    }
    return rule.drops;
  });
  const drawn = rows.filter((row) => !isDropped(row));
  return { rows: drawn, omitted: [...omitted.values()] };
}

/**
 * @param {OmissionRule} rule
 * @param {Row} row
 * @param {Column} column The column that the rule tests.
 * @param {Map<string, number>} stackHeights The height of each stack so far. The row is added to it.
 * @param {Locale} locale
 */
function ruleApplies(rule, row, column, stackHeights, locale) {
  const value = row[rule.column];
  if (rule.test === "unknown") return !Object.hasOwn(rule.known, formatLabel(value, column, locale));
  if (rule.test === "missing") return value == null;
  let size = axisValue(value, column);
  if (size == null) return false;
  if (rule.test !== "outside") return rule.test === "negative" ? size < 0 : size <= 0;
  if (rule.stack) {
    const key = JSON.stringify([size < 0, ...rule.stack.map((position) => row[position])]);
    size = Number(((stackHeights.get(key) ?? 0) + size).toPrecision(12));
    stackHeights.set(key, size);
  }
  const [low, high] = rule.bounds;
  return rule.end === undefined ? size < low || size > high : size >= high || Number(row[rule.end]) <= low;
}

/**
 * Returns a sentence such as "Not shown: 2 points with no date (Sales: 30)."
 * @param {OmissionRule} rule
 * @param {Row[]} rows The rows that it applies to.
 * @param {Layer} layer
 * @param {Column[]} columns
 * @param {Locale} locale
 */
function describeOmission(rule, rows, layer, columns, locale) {
  const totals = layer.totals.filter((position) => rule.drops && position !== rule.column).map((position) => {
    const sum = rows.reduce((total, row) => total + Number(row[position]), 0);
    return `${columns[position].title}: ${formatValue(Number(sum.toPrecision(15)), columns[position], locale)}`;
  });
  let details = totals.length ? ` (${totals.join(", ")})` : "";
  if (rule.test === "unknown") {
    const names = rows.slice(0, MAX_NAMED).map((row) => {
      const name = formatLabel(row[rule.column], columns[rule.column], locale);
      if (totals.length) return name;
      return `${name} (${formatValue(row[rule.valueColumn], columns[rule.valueColumn], locale)})`;
    }).join(", ");
    const count = rows.length - MAX_NAMED;
    details += `: ${count > 0 ? translate("{names} and {count} more", { names, count }) : names}`;
  }
  const marks = countOf(rows.length, layer.markCounts, layer, locale);
  return fillIn(rule.sentence, { marks, title: rule.title, details });
}

/**
 * Returns a count with its noun, such as "1 point" or "1,200 boxes".
 * @param {number} count
 * @param {[one: string, several: string]} phrases
 * @param {Layer} layer
 * @param {Locale} locale
 */
function countOf(count, [one, several], layer, locale) {
  return fillIn(count === 1 ? one : several, { count: formatValue(count, layer.count, locale) });
}
