// Prepares a grid for paper: states its search and its sort, and makes its columns fit.

import { create, find, findAll } from "../dom.js";
import { formatValue } from "../logic/format.js";
import { translate } from "../logic/words.js";
import { arrangeRowsAround } from "../print/rows.js";
import { model } from "../state.js";

/** @import { GridView } from "../types.js" */

// The width of a card on A4, in ems of the usual type, and in ems of the smallest that is still easy to read.
const SHEET_EMS = 61;
const MAX_EMS = 80;

/** @param {GridView} grid */
export function print(grid) {
  /** @type {HTMLTableElement} */
  const table = find(grid.element, "table");
  const textContent = settingsText(grid);
  if (textContent) table.parentElement?.before(create("p", { className: "on-paper settings", textContent }));
  const widths = columnEms(table);
  const sum = (/** @type {number[]} */ columns) => columns.reduce((total, column) => total + widths[column], 0);
  const all = [...widths.keys()];
  table.style.setProperty("--ems", String(sum(all) + 1));
  arrangeRowsAround(grid.element);
  if (sum(all) <= MAX_EMS) return;
  // The table is printed in parts of about equal width, and each has the first column.
  const partCount = Math.ceil(sum(all.slice(1)) / Math.max(SHEET_EMS - widths[0], SHEET_EMS / 2));
  const target = sum(all.slice(1)) / partCount;
  const parts = Array.from({ length: partCount }, () => [0]);
  let used = 0;
  for (const column of all.slice(1)) {
    parts[Math.min(partCount - 1, Math.floor((used + widths[column] / 2) / target))].push(column);
    used += widths[column];
  }
  const copies = create("div", { className: "on-paper parts" });
  copies.append(...parts.filter((part) => part.length > 1).map((part) => withColumns(table, part, sum(part) + 1)));
  table.after(copies);
}

/** @param {GridView} grid */
function settingsText({ element, settings, counts = [0, 0], count }) {
  const [matches, total] = counts.map((number) => formatValue(number, count, model.locale));
  const text = settings?.search?.trim();
  const heading = element.querySelector("th[aria-sort]");
  const column = heading?.textContent ?? "";
  const order = heading?.ariaSort === "ascending"
    ? translate("Sorted by {column}, ascending.", { column })
    : translate("Sorted by {column}, descending.", { column });
  const search = text && translate("Rows with “{text}”: {matches} of {count}.", { text, matches, count: total });
  return [search, heading && order].filter(Boolean).join(" ");
}

/**
 * Returns the least width of each column on paper.
 * @param {HTMLTableElement} table
 */
function columnEms(table) {
  table.classList.add("measured");
  const size = parseFloat(getComputedStyle(table).fontSize);
  const widths = findAll(table, "thead tr:last-child th").map((heading) => heading.offsetWidth / size);
  table.classList.remove("measured");
  return widths;
}

/**
 * Returns a copy of a table with only some of its columns.
 * @param {HTMLTableElement} table
 * @param {number[]} columns
 * @param {number} ems
 */
function withColumns(table, columns, ems) {
  const copy = /** @type {HTMLTableElement} */ (table.cloneNode(true));
  copy.style.setProperty("--ems", String(ems));
  for (const row of copy.rows) {
    let end = 0;
    for (const cell of [...row.cells]) {
      const start = end;
      end += cell.colSpan;
      const kept = columns.filter((column) => column >= start && column < end).length;
      if (kept) cell.colSpan = kept;
      else cell.remove();
    }
  }
  return copy;
}
