// Lays charts out for paper. A script cannot learn the paper's size, and the viewer may change it in the preview. So
// each chart is drawn for both orientations, and styles/print.css shows one and scales it by the last few percent.

import { create, find, findAll } from "../dom.js";
import { stripEdges } from "./strips.js";

/** @import { ChartView, VegaView } from "../types.js" */

/** @typedef {{ name: string, width: number, maxPlotHeight: number }} Paper */

/**
 * In pixels, within the margins of both A4 and Letter. The heights leave room for a title and a note.
 * @type {Paper[]}
 */
const PAPERS = [
  { name: "portrait", width: 703, maxPlotHeight: 800 },
  { name: "landscape", width: 965, maxPlotHeight: 520 },
];
// As in print.css: the gap in a row, and the padding and border on both sides of a card.
const GAP = 12;
const CARD_MARGINS = 26;
const MIN_CHART_WIDTH = 225;
const MIN_TABLE_COLUMN_WIDTH = 80;
// A narrower chart has the height that it has on a phone, where its legend needs more rows.
const NARROW_WIDTH = 400;
// A chart that is a little taller than a page is squeezed onto one.
const MAX_SQUEEZE = 1.4;

/**
 * Adds a chart's drawings for paper.
 * @param {ChartView} chart
 * @param {(plot: HTMLElement, size: [number, number]) => VegaView} draw Draws the chart in another plot.
 */
export function addPaperCopies({ plot }, draw) {
  for (const paper of PAPERS) {
    const width = Math.floor(widthOnPaper(plot, paper));
    const copy = create("div", { className: plot.className });
    const view = draw(copy, [width, plot.matches(".fitted") ? plotHeight(plot, width, paper) : 0]);
    plot.before(scalableDrawing(copy, view, width, paper));
    view.finalize();
  }
}

/**
 * Returns a drawn plot as an element that scales with the paper, with the band of its selection.
 * @param {HTMLElement} plot
 * @param {VegaView} view
 * @param {number} room The width that it was drawn for.
 * @param {Paper} paper
 */
function scalableDrawing(plot, view, room, { name, maxPlotHeight }) {
  const svg = find(plot, "svg");
  const [width, height] = ["width", "height"].map((side) => Number(svg.getAttribute(side)));
  const brushes = findAll(plot, ".brush");
  for (const { style } of brushes) {
    for (const [side, whole] of Object.entries({ left: width, width, top: height, height })) {
      style.setProperty(side, `${(100 * parseFloat(style.getPropertyValue(side))) / whole}%`);
    }
  }
  // A browser would cut a tall chart anywhere, or print other content over it, so it gets strips to break between.
  const cuts = height > maxPlotHeight ? stripEdges(view, height, maxPlotHeight) : [0, height];
  const strips = cuts.slice(1).map((bottom, index) => {
    const strip = /** @type {Element} */ (svg.cloneNode(true));
    strip.setAttribute("viewBox", `0 ${cuts[index]} ${width} ${bottom - cuts[index]}`);
    strip.setAttribute("height", String(bottom - cuts[index]));
    return strip;
  });
  const drawing = create("div", { className: `on-paper drawing ${name}${strips.length > 1 ? " strips" : ""}` });
  drawing.style.width = `${Math.min(100, (100 * width) / room)}%`;
  drawing.append(...strips, ...brushes);
  return drawing;
}

/**
 * @param {HTMLElement} plot
 * @param {number} width
 * @param {Paper} paper
 */
function plotHeight({ style }, width, { maxPlotHeight }) {
  const height = parseFloat(style.getPropertyValue(width < NARROW_WIDTH ? "--phone-height" : "--height"));
  return height > maxPlotHeight * MAX_SQUEEZE ? height : Math.min(height, maxPlotHeight);
}

/**
 * Returns the width that an element has on a paper, and sets the columns of the rows around it.
 * @param {Element} element
 * @param {Paper} paper
 * @returns {number}
 */
function widthOnPaper(element, paper) {
  const parent = element.parentElement?.closest(":not(.branch)");
  if (!(parent instanceof HTMLElement) || element.matches("main")) return paper.width;
  const hasMargins = parent.matches(".card:not(.card figure)");
  const width = widthOnPaper(parent, paper) - (hasMargins ? CARD_MARGINS : 0);
  if (!parent.matches(".row")) return width;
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
  return findAll(row, ":scope > :not([hidden])").flatMap((each) => (each.matches(".branch") ? cellsOf(each) : each));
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
  const tables = findAll(cell, "tbody > :first-child").map((row) => row.children.length * MIN_TABLE_COLUMN_WIDTH);
  return Math.max(cell.matches(".value") ? MIN_CHART_WIDTH / 2 : MIN_CHART_WIDTH, ...tables);
}
