// Gets the rows that a grid shows, from precomputed rows or from a query that the page evaluates.

import { choicesKey, datasetRows, needsQuery, queryDataset } from "../data.js";
import { extent, positionsWhere } from "../logic/arrays.js";
import { axisValue } from "../logic/format.js";
import { alignDecimals } from "../logic/grid_decimals.js";
import { filterOrder, isSameValue, pageStart, searchTexts, sortOrder } from "../logic/grid_order.js";
import { shadedColumns } from "../logic/grid_rows.js";
import { parseSearch } from "../logic/grid_search.js";
import { translate } from "../logic/words.js";
import { ViewError } from "../queries.js";
import { model } from "../state.js";

/** @import { GridPage, GridRequest } from "../../query/types.js" */
/** @import { GridView } from "../types.js" */

/**
 * Returns the request for the page of rows that a grid's settings ask for, the positions of the columns on display,
 * and any rows that chose their decimals.
 * @param {GridView} grid
 */
export async function currentRequest(grid) {
  const { settings = {}, size, match = [] } = grid;
  const present = await presentColumns(grid);
  const displayed = present.slice(grid.outline?.label);
  const visible = present.filter((position) => grid.cells[position].kind !== "sparkline");
  const rowsKey = choicesKey(grid, 0) + JSON.stringify([visible, match]);
  // A page number means nothing for other rows.
  const start = (settings.rowsKey === rowsKey && settings.start) || 0;
  const sample = await firstRows(grid, rowsKey);
  const columns = sample ? alignDecimals(grid.datasets[0].columns, [sample]) : grid.datasets[0].columns;
  const column = visible.find((position) => columns[position].name === settings.sort?.name);
  const sort = settings.sort && column !== undefined ? { column, direction: settings.sort.direction } : undefined;
  const search = parseSearch(settings.search ?? "", columns, visible, model.locale);
  /** @type {GridRequest} */
  const request = { columns, visible, shaded: shadedColumns(grid, visible), match, sort, search, size, start };
  return { request, displayed, rowsKey, sample };
}

/**
 * @param {GridView} grid
 * @param {GridRequest} request
 */
export function fetchPage(grid, request) {
  // Groups are made from all the rows, which are then fetched once for each state.
  return (needsQuery(grid, 0) && !grid.outline ? queriedPage : precomputedPage)(grid, request);
}

/**
 * Returns the positions of the columns that a grid has. Those of a pivot depend on the inputs.
 * @param {GridView} grid
 */
export async function presentColumns(grid) {
  const absent = new Set(grid.optional);
  if (grid.optional) {
    for (const [name] of await datasetRows(grid, grid.datasets.length - 1)) {
      if (name === null) throw new ViewError(translate("These filters give this pivot a column that it cannot show."));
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
  const { sampleSize: size, match = [] } = grid;
  if (!size || !needsQuery(grid, 0)) return undefined;
  if (grid.sample?.key !== key) {
    const search = { words: [], columns: [] };
    const { rows } = await fetchPage(grid, { columns: [], visible: [], shaded: [], match, search, start: 0, size });
    grid.sample = { key, rows };
  }
  return grid.sample.rows;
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
async function precomputedPage(grid, { columns, visible, shaded, match, sort, search, start: wanted, size }) {
  const { locale } = model;
  const source = await datasetRows(grid, 0);
  const key = JSON.stringify([visible, match]);
  if (grid.cache?.source !== source || grid.cache.key !== key) {
    const rows = source.filter((row) => match.every(([position, value]) => isSameValue(row[position], value)));
    const sizesIn = (/** @type {number} */ position) => rows.map((row) => axisValue(row[position], columns[position]));
    const extents = Object.fromEntries(shaded.map((each) => [each, extent(sizesIn(each))]));
    grid.cache = { source, key, rows, extents };
  }
  const { cache, cache: { rows } } = grid;
  const sortKey = JSON.stringify(sort ?? null);
  if (cache.sorted?.key !== sortKey) cache.sorted = { key: sortKey, order: sortOrder(rows, columns, sort, locale) };
  let { order } = cache.sorted;
  if (search.words.length) {
    cache.searchTexts ??= searchTexts(rows, search.columns, visible, locale);
    order = filterOrder(order, cache.searchTexts, search);
  }
  const start = pageStart(wanted, size, order.length);
  const shown = order.slice(start, start + size).map((position) => rows[position]);
  return { rows: shown, total: rows.length, matches: order.length, start, extents: cache.extents };
}
