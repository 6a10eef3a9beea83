// Looks up and renders a grid's totals and sparklines, as dmgen/views/grid_summaries.py does at build time.

import { groupBy } from "./arrays.js";
import { axisValue, formatValue } from "./format.js";
import { cellHtml, trendHtml, valueHtml } from "./grid_rows.js";
import { incompletePeriods } from "./periods.js";

/** @import { GridModel, GridSummary, Locale, Row, Value } from "../types.js" */

export class Summaries {
  #grid;
  #locale;
  #tables;
  /** For each summary, its rows by their keys. */
  #indexes;
  /** @type {Map<number, { period: Value, x: number }[]>} */
  #periods = new Map();

  /**
   * @param {GridModel} grid
   * @param {Row[][]} tables The rows of each dataset. Those of the first are not needed.
   * @param {Locale} locale
   */
  constructor(grid, tables, locale) {
    this.#grid = grid;
    this.#locale = locale;
    this.#tables = tables;
    this.#indexes = grid.summaries.map(({ keys }, index) =>
      groupBy(tables[index + 1], (row) => JSON.stringify(row.slice(0, keys.length))));
  }

  /**
   * Returns the total in one column that a scope has for the keys in a row, and its format.
   * @param {string} scope
   * @param {Row} row
   * @param {number} position
   */
  total(scope, row, position) {
    const { summaries, datasets } = this.#grid;
    const index = summaries.findIndex((each) => each.scope === scope && !each.trend && each.positions.includes(position));
    const [found] = index < 0 ? [] : this.#rows(index, row);
    if (!found) return undefined;
    const place = summaries[index].keys.length + summaries[index].positions.indexOf(position);
    // A float under a column of floats gets the same decimals.
    const pair = [datasets[0].columns[position], datasets[index + 1].columns[place]];
    return { value: found[place], column: pair.every(({ number }) => number?.style === "readable") ? pair[0] : pair[1] };
  }

  /**
   * Returns the HTML of the cells, by position, that a scope has for the keys in a row.
   * @param {string | undefined} scope
   * @param {Row} row
   */
  cells(scope, row) {
    /** @type {Map<number, string>} */
    const found = new Map();
    this.#grid.summaries.forEach((summary, index) => {
      for (const position of summary.scope === scope ? summary.positions : []) {
        const cell = this.#grid.cells[position];
        if (summary.trend) found.set(position, cellHtml(cell, this.#trendHtml(summary.trend, index, row)));
        const total = this.total(summary.scope, row, position);
        if (!total) continue;
        const text = formatValue(total.value, total.column, this.#locale);
        found.set(position, cellHtml(cell, valueHtml(cell, total.value, text, total.column), text));
      }
    });
    return found;
  }

  /**
   * @param {number} index
   * @param {Row} row
   */
  #rows(index, row) {
    return this.#indexes[index].get(JSON.stringify(this.#grid.summaries[index].keys.map((key) => row[key]))) ?? [];
  }

  /**
   * @param {NonNullable<GridSummary["trend"]>} trend
   * @param {number} index
   * @param {Row} row
   */
  #trendHtml({ fillsZeros, edges }, index, row) {
    const { columns } = this.#grid.datasets[index + 1];
    const axis = columns.length - 2;
    // All the lines of a column have the same periods.
    const periods = this.#periods.get(index) ?? [...new Set(this.#tables[index + 1].map((each) => each[axis]))]
      .flatMap((period) => (period == null ? [] : { period, x: Number(axisValue(period, columns[axis])) }))
      .sort((a, b) => a.x - b.x);
    this.#periods.set(index, periods);
    const points = new Map(this.#rows(index, row).map((each) => [each[axis], each[axis + 1]]));
    const values = periods.map(({ period }) => points.get(period) ?? (fillsZeros ? 0 : null));
    const incomplete = incompletePeriods(edges ? this.#tables[edges] : []);
    const flags = periods.map(({ period }) => incomplete.has(period));
    return trendHtml(periods.map(({ x }) => x), values, flags, columns[axis + 1], this.#locale);
  }
}
