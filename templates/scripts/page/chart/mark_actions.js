// What activating a chart's mark does: it sets an input, follows a link, or asks for the rows behind the mark.

import { create } from "../dom.js";
import { choiceForRows } from "../logic/choices.js";
import { linkUrl } from "../logic/links.js";
import { translate } from "../logic/words.js";
import { inputNamed, page } from "../state.js";
import { choose, requestedChoice, updateSharedLinks } from "../url.js";

/** @import { ChartView, MarkAction, Point } from "../types.js" */

/**
 * Returns the actions at a place in a chart.
 * @param {ChartView} chart
 * @param {Point[]} points The points that a selection would choose.
 * @param {Point} [point] The point whose link and rows can be opened.
 * @returns {MarkAction[]}
 */
export function markActions(chart, points, point) {
  const select = selectAction(chart, points);
  const actions = select ? [select] : [];
  const href = point && markUrl(chart, point);
  if (href) actions.push({ kind: "link", label: translate("Open link"), href, run: () => location.assign(href) });
  if (point && chart.layers[point.layer].drill) {
    actions.push({ kind: "drill", label: translate("Show rows"), run: () => drill(chart, point) });
  }
  return actions;
}

/**
 * Returns the action that sets the chart's input to some points, if they match any of its options.
 * @param {ChartView} chart
 * @param {Point[]} points
 * @returns {MarkAction | undefined}
 */
export function selectAction(chart, points) {
  const layer = chart.layers.findIndex((each) => each.select);
  const selection = chart.layers[layer]?.select;
  if (!selection) return;
  const input = inputNamed(selection.input);
  const rows = points.filter((point) => point.layer === layer).map((point) => point.row);
  // While data loads, `input.chosen` lacks the latest clicks.
  const current = { ...input, chosen: requestedChoice(input) };
  const chosen = choiceForRows(current, rows, selection, chart.datasets[layer].columns);
  if (!chosen) return;
  const deselects = input.kind === "span" ? !chosen.length : chosen.length < current.chosen.length;
  const label = deselects ? translate("Remove this filter") : translate("Filter by this");
  return { kind: "select", label, run: () => choose(input, chosen) };
}

/**
 * Returns the address of a mark's link, with the program's shared inputs.
 * @param {ChartView} chart
 * @param {Point} point
 */
function markUrl(chart, { layer, row }) {
  const { link } = chart.layers[layer];
  // A row that fills an empty period is not data, and the build has not checked its link.
  const href = link && !row.isAdded && linkUrl(link, row, chart.datasets[layer].columns, page.root);
  if (!href) return;
  const holder = create("div");
  const anchor = holder.appendChild(create("a", { href }));
  updateSharedLinks(holder);
  return anchor.href;
}

/**
 * @param {ChartView} chart
 * @param {Point} point
 */
function drill(chart, { layer, row, mapping }) {
  chart.element.dispatchEvent(new CustomEvent("drill", { bubbles: true, detail: { layer, row, mapping } }));
}
