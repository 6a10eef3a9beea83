// Finds the marks of a chart that the pointer refers to, and renders their tooltip.

import { minBy } from "./arrays.js";
import { formatValue } from "./format.js";
import { escapeHtml } from "./html.js";

/** @import { ChartModel, Layer, Locale, MarkSource, Point } from "../types.js" */

const MAX_HOVER_PIXELS = 30;
const MAX_TOOLTIP_SERIES = 14;

/**
 * Returns every series at the nearest x, the nearest mark, or the mark under the pointer, as the layers ask.
 * The nearest point comes first.
 * @param {Point[]} points
 * @param {Layer[]} layers
 * @param {{ x: number, y: number, target?: MarkSource }} pointer Its position in the plot, and the mark under it.
 */
export function hoveredPoints(points, layers, { x, y, target }) {
  /** @param {Point} point */
  const distance = (point) => Math.hypot(point.x - x, point.y - y);
  const candidates = points.filter((point) => !layers[point.layer].isAnnotation);
  if (candidates.length && layers.some((layer) => layer.hover === "x")) {
    const { facet } = minBy(candidates, distance).mark;
    const inFacet = candidates.filter((point) => point.mark.facet === facet);
    const { mark } = minBy(inFacet, (point) => Math.abs(point.x - x));
    return inFacet.filter((point) => point.mark.x === mark.x).sort((a, b) => distance(a) - distance(b));
  }
  const nearest = minBy(candidates.filter((point) => layers[point.layer].hover === "nearest"), distance);
  // A route of a map stays within reach between the dots at its ends.
  const reach = target && layers[target.layer].hover === "mark" ? MAX_HOVER_PIXELS / 3 : MAX_HOVER_PIXELS;
  if (nearest && distance(nearest) < reach) return [nearest];
  return points.filter((point) => point.mark.$ === target);
}

/**
 * Returns the hovered point that the pointer is on or near. The tooltip of a line shows from much further away.
 * @param {Point[]} hovered
 * @param {Layer[]} layers
 * @param {{ x: number, y: number, target?: MarkSource }} pointer
 */
export function aimedPoint(hovered, layers, { x, y, target }) {
  /** @param {Point} point */
  const isShape = (point) => layers[point.layer].hover === "mark";
  return hovered.find((point) => isShape(point) && point.mark.$ === target)
    ?? hovered.find((point) => !isShape(point) && Math.hypot(point.x - x, point.y - y) < MAX_HOVER_PIXELS);
}

/**
 * Renders every column of a single point, or the y value of each of several points that share an x.
 * @param {ChartModel} chart
 * @param {Point[]} points
 * @param {Locale} locale
 */
export function tooltipHtml(chart, points, locale) {
  if (points.length === 1) {
    const [{ layer, row }] = points;
    const columns = chart.datasets[layer].columns.slice(0, chart.layers[layer].columnCount);
    const texts = columns.map((column, position) => formatValue(row[position], column, locale));
    return columns.map((column, position) => lineHtml(column.title, texts[position])).join("");
  }
  /**
   * @param {Point} point
   * @param {string} channel
   */
  const describe = ({ layer, mapping, row }, channel) => {
    const [position] = chart.layers[layer].mappings[mapping].fields[channel];
    const column = chart.datasets[layer].columns[position];
    return { title: column.title, text: formatValue(row[position], column, locale) };
  };
  /** @type {Map<string | null, string>} */
  const colors = new Map(chart.legend);
  const lines = points.slice(0, MAX_TOOLTIP_SERIES).sort((a, b) => a.y - b.y).map((point) => {
    const { title, text } = describe(point, "y");
    // The point of a compared span is named by its real dates.
    const name = [point.mark.series, point.mark.dates].filter(Boolean).join(", ") || title;
    return lineHtml(name, text, colors.get(point.mark.series));
  });
  return `<p>${escapeHtml(describe(points[0], "x").text)}</p>${lines.join("")}`;
}

/**
 * @param {string} name
 * @param {string} text
 * @param {string} [color]
 */
function lineHtml(name, text, color) {
  const swatch = color ? `<i style="background:${color}"></i>` : "";
  return `<div><span>${swatch}${escapeHtml(name)}</span><b>${escapeHtml(text)}</b></div>`;
}
