// Interaction with a chart: tooltips, and setting an input by click, by brush or by keyboard.

import { addAction } from "../actions.js";
import { create, find, findAll } from "../dom.js";
import { extent } from "../logic/arrays.js";
import { choiceForRows } from "../logic/choices.js";
import { hoveredPoints, tooltipHtml } from "../logic/hover.js";
import { translate } from "../logic/words.js";
import { inputNamed, inputs, model } from "../state.js";
import { choose } from "../url.js";

/** @import { ChartView, MarkSource, Point, SceneItem, SceneMark } from "../types.js" */

// A shorter drag is a click.
const MIN_BRUSH_PIXELS = 5;
const BRUSH_MARGIN_PIXELS = 3;
/** @type {Record<string, number | undefined>} */
const KEY_STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, End: Infinity, Home: -Infinity };

const tooltip = create("div", { className: "tooltip", hidden: true, role: "status" });

export function hideTooltipOnScroll() {
  addEventListener("scroll", () => (tooltip.hidden = true), { passive: true });
}

/**
 * Returns the input that a chart sets, if any.
 * @param {ChartView} chart
 */
export function selectionInput(chart) {
  const selection = chart.layers.find((layer) => layer.select)?.select;
  return selection ? inputs.get(selection.input) : undefined;
}

/**
 * Shows the choice of a chart's input as a brush, and the button that clears it.
 * @param {ChartView} chart
 */
export function renderSelection(chart) {
  const input = selectionInput(chart);
  if (!input) return;
  find(chart.element, ".clear").hidden = input.kind === "one" || !input.chosen.length;
  const isBrushable = input.kind === "span" && chart.layers.some((layer) => layer.select?.along === "x");
  chart.plot.classList.toggle("brushable", isBrushable);
  const points = isBrushable && input.chosen.length ? chartPoints(chart) : [];
  renderBrush(chart, points
    .filter((point) => chart.layers[point.layer].select && !point.mark.off)
    .flatMap(({ x, halfWidth }) => [x - halfWidth - BRUSH_MARGIN_PIXELS, x + halfWidth + BRUSH_MARGIN_PIXELS]));
}

/** @param {ChartView} chart */
export function listenToPointer(chart) {
  const { plot } = chart;
  const input = selectionInput(chart);
  if (input) {
    const clear = addAction(chart, "clear", translate("Clear selection"), () => choose(input, []));
    clear.textContent = translate("Clear");
    clear.hidden = true;
  }
  /**
   * The x at which the primary button went down, until it is released.
   * @type {number | undefined}
   */
  let dragStart;
  /** @param {PointerEvent} event */
  const plotX = (event) => event.clientX - plot.getBoundingClientRect().left;
  /**
   * Returns the two ends of the drag, or null if it is not a brush.
   * @param {PointerEvent} event
   */
  const brushEnds = (event) => {
    if (dragStart === undefined || !plot.matches(".brushable")) return null;
    return Math.abs(plotX(event) - dragStart) >= MIN_BRUSH_PIXELS ? extent([dragStart, plotX(event)]) : null;
  };

  plot.onpointerdown = (event) => {
    dragStart = event.button === 0 ? plotX(event) : undefined;
    renderTooltip(chart, pointsAt(chart, event), event);
  };
  plot.onpointermove = (event) => {
    const ends = brushEnds(event);
    renderTooltip(chart, ends ? [] : pointsAt(chart, event), event);
    if (!ends) return;
    plot.setPointerCapture(event.pointerId);
    renderBrush(chart, ends);
  };
  plot.onpointerup = (event) => {
    if (dragStart !== undefined && chart.vegaView) {
      const ends = brushEnds(event);
      const points = ends ? chartPoints(chart).filter(({ x }) => x >= ends[0] && x <= ends[1]) : pointsAt(chart, event);
      // The dragged brush is replaced now, since no render follows if the choice stays the same.
      renderSelection(chart);
      selectPoints(chart, points);
    }
    dragStart = undefined;
  };
  plot.onpointerleave = plot.onpointercancel = (event) => {
    dragStart = undefined;
    // A finger leaves as soon as it is lifted, and its tooltip has to stay.
    if (event.pointerType !== "touch" || event.type === "pointercancel") renderTooltip(chart, []);
  };
  plot.onblur = () => renderTooltip(chart, []);
  listenToKeys(chart);
}

/**
 * The arrow keys move through the points, with Shift they extend a range, and Enter or Space selects it.
 * @param {ChartView} chart
 */
function listenToKeys(chart) {
  let cursor = -1;
  let anchor = 0;
  chart.plot.onkeydown = (event) => {
    const points = chartPoints(chart);
    const step = KEY_STEPS[event.key];
    if (step) {
      event.preventDefault();
      cursor = Math.max(0, Math.min(points.length - 1, cursor + step));
      if (!event.shiftKey || !chart.plot.matches(".brushable")) anchor = cursor;
      renderTooltip(chart, points.slice(cursor, cursor + 1));
    } else if (event.key === "Enter" || event.key === " ") {
      event.preventDefault();
      selectPoints(chart, points.slice(Math.min(anchor, cursor), Math.max(anchor, cursor) + 1));
    } else if (event.key === "Escape") {
      renderTooltip(chart, []);
    }
  };
}

/**
 * Returns a point for each drawn mark that stands for a row, from Vega's scene graph.
 * @param {ChartView} chart
 * @returns {Point[]}
 */
function chartPoints(chart) {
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
 * @param {ChartView} chart
 * @param {PointerEvent} event
 */
function pointsAt(chart, event) {
  const { left, top } = chart.plot.getBoundingClientRect();
  // Vega attaches each scene item to its SVG element.
  const item = /** @type {{ __data__?: SceneItem }} */ (event.target).__data__;
  const pointer = { x: event.clientX - left, y: event.clientY - top, target: item?.datum?.$ };
  return hoveredPoints(chartPoints(chart), chart.layers, pointer);
}

/**
 * @param {ChartView} chart
 * @param {Point[]} points
 */
function selectPoints(chart, points) {
  const layer = chart.layers.findIndex((each) => each.select);
  const selection = chart.layers[layer]?.select;
  if (!selection) return;
  const input = inputNamed(selection.input);
  const rows = points.filter((point) => point.layer === layer).map((point) => point.row);
  const chosen = choiceForRows(input, rows, selection, chart.datasets[layer].columns);
  if (chosen) choose(input, chosen);
}

/**
 * Shows the tooltip for some points, or hides it if there are none.
 * @param {ChartView} chart
 * @param {Point[]} points
 * @param {PointerEvent} [event] Without it, the tooltip is placed at the first point.
 */
function renderTooltip(chart, points, event) {
  const { plot } = chart;
  for (const spot of findAll(plot, ".spot")) spot.remove();
  tooltip.hidden = !points.length;
  plot.style.cursor = points.length && chart.layers[points[0].layer].select ? "pointer" : "";
  if (!points.length) return;

  // A mark that is directly under the pointer needs no spot to identify it.
  if (!event || chart.layers[points[0].layer].hover !== "mark") {
    const spots = points.map(({ x, y }) => `<i class="spot" style="left:${x}px;top:${y}px"></i>`);
    plot.insertAdjacentHTML("beforeend", spots.join(""));
  }
  document.body.append(tooltip);
  tooltip.innerHTML = tooltipHtml(chart, points, model.locale);
  const { left, top } = plot.getBoundingClientRect();
  const [x, y] = event ? [event.clientX, event.clientY] : [left + points[0].x, top + points[0].y];
  tooltip.style.left = tooltipOffset(x, tooltip.offsetWidth, document.documentElement.clientWidth);
  tooltip.style.top = tooltipOffset(y, tooltip.offsetHeight, innerHeight);
}

/**
 * Places the tooltip after a position on one axis, or before it if it would leave the viewport.
 * @param {number} position
 * @param {number} size
 * @param {number} viewportSize
 */
function tooltipOffset(position, size, viewportSize) {
  return `${Math.max(4, position + 16 + size < viewportSize ? position + 14 : position - 14 - size)}px`;
}

/**
 * Shows a brush that covers some x positions, or removes it if there are none.
 * @param {ChartView} chart
 * @param {number[]} xs
 */
function renderBrush({ plot, vegaView }, xs) {
  plot.querySelector(".brush")?.remove();
  if (!xs.length || !vegaView) return;
  const [left, right] = extent(xs);
  const top = vegaView.origin()[1] + vegaView.padding().top;
  const style = `left:${left}px;width:${right - left}px;top:${top}px;height:${vegaView.height()}px`;
  plot.insertAdjacentHTML("beforeend", `<i class="brush" style="${style}"></i>`);
}
