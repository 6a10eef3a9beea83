// Connects the page's elements to the views of its model, and renders the views that are out of date.

import { addActions } from "./actions.js";
import { listenToChart, measureChart, renderChart } from "./chart.js";
import { renderInput, renderResetButtons } from "./controls.js";
import { allDatasetRows, choicesKey, datasetRows } from "./data.js";
import { create, find, findAll, isInHiddenBranch } from "./dom.js";
import { load } from "./files.js";
import { listenToGrid, renderGrid } from "./grid.js";
import { isAtDefault } from "./logic/choices.js";
import { textHtml, valueHtml } from "./logic/html.js";
import { selectionInput } from "./pointer.js";
import { ViewError } from "./queries.js";
import { inputs, model, page, setModel, setPage } from "./state.js";
import { renderTabs } from "./tabs.js";
import { updateSharedLinks } from "./url.js";

/** @import { View } from "./types.js" */

/**
 * The views in document order.
 * @type {View[]}
 */
export let views = [];

/** Reads the page's data, and creates a view for each element that has one. */
export async function mountViews() {
  setPage(JSON.parse(find(document, "script#dmgen-page").textContent));
  if (page.model) setModel(await load(page.model));
  views = page.model ? findAll(document, "[data-view]").map(createView) : [];

  inputs.clear();
  const inputViews = views.filter((view) => view.script === "input");
  inputViews.sort((a, b) => Number(a.element.dataset.view) - Number(b.element.dataset.view));
  for (const input of inputViews) inputs.set(input.name, input);

  for (const view of views) {
    if (view.script === "grid") listenToGrid(view);
    if (view.script === "chart") listenToChart(view);
    if (view.element.matches("figure") && view.datasets.length) addActions(view);
  }
}

/** Brings the whole page up to date with the query string. */
export async function renderViews() {
  for (const input of inputs.values()) await renderInput(input);
  // Branches come first, from the outside in, as they decide which other views are visible.
  for (const branch of views.filter((view) => view.script === "switch")) await renderIfStale(branch);
  renderTabs();
  renderResetButtons();
  // Measuring after the other views have changed would make the browser lay out the page twice.
  const charts = views.filter((view) => view.script === "chart");
  charts.forEach(measureChart);
  const others = views.filter((view) => ["text", "value", "grid"].includes(view.script));
  // Charts ask for their rows first, so that the worker computes those of the other views while they are drawn.
  const drawn = renderAll(charts.filter((chart) => chart.size));
  await allEnded([drawn, renderAll(others).then(() => updateSharedLinks(document.body))]);
}

/** @param {View[]} some */
function renderAll(some) {
  return allEnded(some.map(renderIfStale));
}

/**
 * Is like `Promise.all`, but fails only once all have ended, so that no view's render outlives that of the page.
 * @param {Promise<void>[]} promises
 */
async function allEnded(promises) {
  for (const outcome of await Promise.allSettled(promises)) {
    if (outcome.status === "rejected") throw outcome.reason;
  }
}

/**
 * @param {HTMLElement} element
 * @returns {View}
 */
function createView(element) {
  const viewModel = model.views[Number(element.dataset.view)];
  const mounted = { element, firstDataset: Number(element.dataset.firstDataset), renderedKey: "" };
  if (viewModel.script === "input") return { ...viewModel, ...mounted, options: [], defaults: [], chosen: [] };
  if (viewModel.script === "chart") return { ...viewModel, ...mounted, plot: find(element, ".plot") };
  return { ...viewModel, ...mounted };
}

/**
 * Returns a key for all that a view's content depends on. It is empty for the content that the build wrote.
 * @param {View} view
 */
function stateKey(view) {
  const input = selectionInput(view);
  const selection = !input || isAtDefault(input) ? "" : `|${input.chosen}`;
  const choices = view.datasets.map((_, index) => choicesKey(view, index)).join("");
  return (view.script === "chart" ? String(view.size) : "") + choices + selection;
}

/** @param {View} view */
async function renderIfStale(view) {
  const key = stateKey(view);
  if (key === view.renderedKey || isInHiddenBranch(view.element.parentElement)) return;
  view.renderedKey = key;
  try {
    await render(view);
    showViewError(view, "");
  } catch (error) {
    if (error instanceof ViewError && view.element.matches("figure")) return showViewError(view, error.message);
    view.renderedKey = null;
    throw error;
  }
}

/**
 * Shows a message in place of a figure's content, or removes it if the message is empty.
 * @param {View} view
 * @param {string} textContent
 */
function showViewError(view, textContent) {
  view.error?.remove();
  view.error = textContent ? create("p", { className: "empty view-error", role: "status", textContent }) : undefined;
  if (view.error) view.element.append(view.error);
}

/** @param {View} view */
async function render(view) {
  const { element } = view;
  if (view.script === "chart") {
    await renderChart(view);
  } else if (view.script === "grid") {
    await renderGrid(view);
  } else if (view.script === "value") {
    const tables = await allDatasetRows(view);
    find(element, ".body").innerHTML = valueHtml(view, tables, model.locale);
  } else if (view.script === "text") {
    const [row = []] = await datasetRows(view, 0);
    element.innerHTML = textHtml(view, row, model.locale, page.root);
  } else if (view.script === "switch") {
    // The dataset holds the condition of an `if`, or the number of iterations of a `for`.
    const [row] = await datasetRows(view, 0);
    const isReached = Number(row?.[0]) > Number(element.dataset.above);
    element.hidden = "otherwise" in element.dataset ? isReached : !isReached;
  }
}
