// Works out the lines that a grid shows for its settings: a page of its rows, or of its groups and their rows.

import { datasetRows } from "../data.js";
import { alignDecimals } from "../logic/grid_decimals.js";
import { pageStart, sortOrder } from "../logic/grid_order.js";
import { outlineLines, pageOfLines } from "../logic/grid_outline.js";
import { Summaries } from "../logic/grid_summaries.js";
import { model } from "../state.js";
import { currentRequest, fetchPage } from "./rows.js";

/** @import { GridRequest } from "../../query/types.js" */
/** @import { GridView, Line, Outline, Row } from "../types.js" */

// More rows than any grid has.
const ALL_ROWS = 2 ** 30;

/**
 * Returns the current page of a grid. `aligned` is the grid with the decimals that suit that page.
 * @param {GridView} grid
 */
export async function currentContent(grid) {
  const { outline, size, datasets: [own, ...others] } = grid;
  const [{ request, displayed, rowsKey, sample }, ...tables] = await Promise.all([
    currentRequest(grid),
    ...others.map((_, index) => datasetRows(grid, index + 1)),
  ]);
  const found = await fetchPage(grid, outline ? { ...request, start: 0, size: ALL_ROWS } : request);
  const { rows, total, matches, extents } = found;
  // Rows from beyond the sample may need more decimals than it does.
  const isBeyondSample = sample && total > sample.length
    && (outline || request.sort || matches < total || found.start + size > sample.length);
  const columns = isBeyondSample ? alignDecimals(request.columns, [sample, rows]) : request.columns;
  const aligned = { ...grid, datasets: [{ ...own, columns }, ...others] };
  const summaries = new Summaries(aligned, [[], ...tables], model.locale);
  const content = { aligned, summaries, request, displayed, rowsKey, total, matches, extents };
  if (!outline) {
    const lines = rows.map((row) => /** @type {Line} */ ({ kind: "row", row, depth: 0 }));
    return { ...content, lines, start: found.start, lineCount: matches };
  }
  const lines = groupedLines(grid, outline, rows, request, summaries);
  const start = pageStart(request.start, size, lines.length);
  return { ...content, lines: pageOfLines(lines, start, size), start, lineCount: lines.length };
}

/**
 * Returns the rows of every page, as they are searched, sorted and grouped. Folded groups have theirs too.
 * @param {GridView} grid
 */
export async function allShownRows(grid) {
  const settings = { ...grid.settings, start: 0, areOpen: true, toggled: [] };
  const { lines } = await currentContent({ ...grid, settings, size: ALL_ROWS });
  return lines.filter(({ kind }) => kind === "row").map(({ row }) => row);
}

/**
 * Returns the name in `toggled` of a group. A search opens all groups, so its groups have other names.
 * @param {GridView} grid
 * @param {string} key
 */
export function toggleName({ settings }, key) {
  return (settings?.search?.trim() ?? "") + key;
}

/**
 * @param {GridView} grid
 * @param {Outline} outline
 * @param {Row[]} rows
 * @param {GridRequest} request
 * @param {Summaries} summaries
 */
function groupedLines(grid, outline, rows, { columns, sort, search, match }, summaries) {
  const toggled = new Set(grid.settings?.toggled);
  const isSearched = search.words.length > 0;
  const areOpen = grid.settings?.areOpen;
  return outlineLines(rows, outline, {
    isOpen: (key, depth) => (isSearched || (areOpen ?? depth < outline.open)) !== toggled.has(toggleName(grid, key)),
    sortGroups(groups, depth) {
      const by = sort ?? outline.sort;
      if (!by) return groups;
      const cells = groups.map(([row]) => (sort?.column === outline.label
        ? { value: row[depth], column: columns[depth] }
        : summaries.total(`level ${depth + 1}`, row, by.column)));
      const column = cells.find(Boolean)?.column;
      if (!column || !(sort || column.number)) return groups;
      const values = cells.map((cell) => [cell?.value ?? null]);
      return sortOrder(values, [column], { ...by, column: 0 }, model.locale).map((position) => groups[position]);
    },
    unsearched: isSearched || match.length ? grid.cache?.source : undefined,
    keepsOrder: !sort && !isSearched && !match.length,
  });
}
