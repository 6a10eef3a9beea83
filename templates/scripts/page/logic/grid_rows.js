// Renders the headings and the rows of a grid. dmgen/views/grid.py and grid_cells.py render the same at build time.

import { extent } from "./arrays.js";
import { changeHtml } from "./change.js";
import { axisValue, formatLabel, formatValue } from "./format.js";
import { escapeHtml } from "./html.js";
import { linkUrl } from "./links.js";
import { sparklineHtml } from "./sparkline.js";
import { translate } from "./words.js";

/** @import { Column, GridCell, GridModel, Line, Locale, Row, Value } from "../types.js" */

/**
 * Returns the columns whose cells have a bar or a shade, which depends on the least and the greatest value.
 * @param {GridModel} grid
 * @param {number[]} visible
 */
export function shadedColumns({ cells }, visible) {
  return visible.filter((position) => ["bar", "scale"].includes(cells[position].kind));
}

/**
 * Returns the least and the greatest value on a column's scale, which other columns may share.
 * @param {GridModel} grid
 * @param {number} position
 * @param {Record<number, number[]>} extents Those of each shaded column.
 */
export function shadeRange({ cells }, position, extents) {
  const { scale } = cells[position];
  if (!extents[position] || scale === undefined) return extents[position];
  return extent(cells.flatMap((cell, other) => (cell.scale === scale && extents[other]) || []));
}

/**
 * Returns a table cell. A closing parenthesis hangs, so that the digits of a column stay in line.
 * @param {GridCell} cell
 * @param {string} content
 */
export function cellHtml({ align }, content, text = "", classes = "", style = "") {
  const hangs = text.endsWith(")") && align.startsWith("number") ? " hang" : "";
  return `<td class="${align}${hangs}${classes}"${style}>${content}</td>`;
}

/**
 * @param {GridCell} cell
 * @param {Value} value
 * @param {string} text
 * @param {Column} column
 */
export function valueHtml({ kind, downIsGood }, value, text, column) {
  return kind === "change" && column.number ? changeHtml(value, text, downIsGood) : escapeHtml(text);
}

/**
 * Returns a sparkline that names its first and last value.
 * @param {number[]} xs
 * @param {Value[]} values
 * @param {boolean[]} incomplete
 * @param {Column} column
 * @param {Locale} locale
 */
export function trendHtml(xs, values, incomplete, column, locale) {
  const present = values.filter((value) => value != null);
  if (!present.length) return "";
  const [first, last] = [present[0], present[present.length - 1]].map((value) => formatValue(value, column, locale));
  const label = escapeHtml(translate("From {first} to {last}", { first, last }));
  const line = sparklineHtml(xs, values.map((value) => axisValue(value, column)), incomplete);
  return `<span role="img" aria-label="${label}" title="${label}">${line}</span>`;
}

/**
 * Returns the function that renders a row's cell in one column.
 * @param {GridModel} grid
 * @param {number} position The column's position.
 * @param {number[] | undefined} range The least and the greatest value, if the column has bars or shades.
 * @param {Locale} locale
 * @param {string} root The relative path to the site's root.
 * @returns {(row: Row) => string}
 */
export function cellRenderer({ cells, datasets: [{ columns }] }, position, range, locale, root) {
  const cell = cells[position];
  const { kind, link, drills } = cell;
  const column = cell.item ?? columns[position];
  let [low, high] = range ?? [0, 0];
  // Where signs are mixed, a shade grows from zero in both directions, as a bar does.
  const isFromZero = kind === "bar" || (low < 0 && high > 0);
  if (isFromZero) [low, high] = [0, Math.max(-low, high)];

  return (row) => {
    const value = row[position];
    if (kind === "sparkline") {
      const values = Array.isArray(value) ? value : [];
      return cellHtml(cell, trendHtml([...values.keys()], values, [], column, locale));
    }
    const text = formatValue(value, column, locale);
    const url = link && linkUrl(link, row, columns, root);
    let html = valueHtml(cell, value, text, column);
    if (url && kind === "image") {
      const alt = formatValue(row[0], columns[0], locale);
      html = `<img src="${escapeHtml(url)}" alt="${escapeHtml(alt)}" loading="lazy">`;
    } else if (url) {
      html = `<a href="${escapeHtml(url)}">${html}</a>`;
    } else if (drills) {
      html = `<button type="button" class="drill">${html}</button>`;
    }
    const size = range ? axisValue(value, column) : null;
    if (size == null) return cellHtml(cell, html, text);
    const percent = Math.trunc(((isFromZero ? Math.abs(size) : size - low) / (high - low || 1)) * 100);
    return cellHtml(cell, html, text, ` ${kind}${size < 0 && isFromZero ? " below" : ""}`, ` style="--share:${percent}%"`);
  };
}

/**
 * @param {GridModel} grid
 * @param {Line} line
 * @param {[position: number, render: (row: Row) => string][]} renderers One for each column on display.
 * @param {Map<number, string>} summaries The line's cells that hold totals and sparklines, by position.
 * @param {Locale} locale
 */
export function lineHtml({ cells, datasets: [{ columns }] }, line, renderers, summaries, locale) {
  const { kind, row, depth } = line;
  const indent = depth ? ` style="--depth:${depth}"` : "";
  if (kind === "row") {
    return `<tr${indent}>${renderers.map(([position, render]) => summaries.get(position) ?? render(row)).join("")}</tr>`;
  }
  const name = line.title ?? ((row[depth] ?? "") === "" ? formatLabel : formatValue)(row[depth], columns[depth], locale);
  let label = escapeHtml(kind === "subtotal" ? translate("Total {name}", { name }) : name);
  if (kind === "group") label = `<button type="button" class="fold" aria-expanded="${line.isOpen}">${label}</button>`;
  const html = renderers.map(([position], index) =>
    (index ? summaries.get(position) ?? cellHtml(cells[position], "") : cellHtml(cells[position], label)));
  return `<tr class="${kind}"${indent}>${html.join("")}</tr>`;
}

/**
 * @param {GridModel} grid
 * @param {number[]} displayed
 */
export function headingRowsHtml({ cells, datasets: [{ columns }] }, displayed) {
  const shared = displayed.map((position) => cells[position].heading);
  const spans = shared.map((heading, index) => {
    if (!heading) return "<td></td>";
    const count = [...shared.slice(index), undefined].findIndex((each) => each !== heading);
    return shared[index - 1] === heading ? "" : `<th scope="colgroup" colspan="${count}">${escapeHtml(heading)}</th>`;
  });
  const headings = displayed.map((position) => {
    const { align, kind } = cells[position];
    const title = escapeHtml(columns[position].title || translate("(no name)"));
    const content = kind === "sparkline" ? title : `<button type="button">${title}</button>`;
    return `<th scope="col" class="${align}">${content}</th>`;
  });
  return `${shared.some(Boolean) ? `<tr class="spans">${spans.join("")}</tr>` : ""}<tr>${headings.join("")}</tr>`;
}

/**
 * @param {GridModel} grid
 * @param {number[]} displayed
 * @param {Map<number, string>} totals The cells that have one, by position.
 */
export function totalsRowHtml({ cells }, displayed, totals) {
  const html = displayed.map((position, index) => {
    const label = cells[position].totalLabel ?? (index ? "" : translate("Total"));
    return totals.get(position) ?? cellHtml(cells[position], escapeHtml(label));
  });
  return `<tr>${html.join("")}</tr>`;
}
