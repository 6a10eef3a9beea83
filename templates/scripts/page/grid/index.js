// Grids: shows one page of the rows, and handles sorting, searching and paging.

import { choicesKey, datasetRows, needsQuery, queryDataset } from "../data.js";
import { find, findAll } from "../dom.js";
import { extent, positionsWhere } from "../logic/arrays.js";
import { axisValue, formatValue } from "../logic/format.js";
import { alignDecimals } from "../logic/grid_decimals.js";
import { filterOrder, nextSort, pageStart, searchTexts, sortOrder } from "../logic/grid_order.js";
import { cellRenderer, headingRowHtml, shadedColumns, totalsRowHtml } from "../logic/grid_rows.js";
import { parseSearch } from "../logic/grid_search.js";
import { ViewError } from "../queries.js";
import { requestRender } from "../scheduler.js";
import { model, page } from "../state.js";

/** @import { GridPage, GridRequest } from "../../query/types.js" */
/** @import { Column, GridView } from "../types.js" */

/** @param {GridView} grid */
export function mount(grid) {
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
export async function render(grid) {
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
  const { sort } = grid;
  const sample = await firstRows(grid, rowsKey);
  const columns = sample ? alignDecimals(grid.datasets[0].columns, [sample]) : grid.datasets[0].columns;
  const search = parseSearch(element.querySelector("input")?.value ?? "", columns, visible, model.locale);
  const shaded = shadedColumns(grid, visible);
  const request = { columns, visible, shaded, sort, search, size, start: grid.start ?? 0 };
  const pageOf = needsQuery(grid, 0) ? queriedPage : precomputedPage;
  const { rows, total, matches, start, extents } = await pageOf(grid, request);
  // A click may have moved on while the rows were computed.
  if ((grid.start ?? 0) === request.start) grid.start = start;

  // Rows from beyond the sample may need more decimals than it does.
  const isBeyondSample = sample && total > sample.length && (sort || matches < total || start + size > sample.length);
  const aligned = withColumns(grid, isBeyondSample ? alignDecimals(columns, [sample, rows]) : columns);
  if (grid.optional) renderHeadings(grid, visible);
  const renderers = visible.map((each) => cellRenderer(aligned, each, extents[each], model.locale, page.root));
  find(element, "tbody").innerHTML = rows
    .map((row) => `<tr>${renderers.map((renderCell) => renderCell(row)).join("")}</tr>`)
    .join("");
  // The totals cover all rows, so they are hidden during a search.
  const showsTotals = totals && total && !search.words.length;
  find(element, "tfoot").innerHTML = showsTotals ? totalsRowHtml(aligned, visible, totals, model.locale) : "";
  findAll(element, "th").forEach((heading, index) => {
    const direction = visible[index] === grid.sort?.column && grid.sort?.direction;
    heading.ariaSort = direction ? (direction > 0 ? "ascending" : "descending") : null;
  });
  const emptyNote = find(element, ".empty");
  emptyNote.hidden = matches > 0;
  emptyNote.textContent = total ? "No row matches" : "No data";
  renderPager(grid, start, matches);
}

/** @param {GridView} grid */
export async function tables(grid) {
  const [rows, visible] = await Promise.all([datasetRows(grid, 0), visibleColumns(grid)]);
  const columns = visible.map((position) => grid.datasets[0].columns[position]);
  return [{ columns, rows: rows.map((row) => visible.map((position) => row[position])) }];
}

/**
 * Copies a grid's search to its successor, and also its sort and page if the number of columns is the same.
 * @param {GridView} old
 * @param {GridView | undefined} grid
 */
export function restore(old, grid) {
  if (!grid) return;
  const search = grid.element.querySelector("input");
  if (search) search.value = old.element.querySelector("input")?.value ?? "";
  if (grid.cells.length === old.cells.length) {
    grid.sort = old.sort;
    grid.start = old.start;
  }
  if (grid.sort || grid.start || search?.value) grid.renderedKey = null;
}

/**
 * Returns the positions of the columns that a grid shows. Those of a pivot depend on the inputs.
 * @param {GridView} grid
 */
async function visibleColumns(grid) {
  const absent = new Set(grid.optional);
  if (grid.optional) {
    for (const [name] of await datasetRows(grid, grid.datasets.length - 1)) {
      if (name === null) throw new ViewError("These filters give this pivot a column that it cannot show.");
      absent.delete(String(name));
    }
  }
  return positionsWhere(grid.datasets[0].columns.slice(0, grid.cells.length), (column) => !absent.has(column.name));
}

/**
 * Returns the rows by which the decimals are aligned in this state, unless the build has aligned them.
 * @param {GridView} grid
 * @param {string} key
 */
async function firstRows(grid, key) {
  const { sampleSize: size } = grid;
  if (!size || !needsQuery(grid, 0)) return undefined;
  if (grid.sample?.key !== key) {
    const search = { words: [], columns: [] };
    const { rows } = await queriedPage(grid, { columns: [], visible: [], shaded: [], search, start: 0, size });
    grid.sample = { key, rows };
  }
  return grid.sample.rows;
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
