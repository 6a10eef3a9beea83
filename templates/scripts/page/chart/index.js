// Charts. Vega takes over from the SVG that the build drew, and after that it only gets new rows and sizes.

import { addAction, download } from "../actions.js";
import { allDatasetRows, choicesKey } from "../data.js";
import { create, find, findAll, isInHiddenBranch } from "../dom.js";
import { loadVega } from "../files.js";
import { isAtDefault, selectionTest } from "../logic/choices.js";
import { comparedRows } from "../logic/compared_rows.js";
import { assignColors, layerMarks } from "../logic/marks.js";
import { layerRows } from "../logic/omissions.js";
import { translate } from "../logic/words.js";
import { addPaperCopies } from "../print/charts.js";
import { requestRender } from "../scheduler.js";
import { loadScript } from "../scripts.js";
import { inputNamed, model } from "../state.js";
import { ready } from "../url.js";
import { hideTooltipOnScroll, listenToPointer, renderSelection, selectionInput } from "./pointer.js";

/** @import { ChartView, Mark, Vega } from "../types.js" */

const resizeObserver = new ResizeObserver(() => requestRender());

export function start() {
  hideTooltipOnScroll();
}

/** @param {ChartView} chart */
export function mount(chart) {
  const { element, plot } = chart;
  // Its colors and orders are not in the model, which all pages of a `for` share, as they name this page's categories.
  Object.assign(chart, JSON.parse(find(element, ".chart-note").dataset.categories ?? "{}"));
  plot.tabIndex = 0;
  plot.role = "group";
  const title = element.querySelector("h2")?.textContent ?? translate("Chart");
  plot.ariaLabel = translate("{title}. The arrow keys read its values.", { title });
  resizeObserver.observe(plot);
  addAction(chart, "icon image", translate("Download image"), async () => {
    /** @type {typeof import("../image/index.js")} */
    const { chartImage } = await loadScript("image");
    await ready();
    const image = await chartImage(chart);
    if (image) download(`${element.dataset.viz}.png`, image);
  });
  listenToPointer(chart);
}

/** @param {ChartView} chart */
export function unmount(chart) {
  resizeObserver.unobserve(chart.plot);
}

/**
 * Shows a chart's drawing in its successor until that is drawn. The Vega view is reused if the spec is the same.
 * @param {ChartView} old
 * @param {ChartView | undefined} chart
 */
export function restore(old, chart) {
  if (!old.vegaView) return;
  chart?.plot.replaceChildren(old.vegaView.container());
  if (chart && JSON.stringify(chart.spec) === JSON.stringify(old.spec)) chart.vegaView = old.vegaView;
  else old.vegaView.finalize();
}

/** @param {ChartView} chart */
export async function tables(chart) {
  const datasets = await allDatasetRows(chart);
  return chart.layers.map(({ columnCount }, index) => ({
    columns: chart.datasets[index].columns.slice(0, columnCount),
    rows: comparedRows(chart, index, datasets, model.locale).rows,
  }));
}

/** @param {ChartView} chart */
export function stateKey(chart) {
  return String(chart.size) + selectionKey(chart);
}

/** @param {ChartView} chart */
function selectionKey(chart) {
  const input = selectionInput(chart);
  return !input || isAtDefault(input) ? "" : `|${input.chosen}`;
}

/**
 * Measures a chart. Doing so after other views have changed would make the browser lay out the page twice.
 * @param {ChartView} chart
 */
export function prepare(chart) {
  const { plot } = chart;
  const isVisible = plot.clientWidth > 0 && !plot.closest("details:not([open])");
  chart.size = isVisible ? [plot.clientWidth, plot.matches(".fitted") ? plot.clientHeight : 0] : undefined;
}

/**
 * Gets a chart's marks, and draws them unless it is hidden. A hidden chart needs them too, as printing cannot wait.
 * @param {ChartView} chart
 */
export async function render(chart) {
  const [datasets, vega] = await Promise.all([allDatasetRows(chart), loadVega()]);
  const { element, plot, layers } = chart;
  const contents = layers.map((_, index) => layerRows(chart, index, datasets, model.locale));

  const note = find(element, ".chart-note");
  note.textContent = [...new Set(contents.flatMap(({ notes }) => notes))].join(" ");
  note.hidden = !note.textContent;

  const isEmpty = !contents.some(({ rows }, index) => rows.length && !layers[index].isAnnotation);
  plot.classList.toggle("no-rows", isEmpty);
  plot.nextElementSibling?.toggleAttribute("hidden", !isEmpty);
  chart.points = undefined;
  const selections = layers.map(({ select }, index) =>
    select && selectionTest(inputNamed(select.input), select, chart.datasets[index].columns));
  const marks = () => contents.map((rows, index) => layerMarks(chart, index, rows, selections[index], model.locale));
  const state = selectionKey(chart) + chart.datasets.map((_, index) => choicesKey(chart, index)).join("");
  // A hidden chart drops the drawing of another state, so that it is never revealed or printed.
  if (isEmpty || (!chart.size && state !== (chart.drawnState ?? ""))) plot.replaceChildren();
  chart.drawnState = state;
  chart.makeMarks = isEmpty ? undefined : marks;
  if (!isEmpty && chart.size) await draw(chart, vega, marks());
  renderSelection(chart);
}

/** @param {ChartView} chart */
export function print(chart) {
  const { makeMarks } = chart;
  const { vega } = window;
  if (!makeMarks || !vega || isInHiddenBranch(chart.element)) return;
  addPaperCopies(chart, (plot, size) => {
    const copy = { ...chart, plot, size };
    copy.vegaView = copy.drawnSize = copy.drawnColors = copy.points = undefined;
    const view = updateView(copy, vega, makeMarks());
    // `run` lays the chart out at once, but has no public way to render it before a promise resolves.
    view.resize().run().initialize(plot)._renderer.render(view.scenegraph().root);
    tidyDrawing(plot);
    renderSelection(copy);
    return view;
  });
}

/**
 * @param {ChartView} chart
 * @param {Vega} vega
 * @param {Mark[][]} marksByLayer
 */
async function draw(chart, vega, marksByLayer) {
  const isFirstDraw = !chart.vegaView;
  const view = updateView(chart, vega, marksByLayer);
  // The first draw is in a detached element, so that the build's SVG stays until its replacement is complete.
  if (isFirstDraw) view.initialize(create("div"));
  await view.resize().runAsync();
  const container = view.container();
  if (container.parentNode !== chart.plot) chart.plot.replaceChildren(container);
  tidyDrawing(container);
}

/**
 * Returns a chart's Vega view, with these marks and the chart's size. It is created on first use.
 * @param {ChartView} chart
 * @param {Vega} vega
 * @param {Mark[][]} marksByLayer
 */
function updateView(chart, vega, marksByLayer) {
  const { plot, size } = chart;
  const view = (chart.vegaView ??= new vega.View(vega.parse(chart.spec), { renderer: "svg", hover: chart.isCustom }));
  const allMarks = marksByLayer.flat();
  const colors = assignColors(chart, allMarks, model);
  if (!chart.isCustom) {
    /** @type {Map<string | null, number>} */
    const ranks = new Map(colors.map(([series], rank) => [series, rank]));
    for (const mark of allMarks) mark.rank = ranks.get(mark.series) ?? 0;
  }
  marksByLayer.forEach((marks, index) => view.data(`rows${index}`, marks));
  if (chart.drawnColors !== String(colors)) {
    chart.drawnColors = String(colors);
    view.signal("series", colors.map(([series]) => series));
    view.signal("colors", colors.map(([, color]) => color));
  }
  if (size && chart.drawnSize !== String(size)) {
    chart.drawnSize = String(size);
    const [width, height] = size;
    view.signal("box", width);
    if (plot.matches(".fitted")) view.width(width).height(height);
  }
  return view;
}

/** @param {HTMLElement} container */
function tidyDrawing(container) {
  // Vega refers to a gradient by the page's whole URL, which changes with the inputs.
  for (const name of ["fill", "stroke"]) {
    for (const shape of findAll(container, `[${name}*="#gradient"]`)) {
      shape.setAttribute(name, shape.getAttribute(name)?.replace(/\(.*#/, "(#") ?? "");
    }
  }
  // Vega labels its container as a document, but the plot around it has the chart's label already.
  for (const name of ["role", "aria-roledescription", "aria-label"]) container.removeAttribute(name);
  // Vega names the roles of its parts, such as "axis", only in English.
  const described = /^en\b/.test(model.locale.tag) ? [] : findAll(container, "[aria-roledescription]");
  for (const part of described) part.removeAttribute("aria-roledescription");
}
