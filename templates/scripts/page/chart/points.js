// Finds where Vega has drawn a chart's rows, and which of them are at the pointer.

import { aimedPoint, hoveredPoints } from "../logic/hover.js";

/** @import { ChartView, MarkSource, Point, SceneItem, SceneMark } from "../types.js" */

/**
 * Returns a point for each drawn mark that stands for a row, from Vega's scene graph.
 * @param {ChartView} chart
 * @returns {Point[]}
 */
export function chartPoints(chart) {
  const { vegaView } = chart;
  if (chart.points) return chart.points;
  if (!vegaView || chart.plot.matches(".no-rows")) return [];
  /** @type {Map<MarkSource, Point>} */
  const points = new Map();
  /**
   * @param {SceneMark} sceneMark
   * @param {number} left
   * @param {number} top
   */
  const visit = ({ marktype, items }, left, top) => {
    for (const item of items) {
      if (marktype === "group") {
        for (const child of item.items) visit(child, left + (item.x || 0), top + (item.y || 0));
      } else if (item.datum?.$ && marktype !== "text" && item.defined !== false) {
        const { x1, x2, y1, y2 } = item.bounds;
        const [x, y] = /line|area/.test(marktype) ? [item.x, item.y] : [(x1 + x2) / 2, (y1 + y2) / 2];
        const halfWidth = marktype === "rect" ? item.width / 2 : 0;
        points.set(item.datum.$, { ...item.datum.$, mark: item.datum, x: left + x, y: top + y, halfWidth });
      }
    }
  };
  const [left, top] = vegaView.origin();
  visit(vegaView.scenegraph().root, left + vegaView.padding().left, top + vegaView.padding().top);
  chart.points = [...points.values()].sort((a, b) => a.layer - b.layer || a.mark.row - b.mark.row);
  return chart.points;
}

/**
 * Returns the points that the tooltip describes, and the one whose link or rows a click would open.
 * @param {ChartView} chart
 * @param {MouseEvent} event
 */
export function pointsAt(chart, event) {
  const { left, top } = chart.plot.getBoundingClientRect();
  // Vega attaches each scene item to its SVG element.
  const item = /** @type {{ __data__?: SceneItem }} */ (event.target).__data__;
  const pointer = { x: event.clientX - left, y: event.clientY - top, target: item?.datum?.$ };
  const hovered = hoveredPoints(chartPoints(chart), chart.layers, pointer);
  return { hovered, aimed: aimedPoint(hovered, chart.layers, pointer) };
}
