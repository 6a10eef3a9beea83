// Replaces the page's content with a newer version without a reload, and keeps what the viewer has set up.

import { stopObservingCharts } from "./chart.js";
import { findAll } from "./dom.js";
import { load } from "./files.js";
import { afterPaint } from "./scheduler.js";
import { page } from "./state.js";
import { openTab } from "./tabs.js";
import { mountViews, renderViews, views } from "./views.js";

/** @import { ChartView, GridView, PageData } from "./types.js" */

const REPLACED_PARTS = ["header.bar", "main", "footer.foot", "#dmgen-page"];

/** @param {string} [html] The new page. By default it is fetched. */
export async function refresh(html) {
  html ??= await (await fetch(location.href, { cache: "no-store" })).text();
  const next = new DOMParser().parseFromString(html, "text/html");
  /** @type {Partial<PageData>} */
  const nextPage = JSON.parse(next.getElementById("dmgen-page")?.textContent ?? "{}");
  if (nextPage.assetsDigest !== page.assetsDigest) return location.reload();
  // With the model loaded first, no frame is painted between the old charts and the new ones.
  await load(nextPage.model);

  const oldViews = views;
  const scroll = { left: scrollX, top: scrollY };
  const focusedId = document.activeElement?.id ?? "";
  stopObservingCharts();
  replaceContent(next);
  await mountViews();
  for (const old of oldViews) {
    if (old.script === "grid") restoreGrid(old);
    if (old.script === "chart") restoreChart(old);
  }
  scrollTo(scroll);
  document.getElementById(focusedId)?.focus({ preventScroll: true });
  // For the default inputs the new HTML has the right numbers, so it is painted without waiting for the charts.
  if (!location.search) await afterPaint();
  await renderViews();
}

/**
 * Swaps in the new content, with the same tabs and details open.
 * @param {Document} next
 */
function replaceContent(next) {
  const openTabIds = findAll(document, "[role=tab][aria-selected=true]").map((tab) => tab.id);
  const wasOpen = findAll(document, "details.card").map((details) => details.hasAttribute("open"));
  document.title = next.title;
  for (const selector of REPLACED_PARTS) {
    document.querySelector(selector)?.replaceWith(next.querySelector(selector) ?? "");
  }
  // DOMParser has scripting off, so it turns the content of <noscript> into elements.
  for (const fallback of findAll(document, "main noscript")) fallback.remove();
  findAll(document, "details.card").slice(0, wasOpen.length)
    .forEach((details, index) => details.toggleAttribute("open", wasOpen[index]));
  for (const id of openTabIds) {
    const tab = document.getElementById(id);
    if (tab) openTab(tab);
  }
}

/**
 * Copies a grid's search to its successor, and also its sort and page if the number of columns is the same.
 * @param {GridView} old
 */
function restoreGrid(old) {
  const grid = views.filter((view) => view.script === "grid")
    .find((each) => each.element.dataset.viz === old.element.dataset.viz);
  if (!grid) return;
  const search = grid.element.querySelector("input");
  if (search) search.value = old.element.querySelector("input")?.value ?? "";
  if (grid.cells.length === old.cells.length) {
    grid.sort = old.sort;
    grid.start = old.start;
  }
  if (grid.sort || grid.start || search?.value) grid.renderedKey = null;
}

/**
 * Shows a chart's drawing in its successor until that is drawn. The Vega view is reused if the spec is the same.
 * @param {ChartView} old
 */
function restoreChart(old) {
  if (!old.vegaView) return;
  const chart = views.filter((view) => view.script === "chart")
    .find((each) => each.element.dataset.viz === old.element.dataset.viz && !each.vegaView);
  chart?.plot.replaceChildren(old.vegaView.container());
  if (chart && JSON.stringify(chart.spec) === JSON.stringify(old.spec)) chart.vegaView = old.vegaView;
  else old.vegaView.finalize();
}
