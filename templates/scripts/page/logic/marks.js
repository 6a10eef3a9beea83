// Converts a chart's rows to the marks that Vega draws, as dmgen/views/charts/marks.py does at build time.

import { formatLabel, formatValue, axisValue } from "./format.js";
import { formatShort } from "./short_numbers.js";

/** @import { ChartModel, Column, FieldUse, Locale, Mark, Model, Row, Value } from "../types.js" */
/** @import { LayerRows } from "./omissions.js" */
/** @import { Magnitude } from "./short_numbers.js" */

// The build uses the same constants. With more rows, marks get no text for screen readers.
const MAX_DESCRIBED_ROWS = 1000;
const LEAST_ROUNDED = 10;
const NULL_COLOR = "#9aa1ad";

/** @type {Record<FieldUse, (value: Value, column: Column, locale: Locale, magnitudes: Magnitude[]) => Value>} */
const CONVERTERS = {
  label: formatLabel,
  text: formatValue,
  short(value, column, locale, magnitudes) {
    if (!column.number || Math.abs(Number(value)) < LEAST_ROUNDED) return formatValue(value, column, locale);
    return formatShort(value, { ...column, number: { ...column.number, decimals: 0 } }, magnitudes, locale);
  },
  number: axisValue,
  positive(value, column) {
    const size = axisValue(value, column);
    return size != null && size > 0 ? size : null;
  },
  raw(value, column) {
    if (column.number) return axisValue(value, column);
    return value && column.kind === "time" ? `${String(value).slice(0, 19)}Z` : value;
  },
};

/**
 * Returns the marks of one layer.
 * @param {ChartModel} chart
 * @param {number} layer
 * @param {LayerRows} layerRows
 * @param {((row: Row) => boolean) | null} isSelected Null if nothing is selected in the layer.
 * @param {Locale} locale
 * @returns {Mark[]}
 */
export function layerMarks(chart, layer, { rows, incomplete }, isSelected, locale) {
  const { mappings, axis } = chart.layers[layer];
  const { columns } = chart.datasets[layer];
  const ranked = rankedRows(chart, layer, rows, locale);
  return mappings.flatMap(({ fields, series, magnitudes }, mapping) => {
    const channels = Object.entries(fields);
    const used = [...new Set(channels.map(([, [position]]) => position))].sort((a, b) => a - b);
    const described = rows.length > MAX_DESCRIBED_ROWS ? [] : used;
    return ranked.flatMap(({ row, ranks }, index) => {
      // A mean has no value in an empty period, so it gets no point there and its line continues.
      if (row.isAdded && [fields.x, fields.y].some((field) => field && row[field[0]] == null)) return [];
      /** @type {Mark} */
      const mark = {
        key: mapping * rows.length + index,
        row: index,
        about: described
          .map((position) => `${columns[position].title}: ${formatValue(row[position], columns[position], locale)}`)
          .join("; "),
        series,
        $: { layer, mapping, row },
        off: isSelected ? !isSelected(row) : false,
        partial: incomplete.includes(row[axis]),
        ...ranks,
      };
      for (const [name, [position, use]] of channels) {
        mark[name] = CONVERTERS[use](row[position], columns[position], locale, magnitudes);
      }
      return mark;
    });
  });
}

/**
 * Returns the rows in the explicit order of their categories, each with its field `CHANNEL_rank` for each such channel.
 * Labels that are not listed follow, as they appear.
 * @param {ChartModel} chart
 * @param {number} layer
 * @param {Row[]} rows
 * @param {Locale} locale
 */
function rankedRows(chart, layer, rows, locale) {
  const { ordered } = chart.layers[layer];
  const ranked = rows.map((row) => ({ row, ranks: /** @type {Record<string, number>} */ ({}) }));
  for (const [channel, position] of ordered) {
    const positions = new Map(chart.orders?.[channel].map((label, rank) => [label, rank]));
    for (const { row, ranks } of ranked) {
      const label = formatLabel(row[position], chart.datasets[layer].columns[position], locale);
      const rank = positions.get(label) ?? positions.size;
      positions.set(label, rank);
      ranks[`${channel}_rank`] = rank;
    }
  }
  const first = `${ordered[0]?.[0]}_rank`;
  return ordered.length ? ranked.sort((a, b) => a.ranks[first] - b.ranks[first]) : ranked;
}

/**
 * Returns the color of each series that has marks, in the order of the legend, and keeps that as `chart.legend`.
 *
 * A query in the page can return a series that the build did not see. Its color follows from its name, so that it is
 * the same on every page and after a reload, unless another of the series has that color.
 * @param {ChartModel} chart
 * @param {Mark[]} marks
 * @param {Model} model
 */
export function assignColors(chart, marks, model) {
  const present = new Set(marks.map((mark) => mark.series));
  const colors = new Map(chart.colors.filter(([series]) => present.has(series)));
  const palette = chart.palette ?? Array.from({ length: model.colors }, (_, index) => `var(--series-${index + 1})`);
  const nullLabel = formatLabel(null, chart.datasets[0].columns[0], model.locale);
  const setsItsColors = chart.isCustom && !chart.colors.length;
  for (const series of setsItsColors ? [] : present) {
    if (series == null || colors.has(series)) continue;
    // The second half of the theme's colors are darker shades of the first.
    const choices = chart.palette ? palette.length : palette.length / 2;
    const start = Math.floor([...series].reduce((hash, each) => (hash * 31 + each.charCodeAt(0)) % 65521, 0) % choices);
    const taken = new Set(colors.values());
    const free = [...palette.slice(start), ...palette].find((color) => !taken.has(color)) ?? palette[start];
    colors.set(series, series === nullLabel ? NULL_COLOR : free);
  }
  chart.legend = [...colors];
  return chart.legend;
}
