// Handles the pointer and the keys in a chart, which show tooltips, activate marks and drag a brush.

import { addAction } from "../actions.js";
import { create, delegate, find } from "../dom.js";
import { extent } from "../logic/arrays.js";
import { translate } from "../logic/words.js";
import { inputs } from "../state.js";
import { choose } from "../url.js";
import { markActions, selectAction } from "./mark_actions.js";
import { chartPoints, pointsAt } from "./points.js";
import { closeMenuFrom, hideTooltip, menuPoint, showMenu, showTooltip, tooltipChart } from "./tooltip.js";

/** @import { ChartView, MarkAction, Point } from "../types.js" */

// A shorter drag is a click.
const MIN_BRUSH_PIXELS = 5;
const BRUSH_MARGIN_PIXELS = 3;
/** @type {Record<string, number | undefined>} */
const KEY_STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, End: Infinity, Home: -Infinity };

/** Hides the tooltip when the page moves on: at a scroll, a press elsewhere, Back or a followed link. */
export function hideTooltipOnScroll() {
  for (const type of ["scroll", "popstate", "pagehide"]) addEventListener(type, hideTooltip, { passive: true });
  delegate("pointerdown", closeMenuFrom);
  delegate("focusin", closeMenuFrom);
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
  /**
   * What the last press was on. The click that ends it has no pointer type in some browsers, and a finger's is moved.
   * @type {{ hovered: Point[], aimed?: Point, isFirstTap: boolean } | undefined}
   */
  let press;

  plot.onpointerdown = (event) => {
    const { hovered, aimed } = pointsAt(chart, event);
    dragStart = event.button === 0 ? plotX(event) : undefined;
    press = { hovered, aimed, isFirstTap: event.pointerType === "touch" && aimed?.mark.$ !== menuPoint?.mark.$ };
    showTooltip(chart, hovered, event);
  };
  plot.onpointermove = (event) => {
    const ends = brushEnds(event);
    const { hovered, aimed } = pointsAt(chart, event);
    if (!menuPoint) showTooltip(chart, ends ? [] : hovered, event);
    plot.style.cursor = markActions(chart, hovered, aimed).length ? "pointer" : "";
    if (!ends) return;
    plot.setPointerCapture(event.pointerId);
    renderBrush(chart, ends);
  };
  plot.onpointerup = (event) => {
    const ends = brushEnds(event);
    // The dragged brush is replaced now, since no render follows if the choice stays the same.
    if (dragStart !== undefined && chart.vegaView) renderSelection(chart);
    dragStart = undefined;
    if (!ends) return;
    press = undefined;
    selectAction(chart, chartPoints(chart).filter(({ x }) => x >= ends[0] && x <= ends[1]))?.run();
  };
  // Acting at pointerup would let the click of the same tap land on whatever the action opens.
  plot.onclick = plot.onauxclick = (event) => {
    if (press && event.button <= 1) {
      activate(chart, markActions(chart, press.hovered, press.aimed), press.aimed, event, press.isFirstTap);
    }
    press = undefined;
  };
  // The middle button would otherwise start to scroll.
  plot.onmousedown = (event) => {
    if (event.button === 1 && press?.aimed && chart.layers[press.aimed.layer].link) event.preventDefault();
  };
  plot.onpointerleave = plot.onpointercancel = (event) => {
    dragStart = undefined;
    // A finger leaves as soon as it is lifted, and its tooltip has to stay.
    if (!menuPoint && (event.pointerType !== "touch" || event.type === "pointercancel")) hideTooltip();
  };
  // A tap on another chart has shown its tooltip by the time this one loses the focus.
  plot.onblur = () => {
    if (!menuPoint && tooltipChart === chart) hideTooltip();
  };
  listenToKeys(chart);
}

/**
 * The arrow keys move through the points, with Shift they extend a range, and Enter or Space activates it.
 * @param {ChartView} chart
 */
function listenToKeys(chart) {
  let cursor = -1;
  let anchor = 0;
  const actionsAtCursor = () => {
    const range = chartPoints(chart).slice(Math.min(anchor, cursor), Math.max(anchor, cursor) + 1);
    return markActions(chart, range, range.length === 1 ? range[0] : undefined);
  };
  chart.plot.onkeydown = (event) => {
    const points = chartPoints(chart);
    const step = KEY_STEPS[event.key];
    if (step) {
      event.preventDefault();
      cursor = Math.max(0, Math.min(points.length - 1, cursor + step));
      if (!event.shiftKey || !chart.plot.matches(".brushable")) anchor = cursor;
      showTooltip(chart, points.slice(cursor, cursor + 1), undefined, keyboardHint(actionsAtCursor()));
    } else if (event.key === "Enter" || event.key === " ") {
      event.preventDefault();
      if (cursor >= 0) activate(chart, actionsAtCursor(), points[cursor], event, false);
    } else if (event.key === "Escape") {
      hideTooltip();
    }
  };
}

/**
 * Returns the line of the tooltip that says what Enter opens. A keyboard has no pointer cursor to show it.
 * @param {MarkAction[]} actions
 */
function keyboardHint(actions) {
  if (actions.every(({ kind }) => kind === "select")) return;
  let textContent = translate("Press Enter to show the rows.");
  if (actions.length > 1) textContent = translate("Press Enter for actions.");
  else if (actions[0].href) textContent = translate("Press Enter to open the link.");
  return create("footer", { textContent });
}

/**
 * Runs a mark's only action, or offers them in a menu. So does the first tap, which must not take the tooltip away.
 * @param {ChartView} chart
 * @param {MarkAction[]} actions
 * @param {Point | undefined} point
 * @param {MouseEvent | KeyboardEvent} event
 * @param {boolean} isFirstTap
 */
function activate(chart, actions, point, event, isFirstTap) {
  const click = event instanceof MouseEvent ? event : undefined;
  const href = actions.find((action) => action.href)?.href;
  const opens = actions.some(({ kind }) => kind !== "select");
  if (href && (click?.button || event.ctrlKey || event.metaKey)) {
    open(href, "_blank", "noopener");
  } else if (click?.button) {
    return;
  } else if (point && opens && (actions.length > 1 || isFirstTap)) {
    showMenu(chart, point, actions, click);
  } else {
    if (opens) hideTooltip();
    actions[0]?.run();
  }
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
