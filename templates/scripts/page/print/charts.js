// Lays charts out for paper. A script cannot learn the paper's size, and the viewer may change it in the preview. So
// each chart is drawn for both orientations, and styles/print.css shows one and scales it by the last few percent.

import { create, find, findAll } from "../dom.js";
import { PAPERS, widthOnPaper } from "./rows.js";
import { stripEdges } from "./strips.js";

/** @import { ChartView, VegaView } from "../types.js" */
/** @import { Paper } from "./rows.js" */

// A narrower chart has the height that it has on a phone, where its legend needs more rows.
const NARROW_WIDTH = 400;
// Paper is narrower than a screen, so all but low charts are a little lower on it too.
const HEIGHT_SHARE = 0.8;
const MIN_REDUCED_HEIGHT = 220;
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
  if (height > maxPlotHeight * MAX_SQUEEZE) return height;
  return Math.round(Math.min(height, maxPlotHeight, Math.max(MIN_REDUCED_HEIGHT, height * HEIGHT_SHARE)));
}
