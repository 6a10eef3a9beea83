// Grids: shows one page of the rows, and handles sorting, searching and paging.

import { datasetRows } from "../data.js";
import { find, findAll } from "../dom.js";
import { formatValue } from "../logic/format.js";
import { alignDecimals } from "../logic/grid_decimals.js";
import { nextSort } from "../logic/grid_order.js";
import { cellRenderer, headingRowHtml, totalsRowHtml } from "../logic/grid_rows.js";
import { translate } from "../logic/words.js";
import { requestRender } from "../scheduler.js";
import { model, page } from "../state.js";
import { saveSettings, savedSettings } from "./history.js";
import { currentRequest, fetchPage, visibleColumns } from "./rows.js";

/** @import { Column, GridSettings, GridView, Row } from "../types.js" */

// More rows than any grid has.
const ALL_ROWS = 2 ** 30;

/** @param {GridView} grid */
export function mount(grid) {
  applySettings(grid, savedSettings(grid));
  grid.element.oninput = ({ target }) => {
    if (target instanceof HTMLInputElement) change(grid, { search: target.value, start: 0 });
  };
  grid.element.onclick = async ({ target }) => {
    if (!(target instanceof Element)) return;
    const cell = /** @type {HTMLTableCellElement | null} */ (target.closest("th, td"));
    if (target.matches(".pager button")) {
      const { request: { start }, rowsKey } = await currentRequest(grid);
      change(grid, { rowsKey, start: Math.max(0, start + (target.matches(".next") ? grid.size : -grid.size)) });
    } else if (cell?.matches("th")) {
      const { name } = grid.datasets[0].columns[(await visibleColumns(grid))[cell.cellIndex]];
      change(grid, { sort: nextSort(grid.settings?.sort, name), start: 0 });
    } else if (cell && target.closest(".drill")) {
      await dispatchDrill(grid, cell);
    }
  };
}

/** @param {GridView} grid */
export async function render(grid) {
  const { element, size, settings } = grid;
  const [[totals], { request, rowsKey, sample }] = await Promise.all([
    grid.totalled.length ? datasetRows(grid, 1) : [],
    currentRequest(grid),
  ]);
  const { columns, visible, sort, search, match } = request;
  const { rows, total, matches, start, extents } = await fetchPage(grid, request);
  // A click may have moved on while the rows were computed.
  if (grid.settings === settings && settings?.start) grid.settings = { ...settings, rowsKey, start };

  // Rows from beyond the sample may need more decimals than it does.
  const isBeyondSample = sample && total > sample.length && (sort || matches < total || start + size > sample.length);
  const aligned = withColumns(grid, isBeyondSample ? alignDecimals(columns, [sample, rows]) : columns);
  if (grid.optional) renderHeadings(grid, visible);
  const renderers = visible.map((each) => cellRenderer(aligned, each, extents[each], model.locale, page.root));
  find(element, "tbody").innerHTML = rows
    .map((row) => `<tr>${renderers.map((renderCell) => renderCell(row)).join("")}</tr>`)
    .join("");
  // The totals cover all rows, so they are hidden during a search.
  const showsTotals = totals && total && !search.words.length && !match.length;
  find(element, "tfoot").innerHTML = showsTotals ? totalsRowHtml(aligned, visible, totals, model.locale) : "";
  findAll(element, "th").forEach((heading, index) => {
    const direction = visible[index] === sort?.column && sort.direction;
    heading.ariaSort = direction ? (direction > 0 ? "ascending" : "descending") : null;
  });
  const emptyNote = find(element, ".empty");
  emptyNote.hidden = matches > 0;
  emptyNote.textContent = total ? translate("No row matches") : translate("No data");
  renderPager(grid, start, matches);
}

/** @param {GridView} grid */
export async function tables(grid) {
  return visibleTable(grid, await datasetRows(grid, 0));
}

/**
 * Returns the rows of every page, as they are searched and sorted.
 * @param {GridView} grid
 */
export async function downloadedTables(grid) {
  const { request } = await currentRequest(grid);
  return visibleTable(grid, (await fetchPage(grid, { ...request, start: 0, size: ALL_ROWS })).rows);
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
async function visibleTable(grid, rows) {
  const visible = await visibleColumns(grid);
  const columns = visible.map((position) => grid.datasets[0].columns[position]);
  return [{ columns, rows: rows.map((row) => visible.map((position) => row[position])) }];
}

/**
 * @param {GridView} grid
 * @param {GridSettings} settings
 */
function applySettings(grid, settings) {
  const box = grid.element.querySelector("input");
  grid.settings = box ? settings : { ...settings, search: undefined };
  if (box) box.value = settings.search ?? "";
  if (Object.values(grid.settings).some(Boolean)) grid.renderedKey = null;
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
 * Tells the page that a viewer wants the rows behind a cell.
 * @param {GridView} grid
 * @param {HTMLTableCellElement} cell
 */
async function dispatchDrill(grid, cell) {
  const { sectionRowIndex } = /** @type {HTMLTableRowElement} */ (cell.parentElement);
  const { request } = await currentRequest(grid);
  const row = (await fetchPage(grid, request)).rows[sectionRowIndex];
  const detail = { row, position: request.visible[cell.cellIndex] };
  if (row) grid.element.dispatchEvent(new CustomEvent("drill", { bubbles: true, detail }));
}

/**
 * Returns a copy of a grid with other decimals in its columns. A float under a column of floats gets the same.
 * @param {GridView} grid
 * @param {Column[]} columns
 * @returns {GridView}
 */
function withColumns(grid, columns) {
  const { datasets: [rows, totals], totalled } = grid;
  const totalColumns = totalled.map((position, index) => {
    const pair = [columns[position], totals.columns[index]];
    return pair.every(({ number }) => number?.style === "readable") ? pair[0] : pair[1];
  });
  return { ...grid, datasets: [{ ...rows, columns }, { ...totals, columns: totalColumns }] };
}

/**
 * Replaces the headings if the columns have changed. Otherwise a heading keeps the focus.
 * @param {GridView} grid
 * @param {number[]} visible
 */
function renderHeadings(grid, visible) {
  if (grid.headingsKey === String(visible)) return;
  grid.headingsKey = String(visible);
  find(grid.element, "thead").innerHTML = headingRowHtml(grid, visible);
}

/**
 * @param {GridView} grid
 * @param {number} start
 * @param {number} total
 */
function renderPager({ element, size, count }, start, total) {
  const [pager, status, previous, next] = findAll(element, ".pager, .pager > *");
  const end = Math.min(start + size, total);
  const [first, last, all] = [start + 1, end, total].map((number) => formatValue(number, count, model.locale));
  pager.hidden = total <= size;
  status.textContent = pager.hidden ? "" : translate("{first}–{last} of {count}", { first, last, count: all });
  previous.ariaDisabled = String(start === 0);
  next.ariaDisabled = String(end === total);
}
