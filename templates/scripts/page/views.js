// Connects the page's elements to the views of its model, and renders the views that are out of date.

import { addCsvAction } from "./actions.js";
import { anchorsIn } from "./anchors.js";
import { choicesKey, datasetRows } from "./data.js";
import { create, find, findAll, isInHiddenBranch } from "./dom.js";
import { load } from "./files.js";
import { textHtml } from "./logic/html.js";
import { ViewError } from "./queries.js";
import { handlerOf, loadScript } from "./scripts.js";
import { inputs, model, page, setModel } from "./state.js";
import { renderTabs } from "./tabs.js";
import { updateSharedLinks } from "./url.js";
import { renameVariants } from "./variants.js";

/** @import { PageData, View } from "./types.js" */

const VIEW_SCRIPTS = ["input", "chart", "grid", "value", "drill"];

/**
 * The views in document order.
 * @type {View[]}
 */
export let views = [];

/**
 * The page that `views` are for. It lags behind while a script or the model fails to load.
 * @type {PageData | undefined}
 */
let mountedPage;

/**
 * Loads a page's model, which it returns, and the scripts for its kinds of view.
 * @param {PageData} data
 */
export async function loadViews({ model: source, scripts }) {
  const names = VIEW_SCRIPTS.filter((name) => name in scripts);
  const [loaded] = await Promise.all([load(source), ...names.map((name) => loadScript(name, scripts[name]))]);
  return loaded;
}

/** Creates a view for each element that has one. */
export async function mountViews() {
  const loaded = await loadViews(page);
  if (loaded) setModel(loaded);
  mountedPage = page;
  views = page.model ? findAll(document, "[data-view]").map(createView) : [];

  inputs.clear();
  const inputViews = views.filter((view) => view.script === "input");
  inputViews.sort((a, b) => Number(a.element.dataset.view) - Number(b.element.dataset.view));
  for (const input of inputViews) inputs.set(input.name, input);

  for (const view of views) {
    if (view.element.matches("figure") && view.datasets.length) addCsvAction(view);
    handlerOf(view)?.mount?.(view);
  }
}

/** Brings the whole page up to date with the query string. */
export async function renderViews() {
  if (mountedPage !== page) await mountViews();
  for (const input of inputs.values()) await render(input);
  // Branches come first, from the outside in, as they decide which other views are visible.
  for (const branch of views.filter((view) => view.script === "switch")) await renderIfStale(branch);
  renameVariants();
  renderTabs();
  // The Reset button may move the charts, so the inputs come first.
  for (const view of new Set([...inputs.values(), ...views])) handlerOf(view)?.prepare?.(view);
  const charts = views.filter((view) => view.script === "chart");
  const others = views.filter((view) =>
    ["text", "value", "grid"].includes(view.script) && !view.element.closest("dialog:not([open])"));
  // Charts ask for their rows first, so that the worker computes those of the other views while they are drawn.
  const drawn = renderAll(charts.filter((chart) => chart.size));
  await allEnded([drawn, renderAll(others).then(() => updateSharedLinks(document.body))]);
  // Hidden charts come last. They only get their rows, in case the page is printed.
  await renderAll(charts.filter((chart) => !chart.size));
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
  // The build may leave a hidden variant empty.
  const renderedKey = element.closest("[data-variant][hidden]") ? null : "";
  const mounted = { element, firstDataset: Number(element.dataset.firstDataset), renderedKey };
  if (viewModel.script === "input") return { ...viewModel, ...mounted, options: [], defaults: [], chosen: [] };
  if (viewModel.script === "chart") return { ...viewModel, ...mounted, plot: find(element, ".plot") };
  return { ...viewModel, ...mounted };
}

/**
 * Returns a key for all that a view's content depends on. It is empty for the content that the build wrote.
 * @param {View} view
 */
function stateKey(view) {
  return (handlerOf(view)?.stateKey?.(view) ?? "") + view.datasets.map((_, index) => choicesKey(view, index)).join("");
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
  if (view.script === "text") {
    const [row = []] = await datasetRows(view, 0);
    element.innerHTML = textHtml(view, row, model.locale, page.root, anchorsIn(element));
  } else if (view.script === "switch") {
    // The dataset holds the condition of an `if`, or the number of iterations of a `for`.
    const [row] = await datasetRows(view, 0);
    const isReached = Number(row?.[0]) > Number(element.dataset.above);
    element.hidden = "otherwise" in element.dataset ? isReached : !isReached;
  } else {
    await handlerOf(view)?.render(view);
  }
}
