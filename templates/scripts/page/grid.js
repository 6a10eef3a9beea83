// Grids: shows one page of the rows, and handles sorting, searching and paging.

import { choicesKey, datasetRows, needsQuery, queryDataset, visibleColumns } from "./data.js";
import { find, findAll } from "./dom.js";
import { extent } from "./logic/arrays.js";
import { axisValue, formatValue } from "./logic/format.js";
import { filterOrder, nextSort, pageStart, searchTexts, sortOrder } from "./logic/grid_order.js";
import { cellRenderer, headingRowHtml, shadedColumns, totalsRowHtml } from "./logic/grid_rows.js";
import { parseSearch } from "./logic/grid_search.js";
import { requestRender } from "./scheduler.js";
import { model, page } from "./state.js";

/** @import { GridPage, GridRequest } from "../query/types.js" */
/** @import { GridView } from "./types.js" */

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
  const [[totals], visible] = await Promise.all([
    grid.totalled.length ? datasetRows(grid, 1) : [],
    visibleColumns(grid),
  ]);
  const rowsKey = choicesKey(grid, 0) + visible;
  // The first render keeps a page that was carried over a refresh.
  if (grid.rowsKey !== undefined && grid.rowsKey !== rowsKey) grid.start = 0;
  grid.rowsKey = rowsKey;
  if (grid.sort && !visible.includes(grid.sort.column)) grid.sort = undefined;
  const { sort, datasets: [{ columns }] } = grid;
  const search = parseSearch(element.querySelector("input")?.value ?? "", columns, visible, model.locale);
  const shaded = shadedColumns(grid, visible);
  const request = { columns, visible, shaded, sort, search, size, start: grid.start ?? 0 };
  const pageOf = needsQuery(grid, 0) ? queriedPage : precomputedPage;
  const { rows, total, matches, start, extents } = await pageOf(grid, request);
  // A click may have moved on while the rows were computed.
  if ((grid.start ?? 0) === request.start) grid.start = start;

  if (grid.optional) renderHeadings(grid, visible);
  const renderers = visible.map((position) => cellRenderer(grid, position, extents[position], model.locale, page.root));
  find(element, "tbody").innerHTML = rows
    .map((row) => `<tr>${renderers.map((renderCell) => renderCell(row)).join("")}</tr>`)
    .join("");
  // The totals cover all rows, so they are hidden during a search.
  const showsTotals = totals && total && !search.words.length;
  find(element, "tfoot").innerHTML = showsTotals ? totalsRowHtml(grid, visible, totals, model.locale) : "";
  findAll(element, "th").forEach((heading, index) => {
    const direction = visible[index] === grid.sort?.column && grid.sort?.direction;
    heading.ariaSort = direction ? (direction > 0 ? "ascending" : "descending") : null;
  });
  const emptyNote = find(element, ".empty");
  emptyNote.hidden = matches > 0;
  emptyNote.textContent = total ? "No row matches" : "No data";
  renderPager(grid, start, matches);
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
 * @param {GridRequest} request
 */
async function queriedPage(grid, request) {
  grid.element.ariaBusy = "true";
  try {
    return await queryDataset(grid, 0, { grid: request });
  } finally {
    grid.element.ariaBusy = null;
  }
}

/**
 * @param {GridView} grid
 * @param {GridRequest} request
 * @returns {Promise<GridPage>}
 */
async function precomputedPage(grid, { columns, visible, shaded, sort, search, start: wanted, size }) {
  const { locale } = model;
  const rows = await datasetRows(grid, 0);
  if (grid.cache?.rows !== rows || String(grid.cache.visible) !== String(visible)) {
    const sizesIn = (/** @type {number} */ position) => rows.map((row) => axisValue(row[position], columns[position]));
    grid.cache = { rows, visible, extents: Object.fromEntries(shaded.map((each) => [each, extent(sizesIn(each))])) };
  }
  const { cache } = grid;
  if (!cache.sorted || cache.sorted.sort !== sort) {
    cache.sorted = { sort, order: sortOrder(rows, columns, sort, locale) };
  }
  let { order } = cache.sorted;
  if (search.words.length) {
    cache.searchTexts ??= searchTexts(rows, search.columns, visible, locale);
    order = filterOrder(order, cache.searchTexts, search);
  }
  const start = pageStart(wanted, size, order.length);
  const shown = order.slice(start, start + size).map((position) => rows[position]);
  return { rows: shown, total: rows.length, matches: order.length, start, extents: cache.extents };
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
