// Grids: handles sorting, searching, paging and folding, and gives their rows to the download.

import { addAction } from "../actions.js";
import { datasetRows } from "../data.js";
import { nextSort } from "../logic/grid_order.js";
import { translate } from "../logic/words.js";
import { requestRender } from "../scheduler.js";
import { allShownRows, currentContent, toggleName } from "./content.js";
import { saveSettings, savedSettings } from "./history.js";
import { currentRequest, presentColumns } from "./rows.js";
import { watchScrolling } from "./scrolling.js";

export { print } from "./print.js";
export { render } from "./render.js";

/** @import { GridSettings, GridView, Row } from "../types.js" */

/** @param {GridView} grid */
export function mount(grid) {
  const { element } = grid;
  applySettings(grid, savedSettings(grid));
  watchScrolling(grid);
  if (grid.outline?.levels) {
    addAction(grid, "icon unfold", translate("Expand or collapse all"), () => {
      change(grid, { areOpen: Boolean(element.querySelector(".fold[aria-expanded=false]")), toggled: [], start: 0 });
    });
  }
  element.oninput = ({ target }) => {
    if (target instanceof HTMLInputElement) change(grid, { search: target.value, start: 0 });
  };
  element.onclick = async ({ target }) => {
    if (!(target instanceof Element)) return;
    const cell = /** @type {HTMLTableCellElement | null} */ (target.closest("th, td"));
    const lineNumber = target.closest("tr")?.sectionRowIndex ?? 0;
    if (target.matches(".pager button")) await turnPage(grid, target.matches(".next") ? 1 : -1);
    else if (cell?.matches("th:has(button)")) await sortBy(grid, cell.cellIndex);
    else if (cell?.matches(":has(.fold)")) await toggleGroup(grid, lineNumber);
    else if (cell && target.closest(".drill")) await dispatchDrill(grid, lineNumber, cell.cellIndex);
  };
}

/** @param {GridView} grid */
export async function tables(grid) {
  return asTables(grid, await datasetRows(grid, 0));
}

/** @param {GridView} grid */
export async function downloadedTables(grid) {
  return asTables(grid, await allShownRows(grid));
}

/**
 * @param {GridView} old
 * @param {GridView | undefined} grid
 */
export function restore(old, grid) {
  if (grid) applySettings(grid, old.settings ?? {});
}

/**
 * @param {GridView} grid
 * @param {Row[]} rows
 */
async function asTables(grid, rows) {
  const positions = (await presentColumns(grid)).filter((position) => !grid.cells[position].hasTrend);
  const columns = positions.map((position) => grid.datasets[0].columns[position]);
  return [{ columns, rows: rows.map((row) => positions.map((position) => row[position])) }];
}

/**
 * @param {GridView} grid
 * @param {GridSettings} settings
 */
function applySettings(grid, settings) {
  const box = grid.element.querySelector("input");
  grid.settings = box ? settings : { ...settings, search: undefined };
  if (box) box.value = settings.search ?? "";
  if (Object.keys(settings).length) grid.renderedKey = null;
}

/**
 * @param {GridView} grid
 * @param {GridSettings} changes
 */
function change(grid, changes) {
  grid.settings = { ...grid.settings, ...changes };
  grid.renderedKey = null;
  saveSettings(grid);
  requestRender();
}

/**
 * @param {GridView} grid
 * @param {1 | -1} direction
 */
async function turnPage(grid, direction) {
  const { rowsKey } = await currentRequest(grid);
  // Another click may have turned the page meanwhile.
  const start = (grid.settings?.rowsKey === rowsKey && grid.settings.start) || 0;
  change(grid, { rowsKey, start: Math.max(0, start + direction * grid.size) });
}

/**
 * @param {GridView} grid
 * @param {number} cellIndex
 */
async function sortBy(grid, cellIndex) {
  const { name } = grid.datasets[0].columns[(await currentRequest(grid)).displayed[cellIndex]];
  change(grid, { sort: nextSort(grid.settings?.sort, name), start: 0 });
}

/**
 * @param {GridView} grid
 * @param {number} lineNumber
 */
async function toggleGroup(grid, lineNumber) {
  const { lines, rowsKey } = await currentContent(grid);
  const { key, index = 0 } = lines[lineNumber] ?? {};
  if (!key) return;
  const toggled = new Set(grid.settings?.toggled);
  if (!toggled.delete(toggleName(grid, key))) toggled.add(toggleName(grid, key));
  grid.focusedKey = key;
  // A repeated heading belongs to an earlier page.
  change(grid, { toggled: [...toggled], rowsKey, start: index - (index % grid.size) });
}

/**
 * Tells the page that a viewer wants the rows behind a cell.
 * @param {GridView} grid
 * @param {number} lineNumber
 * @param {number} cellIndex
 */
async function dispatchDrill(grid, lineNumber, cellIndex) {
  const { lines, displayed } = await currentContent(grid);
  const detail = { row: lines[lineNumber]?.row, position: displayed[cellIndex] };
  if (detail.row) grid.element.dispatchEvent(new CustomEvent("drill", { bubbles: true, detail }));
}
