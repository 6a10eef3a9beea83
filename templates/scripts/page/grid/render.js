// Writes a grid's current page into its element.

import { find, findAll } from "../dom.js";
import { formatValue } from "../logic/format.js";
import { cellRenderer, headingRowsHtml, lineHtml, shadeRange, totalsRowHtml } from "../logic/grid_rows.js";
import { translate } from "../logic/words.js";
import { model, page } from "../state.js";
import { currentContent } from "./content.js";

/** @import { GridView, Row } from "../types.js" */

const GRAND_TOTAL = "level 0";

/** @param {GridView} grid */
export async function render(grid) {
  const { element, settings } = grid;
  const content = await currentContent(grid);
  const { aligned, summaries, request: { sort, search, match }, displayed, lines, total, matches, start } = content;
  // A click may have moved on while the rows were computed.
  if (grid.settings === settings && settings?.start) grid.settings = { ...settings, rowsKey: content.rowsKey, start };
  grid.counts = [matches, total];

  if (grid.optional) renderHeadings(grid, displayed);
  findAll(element, "thead tr:last-child th").forEach((heading, index) => {
    const direction = displayed[index] === sort?.column && sort.direction;
    heading.ariaSort = direction ? (direction > 0 ? "ascending" : "descending") : null;
  });

  /** @type {[number, (row: Row) => string][]} */
  const renderers = displayed.map((position) =>
    [position, cellRenderer(aligned, position, shadeRange(grid, position, content.extents), model.locale, page.root)]);
  /** @type {HTMLTableSectionElement} */
  const body = find(element, "tbody");
  const hadFocus = body.contains(document.activeElement);
  body.innerHTML = lines.map((line) => {
    const cells = summaries.cells(line.kind === "row" ? "rows" : line.scope, line.row);
    return lineHtml(aligned, line, renderers, cells, model.locale);
  }).join("");
  if (hadFocus && grid.focusedKey) {
    body.rows[lines.findIndex(({ key }) => key === grid.focusedKey)]?.querySelector("button")?.focus();
  }
  grid.focusedKey = undefined;

  // The totals cover all rows, so they are hidden during a search.
  const hasTotals = grid.summaries.some(({ scope, trend }) => scope === GRAND_TOTAL && !trend);
  const showsTotals = hasTotals && total && !search.words.length && !match.length;
  find(element, "tfoot").innerHTML = showsTotals ? totalsRowHtml(grid, displayed, summaries.cells(GRAND_TOTAL, [])) : "";
  const emptyNote = find(element, ".empty");
  emptyNote.hidden = matches > 0;
  emptyNote.textContent = total ? translate("No row matches") : translate("No data");
  renderPager(grid, start, content.lineCount);
}

/**
 * Replaces the headings if the columns have changed. Otherwise a heading keeps the focus.
 * @param {GridView} grid
 * @param {number[]} displayed
 */
function renderHeadings(grid, displayed) {
  if (grid.headingsKey === String(displayed)) return;
  grid.headingsKey = String(displayed);
  find(grid.element, "thead").innerHTML = headingRowsHtml(grid, displayed);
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
