// Decides which cells of a row stand side by side on paper, and so how wide each figure is.

import { findAll } from "../dom.js";

/** @typedef {{ name: string, width: number, maxPlotHeight: number }} Paper */

/**
 * In pixels, within the margins of both A4 and Letter. The heights leave room for a title and a note.
 * @type {Paper[]}
 */
export const PAPERS = [
  { name: "portrait", width: 703, maxPlotHeight: 800 },
  { name: "landscape", width: 965, maxPlotHeight: 520 },
];
// As in print.css: the gap in a row, and the padding and border on both sides of a card.
const GAP = 12;
const CARD_MARGINS = 26;
const MIN_CHART_WIDTH = 225;
// The smallest type that a table gets for the sake of its neighbours.
const MIN_TABLE_FONT_SIZE = 10.5;

/**
 * Sets the columns of the rows around a figure, for each paper.
 * @param {Element} figure
 */
export function arrangeRowsAround(figure) {
  for (const paper of PAPERS) widthOnPaper(figure, paper);
}

/**
 * Returns the width that an element has on a paper, and sets the columns of the rows around it.
 * @param {Element} element
 * @param {Paper} paper
 * @returns {number}
 */
export function widthOnPaper(element, paper) {
  const parent = element.parentElement?.closest(":not(.branch)");
  if (!(parent instanceof HTMLElement) || element.matches("main")) return paper.width;
  const hasMargins = parent.matches(".card:not(.card figure)");
  const width = widthOnPaper(parent, paper) - (hasMargins ? CARD_MARGINS : 0);
  // As in print.css, a row with a long table has one column.
  if (!parent.matches(".row:not(:has(tr:nth-child(31)))")) return width;
  const cells = cellsOf(parent);
  const columns = columnWidths(parent, cells, width);
  parent.style.setProperty(`--${paper.name}`, columns.map((each) => `minmax(0,${each}fr)`).join(" "));
  return columns[cells.indexOf(element) % columns.length];
}

/**
 * @param {Element} row
 * @returns {Element[]}
 */
function cellsOf(row) {
  return findAll(row, ":scope > :not([hidden], dialog)")
    .flatMap((each) => (each.matches(".branch") ? cellsOf(each) : each));
}

/**
 * Returns the widths of a row's columns: the author's shares if every cell then fits, or else the most equal ones.
 * @param {HTMLElement} row
 * @param {Element[]} cells
 * @param {number} width
 */
function columnWidths(row, cells, width) {
  const shares = [...row.style.getPropertyValue("--widths").matchAll(/([^,]+?)fr/g)].map(([, share]) => Number(share));
  const equalShares = cells.map((_, index) => Array(cells.length - index).fill(1))
    // Four cells look better as two and two than as three and one.
    .filter(({ length }) => length < 3 || cells.length % length !== 1);
  const layouts = [shares, ...equalShares].filter(({ length }) => length).map((each) => {
    const unit = (width - GAP * (each.length - 1)) / each.reduce((sum, share) => sum + share);
    return each.map((share) => share * unit);
  });
  const needs = cells.map(minWidth);
  return layouts.find((widths) => needs.every((need, index) => widths[index % widths.length] >= need)) ?? [width];
}

/** @param {Element} cell */
function minWidth(cell) {
  // A grid has measured its table by now.
  const tables = findAll(cell, "table:not(dialog *)")
    .map(({ style }) => Number(style.getPropertyValue("--ems")) * MIN_TABLE_FONT_SIZE + CARD_MARGINS);
  return Math.max(cell.matches(".value") ? MIN_CHART_WIDTH / 2 : MIN_CHART_WIDTH, ...tables);
}
