// Keeps a grid's sort, search and page in the browser's history entry, so that they outlast Back and a reload.

import { shownId } from "../variants.js";

/** @import { GridSettings, GridView } from "../types.js" */

/** @param {GridView} grid */
export function saveSettings(grid) {
  const key = historyKey(grid);
  if (JSON.stringify(history.state?.[key] ?? {}) === JSON.stringify(grid.settings)) return;
  try {
    history.replaceState({ ...history.state, [key]: grid.settings }, "");
  } catch {
    // Browsers refuse more than about 100 changes in quick succession. The next one saves these settings too.
  }
}

/**
 * @param {GridView} grid
 * @returns {GridSettings}
 */
export function savedSettings(grid) {
  return { ...history.state?.[historyKey(grid)] };
}

/**
 * The grids that a `for` repeats, or that a grain chooses among, share an id, so they are numbered.
 * @param {GridView} grid
 */
function historyKey({ element }) {
  const id = shownId(element);
  const namesakes = [...document.querySelectorAll("figure")].filter((figure) => shownId(figure) === id);
  return `grid ${id} ${namesakes.indexOf(element)}`;
}
