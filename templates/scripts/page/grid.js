// Grids: shows one page of the rows, and handles sorting, searching and paging.

import { datasetRows, visibleColumns } from "./data.js";
import { find, findAll } from "./dom.js";
import { formatValue } from "./logic/format.js";
import {
  cellRenderer, filterOrder, headingRowHtml, nextSort, searchTexts, sortOrder, totalsRowHtml,
} from "./logic/grid_rows.js";
import { foldText } from "./logic/search.js";
import { requestRender } from "./scheduler.js";
import { model, page } from "./state.js";

/** @import { GridCache, GridView, Row } from "./types.js" */

/** @param {GridView} grid */
export function listenToGrid(grid) {
  /** @param {number} start */
  const showFrom = (start) => {
    grid.start = start;
    grid.renderedKey = null;
    requestRender();
  };
  grid.element.oninput = () => showFrom(0);
  grid.element.onclick = async ({ target }) => {
    if (!(target instanceof Element)) return;
    const heading = target.closest("th");
    if (heading) {
      const { cellIndex } = heading;
      grid.sort = nextSort(grid.sort, grid.optional ? (await visibleColumns(grid))[cellIndex] : cellIndex);
      showFrom(0);
    } else if (target.matches(".pager button")) {
      showFrom((grid.start ?? 0) + (target.matches(".next") ? grid.size : -grid.size));
    }
  };
}

/** @param {GridView} grid */
export async function renderGrid(grid) {
  const { element, size } = grid;
  const [rows, [totals], visible] = await Promise.all([
    datasetRows(grid, 0),
    grid.totalled.length ? datasetRows(grid, 1) : [],
    visibleColumns(grid),
  ]);
  const cache = updateRows(grid, rows, visible);
  const query = foldText(element.querySelector("input")?.value.trim() ?? "");
  const order = rowOrder(grid, cache, query);
  const lastPageStart = (Math.ceil(order.length / size) - 1) * size;
  const start = Math.max(0, Math.min(grid.start ?? 0, lastPageStart));
  grid.start = start;

  find(element, "tbody").innerHTML = order.slice(start, start + size)
    .map((position) => `<tr>${cache.cellRenderers.map((renderCell) => renderCell(rows[position])).join("")}</tr>`)
    .join("");
  // The totals cover all rows, so they are hidden during a search.
  const showsTotals = totals && rows.length && !query;
  find(element, "tfoot").innerHTML = showsTotals ? totalsRowHtml(grid, visible, totals, model.locale) : "";
  findAll(element, "th").forEach((heading, index) => {
    const direction = visible[index] === grid.sort?.column && grid.sort?.direction;
    heading.ariaSort = direction ? (direction > 0 ? "ascending" : "descending") : null;
  });
  const emptyNote = find(element, ".empty");
  emptyNote.hidden = order.length > 0;
  emptyNote.textContent = rows.length ? "No row matches" : "No data";
  renderPager(grid, start, order.length);
}

/**
 * Returns the grid's cache. If the rows or columns have changed, it starts a new one and goes to the first page.
 * @param {GridView} grid
 * @param {Row[]} rows
 * @param {number[]} visible
 * @returns {GridCache}
 */
function updateRows(grid, rows, visible) {
  if (grid.cache?.rows === rows && String(grid.cache.visible) === String(visible)) return grid.cache;
  // Without a cache this is the first render, which keeps a page that was carried over a refresh.
  if (grid.cache) grid.start = 0;
  if (grid.sort && !visible.includes(grid.sort.column)) grid.sort = undefined;
  if (grid.optional) find(grid.element, "thead").innerHTML = headingRowHtml(grid, visible);
  const cellRenderers = visible.map((position) => cellRenderer(grid, position, rows, model.locale, page.root));
  grid.cache = { rows, visible, cellRenderers };
  return grid.cache;
}

/**
 * Returns the positions of the rows that match the search, in sorted order.
 * @param {GridView} grid
 * @param {GridCache} cache
 * @param {string} query
 */
function rowOrder({ sort, datasets: [{ columns }] }, cache, query) {
  const { locale } = model;
  if (!cache.sorted || cache.sorted.sort !== sort) {
    cache.sorted = { sort, order: sortOrder(cache.rows, columns, sort, locale) };
  }
  if (!query) return cache.sorted.order;
  cache.searchTexts ??= searchTexts(cache.rows, columns, cache.visible, locale);
  return filterOrder(cache.sorted.order, cache.searchTexts, query, locale);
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
  status.textContent = pager.hidden ? "" : `${first}–${last} of ${all}`;
  previous.ariaDisabled = String(start === 0);
  next.ariaDisabled = String(end === total);
}
