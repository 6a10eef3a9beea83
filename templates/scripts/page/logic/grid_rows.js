// Renders the rows of a grid. dmgen/views/grid.py renders the same HTML at build time.

import { formatValue, axisValue } from "./format.js";
import { escapeHtml } from "./html.js";
import { linkUrl } from "./links.js";
import { changeHtml } from "./value_html.js";
import { translate } from "./words.js";

/** @import { GridModel, Locale, Row } from "../types.js" */

/**
 * Returns the columns whose cells have a bar or a shade, which depends on the least and the greatest value.
 * @param {GridModel} grid
 * @param {number[]} visible
 */
export function shadedColumns({ cells }, visible) {
  return visible.filter((position) => ["bar", "scale"].includes(cells[position].kind));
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
  const { kind, link, align, downIsGood, drills } = cells[position];
  const column = columns[position];
  let [low, high] = range ?? [0, 0];
  if (kind === "bar") [low, high] = [0, Math.max(-low, high)];

  return (row) => {
    const value = row[position];
    const text = formatValue(value, column, locale);
    const url = link && linkUrl(link, row, columns, root);
    let html = kind === "change" ? changeHtml(value, text, downIsGood) : escapeHtml(text);
    if (url && kind === "image") {
      const alt = formatValue(row[0], columns[0], locale);
      html = `<img src="${escapeHtml(url)}" alt="${escapeHtml(alt)}" loading="lazy">`;
    } else if (url) {
      html = `<a href="${escapeHtml(url)}">${html}</a>`;
    } else if (drills) {
      html = `<button type="button" class="drill">${html}</button>`;
    }
    const size = range ? axisValue(value, column) : null;
    if (size == null) return `<td class="${align}">${html}</td>`;
    const percent = Math.trunc(((kind === "bar" ? Math.abs(size) : size - low) / (high - low || 1)) * 100);
    return `<td class="${align} ${kind}${size < 0 ? " below" : ""}" style="--share:${percent}%">${html}</td>`;
  };
}

/**
 * @param {GridModel} grid
 * @param {number[]} visible
 */
export function headingRowHtml({ cells, datasets: [{ columns }] }, visible) {
  const headings = visible.map((position) => {
    const title = escapeHtml(columns[position].title || translate("(no name)"));
    return `<th scope="col" class="${cells[position].align}"><button type="button">${title}</button></th>`;
  });
  return `<tr>${headings.join("")}</tr>`;
}

/**
 * @param {GridModel} grid
 * @param {number[]} visible
 * @param {Row} totals
 * @param {Locale} locale
 */
export function totalsRowHtml({ cells, totalled, datasets }, visible, totals, locale) {
  const html = visible.map((position) => {
    const index = totalled.indexOf(position);
    const label = position === 0 ? translate("Total") : "";
    const text = index < 0 ? label : formatValue(totals[index], datasets[1].columns[index], locale);
    return `<td class="${cells[position].align}">${escapeHtml(text)}</td>`;
  });
  return `<tr>${html.join("")}</tr>`;
}
