// Converts a chart's rows to the marks that Vega draws, as dmgen/views/charts/marks.py does at build time.

import { formatLabel, formatValue, axisValue } from "./format.js";

/** @import { ChartModel, Column, FieldUse, Locale, Mark, Model, Row, Value } from "../types.js" */
/** @import { LayerRows } from "./omissions.js" */

// The build uses the same two constants. With more rows, marks get no text for screen readers.
const MAX_DESCRIBED_ROWS = 1000;
const NULL_COLOR = "#9aa1ad";

/** @type {Record<FieldUse, (value: Value, column: Column, locale: Locale) => Value>} */
const CONVERTERS = {
  label: formatLabel,
  text: formatValue,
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
  return mappings.flatMap(({ fields, series }, mapping) => {
    const channels = Object.entries(fields);
    const used = [...new Set(channels.map(([, [position]]) => position))].sort((a, b) => a - b);
    const described = rows.length > MAX_DESCRIBED_ROWS ? [] : used;
    return rows.flatMap((row, index) => {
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
      };
      for (const [name, [position, use]] of channels) {
        mark[name] = CONVERTERS[use](row[position], columns[position], locale);
      }
      return mark;
    });
  });
}

/**
 * Returns the color of each series that has marks, in the order of the legend.
 *
 * A query in the page can return a series that the build did not see. It is added to `chart.colors`, with the color
 * that it has in another chart or else the next one of the palette.
 * @param {ChartModel} chart
 * @param {Mark[]} marks
 * @param {Model} model
 */
export function assignColors(chart, marks, model) {
  const present = new Set(marks.map((mark) => mark.series));
  const known = new Map(chart.colors);
  const setsItsColors = chart.isCustom && !chart.colors.length;
  for (const series of setsItsColors ? [] : present) {
    if (series == null || known.has(series)) continue;
    const pageColors = model.views.flatMap((view) => (view.script === "chart" ? view.colors : []));
    const isNull = series === formatLabel(null, chart.datasets[0].columns[0], model.locale);
    const next = isNull ? NULL_COLOR : `var(--series-${(chart.colors.length % model.colors) + 1})`;
    chart.colors.push(pageColors.find(([other]) => other === series) ?? [series, next]);
  }
  return chart.colors.filter(([series]) => present.has(series));
}
