// Lays charts out for paper. A script cannot learn the paper's size, and the viewer may change it in the preview. So each
// chart is drawn for both orientations, and styles/print.css shows one and scales it by the last few percent.

import { create, find, findAll } from "../dom.js";

/** @import { ChartView } from "../types.js" */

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
 * @param {(copy: ChartView) => Promise<void>} draw Draws a copy of the chart that has its own plot and size.
 */
export async function addPaperCopies(chart, draw) {
  const { plot } = chart;
  const isFitted = plot.matches(".fitted");
  const copies = await Promise.all(PAPERS.map(async (paper) => {
    const width = Math.floor(widthOnPaper(plot, paper));
    const height = isFitted ? plotHeight(plot, width, paper) : 0;
    /** @type {ChartView} */
    const copy = { ...chart, plot: create("div", { className: plot.className }), size: [width, height] };
    copy.vegaView = copy.drawnSize = copy.drawnColors = undefined;
    await draw(copy);
    return scalableDrawing(copy, paper);
  }));
  plot.before(...copies);
}

/**
 * Returns a drawn chart as an element that can be scaled, with the band of its selection.
 * @param {ChartView} chart
 * @param {Paper} paper
 */
function scalableDrawing({ plot, vegaView }, paper) {
  const svg = find(plot, "svg");
  const [width, height] = ["width", "height"].map((name) => Number(svg.getAttribute(name)));
  const brushes = findAll(plot, ".brush");
  for (const { style } of brushes) {
    for (const [name, whole] of Object.entries({ left: width, width, top: height, height })) {
      style.setProperty(name, `${(100 * parseFloat(style.getPropertyValue(name))) / whole}%`);
    }
  }
  const drawing = create("div", { className: `on-paper drawing ${paper.name}` });
  drawing.append(svg, ...brushes);
  vegaView?.finalize();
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
 * Returns the widths of a row's columns: in the author's shares if every cell then fits, and else as many equal ones as do.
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
  return layouts.find((widths) => cells.every((cell, index) => widths[index % widths.length] >= minWidth(cell))) ?? [width];
}

/** @param {Element} cell */
function minWidth(cell) {
  const tables = findAll(cell, "tbody > :first-child").map((row) => row.children.length * MIN_TABLE_COLUMN_WIDTH);
  return Math.max(cell.matches(".value") ? MIN_CHART_WIDTH / 2 : MIN_CHART_WIDTH, ...tables);
}
