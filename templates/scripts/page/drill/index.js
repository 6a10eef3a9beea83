// Opens the rows behind a chart's mark or a grid's cell in a dialog. The grid in it has the rows behind them all.

import { delegate, find, findAll } from "../dom.js";
import { formatLabel } from "../logic/format.js";
import { requestRender } from "../scheduler.js";
import { model } from "../state.js";
import { views } from "../views.js";

/** @import { Match, View } from "../types.js" */
/** @import { DrillTarget, DrillView } from "./types.js" */

// A row that is not grouped is identified by all of its values, which would be too many for a heading.
const MAX_LABELS = 4;

export function start() {
  addEventListener("drill", (event) => {
    const source = views.find(({ element }) => element === event.target);
    if (source) open(source, /** @type {CustomEvent<DrillTarget>} */ (event).detail);
  });
  // The dialog has no padding, so a press on the element itself is one on its backdrop.
  delegate("pointerdown", (target) => {
    if (target instanceof HTMLDialogElement && target.matches(".drill-rows")) target.close();
  });
  // Other inputs may not have the mark.
  addEventListener("popstate", () => {
    for (const dialog of findAll(document, ".drill-rows")) /** @type {HTMLDialogElement} */ (dialog).close();
  });
}

/**
 * @param {View} source
 * @param {DrillTarget} target
 */
function open(source, target) {
  const { row, layer = 0 } = target;
  const grid = /** @type {DrillView[]} */ (views.slice(views.indexOf(source) + 1))
    .find((view) => view.drill?.layer === layer);
  const dialog = grid?.element.closest("dialog");
  if (!grid?.drill || !dialog) return;
  const { keys, cells } = grid.drill;
  const { columns } = source.datasets[layer];
  const keyPositions = columns.flatMap(({ name }, position) => (Object.hasOwn(keys, name) ? [position] : []));
  const amounts = positionsOf(source, target).map((each) => columns[each])
    .filter(({ name }) => Object.hasOwn(cells, name));
  const conditions = commonTo(amounts.map(({ name }) => cells[name]));

  /** @type {Match} */
  const inGroup = keyPositions.map((position) => [keys[columns[position].name], row[position]]);
  grid.match = [...inGroup, ...conditions];
  grid.settings = {};
  grid.renderedKey = null;
  const labels = keyPositions.map((position) => formatLabel(row[position], columns[position], model.locale));
  if (conditions.length) labels.push(amounts[0].title);
  const title = source.element.querySelector("h2")?.textContent ?? "";
  find(dialog, "h2").textContent = labels.slice(0, MAX_LABELS).join(" · ") || title;
  find(dialog, "figcaption p").textContent = labels.length ? title : "";
  // The rows of the previous mark must not show under this heading while the new ones load.
  find(dialog, "tbody").replaceChildren();
  for (const part of findAll(dialog, ".pager, .empty")) part.hidden = true;
  dialog.showModal();
  requestRender();
}

/**
 * Returns the positions of the columns that a cell or a mark shows, without those that are only in its tooltip.
 * @param {View} source
 * @param {DrillTarget} target
 */
function positionsOf(source, { layer = 0, mapping = 0, position = 0 }) {
  if (source.script !== "chart") return [position];
  return Object.entries(source.layers[layer].mappings[mapping].fields)
    .flatMap(([channel, [each]]) => (channel.startsWith("tooltip") ? [] : [each]));
}

/**
 * Returns the conditions that are in every one of some lists.
 * @param {Match[]} lists
 */
function commonTo([first = [], ...others]) {
  const asText = (/** @type {Match[0]} */ condition) => JSON.stringify(condition);
  return first.filter((condition) => others.every((list) => list.map(asText).includes(asText(condition))));
}
