// The one tooltip that all charts share. With a mark's actions in it, it stays open as a menu.

import { create, findAll } from "../dom.js";
import { tooltipHtml } from "../logic/hover.js";
import { translate } from "../logic/words.js";
import { model } from "../state.js";

/** @import { ChartView, MarkAction, Point } from "../types.js" */

/** @type {Record<string, number | undefined>} */
const MENU_STEPS = { ArrowDown: 1, ArrowUp: -1, Tab: 1 };

const tooltip = create("div", { className: "tooltip", hidden: true, role: "status" });

/** @type {ChartView | undefined} */
export let tooltipChart;
/**
 * The point whose menu is open.
 * @type {Point | undefined}
 */
export let menuPoint;

export function hideTooltip() {
  for (const spot of findAll(document, ".plot > .spot")) spot.remove();
  tooltip.hidden = true;
  menuPoint = undefined;
}

/**
 * Closes the menu, unless an event is in it or in a chart, which handles its own.
 * @param {Element} target
 */
export function closeMenuFrom(target) {
  if (menuPoint && !target.closest(".tooltip, .plot")) hideTooltip();
}

/**
 * Shows the tooltip for some points, or hides it if there are none.
 * @param {ChartView} chart
 * @param {Point[]} points
 * @param {MouseEvent} [event] Without it, the tooltip is placed at the first point.
 * @param {HTMLElement} [footer]
 */
export function showTooltip(chart, points, event, footer) {
  const { plot } = chart;
  hideTooltip();
  if (!points.length) return;
  tooltipChart = chart;

  // A mark that is directly under the pointer needs no spot to identify it.
  if (!event || chart.layers[points[0].layer].hover !== "mark") {
    const spots = points.map(({ x, y }) => `<i class="spot" style="left:${x}px;top:${y}px"></i>`);
    plot.insertAdjacentHTML("beforeend", spots.join(""));
  }
  document.body.append(Object.assign(tooltip, { hidden: false, role: "status", ariaLabel: null }));
  tooltip.innerHTML = tooltipHtml(chart, points, model.locale);
  if (footer) tooltip.append(footer);
  const { left, top } = plot.getBoundingClientRect();
  const [x, y] = event ? [event.clientX, event.clientY] : [left + points[0].x, top + points[0].y];
  tooltip.style.left = tooltipOffset(x, tooltip.offsetWidth, document.documentElement.clientWidth);
  tooltip.style.top = tooltipOffset(y, tooltip.offsetHeight, innerHeight);
}

/**
 * Shows a point's tooltip with a button for each action. Without an event, as from the keyboard, it takes the focus.
 * @param {ChartView} chart
 * @param {Point} point
 * @param {MarkAction[]} actions
 * @param {MouseEvent} [event]
 */
export function showMenu(chart, point, actions, event) {
  const close = () => {
    chart.plot.focus({ preventScroll: true });
    hideTooltip();
  };
  const items = actions.map(({ label: textContent, href, run }) => {
    if (href) return create("a", { textContent, href, onclick: () => void setTimeout(close) });
    const onclick = () => {
      close();
      run();
    };
    return create("button", { type: "button", textContent, onclick });
  });
  const footer = create("footer");
  footer.append(...items);
  footer.onkeydown = (key) => {
    const step = key.shiftKey && key.key === "Tab" ? -1 : MENU_STEPS[key.key];
    if (step) items.at((items.findIndex((item) => item === key.target) + step) % items.length)?.focus();
    else if (key.key === "Escape") close();
    else return;
    key.preventDefault();
  };
  showTooltip(chart, [point], event, footer);
  Object.assign(tooltip, { role: "dialog", ariaLabel: point.mark.about || translate("Values") });
  menuPoint = point;
  if (!event) items[0].focus();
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
