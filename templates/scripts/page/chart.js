// Charts. Vega takes over from the SVG that the build drew, and after that it only gets new rows and sizes.

import { allDatasetRows } from "./data.js";
import { create, find, findAll } from "./dom.js";
import { loadVega } from "./files.js";
import { selectionTest } from "./logic/choices.js";
import { assignColors, layerMarks } from "./logic/marks.js";
import { layerRows } from "./logic/omissions.js";
import { listenToPointer, renderSelection } from "./pointer.js";
import { requestRender } from "./scheduler.js";
import { inputNamed, model } from "./state.js";

/** @import { ChartView, Mark, Vega } from "./types.js" */

const resizeObserver = new ResizeObserver(() => requestRender());

/** @param {ChartView} chart */
export function listenToChart(chart) {
  const { element, plot } = chart;
  plot.tabIndex = 0;
  plot.role = "group";
  plot.ariaLabel = `${element.querySelector("h2")?.textContent ?? "Chart"}. The arrow keys read its values.`;
  resizeObserver.observe(plot);
  listenToPointer(chart);
}

export function stopObservingCharts() {
  resizeObserver.disconnect();
}

/** @param {ChartView} chart */
export function measureChart(chart) {
  const { plot } = chart;
  const isVisible = plot.clientWidth > 0 && !plot.closest("details:not([open])");
  chart.size = isVisible ? [plot.clientWidth, plot.matches(".fitted") ? plot.clientHeight : 0] : undefined;
}

/** @param {ChartView} chart */
export async function renderChart(chart) {
  const [tables, vega] = await Promise.all([allDatasetRows(chart), loadVega()]);
  const { element, plot, layers } = chart;
  const contents = layers.map((_, index) => layerRows(chart, index, tables, model.locale));

  chart.notes = [...new Set(contents.flatMap(({ notes }) => notes))];
  const note = find(element, ".chart-note");
  note.textContent = chart.notes.join(" ");
  note.hidden = !chart.notes.length;

  const isEmpty = !contents.some(({ rows }, index) => rows.length && !layers[index].isAnnotation);
  plot.classList.toggle("no-rows", isEmpty);
  plot.nextElementSibling?.toggleAttribute("hidden", !isEmpty);
  chart.points = undefined;
  if (isEmpty) {
    plot.replaceChildren();
  } else {
    await draw(chart, vega, layers.map(({ select }, index) => {
      const isSelected = select && selectionTest(inputNamed(select.input), select, chart.datasets[index].columns);
      return layerMarks(chart, index, contents[index], isSelected, model.locale);
    }));
  }
  renderSelection(chart);
}

/**
 * @param {ChartView} chart
 * @param {Vega} vega
 * @param {Mark[][]} marksByLayer
 */
async function draw(chart, vega, marksByLayer) {
  const { plot, size } = chart;
  const isFirstDraw = !chart.vegaView;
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

  // The first draw is in a detached element, so that the build's SVG stays until its replacement is complete.
  if (isFirstDraw) view.initialize(create("div"));
  await view.resize().runAsync();
  const container = view.container();
  if (container.parentNode !== plot) plot.replaceChildren(container);
  // Vega refers to a gradient by the page's whole URL, which changes with the inputs.
  for (const name of ["fill", "stroke"]) {
    for (const shape of findAll(container, `[${name}*="#gradient"]`)) {
      shape.setAttribute(name, shape.getAttribute(name)?.replace(/\(.*#/, "(#") ?? "");
    }
  }
  // Vega labels its container as a document, but the plot around it has the chart's label already.
  for (const name of ["role", "aria-roledescription", "aria-label"]) container.removeAttribute(name);
}
