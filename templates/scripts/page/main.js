// The entry point of the page script: defines the public `dmgen` object, adds the listeners and renders the page.
//
// Browsers do not load modules from file://, so sites get these modules as classic scripts: ../page.min.js, and
// one for each folder that has an index.js, which scripts.js loads on the pages that use it.
// Run `python3 dev.py scripts` after a change. The modules in logic/ use no DOM, and tests/scripts/ tests them in Node.

import { listenToAnchors } from "./anchors.js";
import { prefetchNearControls, visibleTables } from "./data.js";
import { find, isInHiddenBranch } from "./dom.js";
import { receive } from "./files.js";
import { listenToHeader } from "./header.js";
import { toObjects } from "./logic/tables.js";
import { listenToPrinting } from "./print/page.js";
import { refresh } from "./refresh.js";
import { afterPaint, enqueue, setRenderer } from "./scheduler.js";
import { define, loadScript } from "./scripts.js";
import { page, setPage } from "./state.js";
import { listenToTabs } from "./tabs.js";
import { listenToHistory, markEarlyClicks, ready, setInputs } from "./url.js";
import { renderViews, views } from "./views.js";

/**
 * Returns the rows that a visualization, or a layer of a chart, shows. One in a hidden branch has none.
 * @param {string} id
 */
async function data(id) {
  await ready();
  const named = views.filter(({ element }) =>
    element.matches("figure, .prose") && element.closest("[data-viz]")?.getAttribute("data-viz") === id);
  const visible = named.find((view) => !isInHiddenBranch(view.element));
  if (visible) return (await visibleTables(visible)).flatMap(toObjects);
  for (const view of views.filter(({ element }) => !element.closest("[data-variant][hidden]"))) {
    const layer = view.script === "chart" ? view.layers.findIndex((each) => each.id === id) : -1;
    if (layer >= 0) return toObjects((await visibleTables(view))[layer]);
  }
  if (named.length) return [];
  throw new Error(`This page has no visualization with the id "${id}".`);
}

async function start() {
  // The controls must respond at once. A failure to load their script is reported when the views are mounted.
  if ("input" in page.scripts) loadScript("input").catch(() => {});
  // The charts from the build are painted before any other work.
  if (!location.search && document.querySelector(".plot svg")) await afterPaint();
  try {
    await renderViews();
  } catch (error) {
    // The page still has the default numbers, and the URL asks for others.
    if (location.search) document.documentElement.classList.add("out-of-date");
    throw error;
  } finally {
    // base.html sets this class to hide the default numbers while the URL asks for others.
    document.documentElement.classList.remove("awaiting-inputs");
  }
}

window.dmgen = { ready, data, set: setInputs, receive, define, refresh: (html) => enqueue(() => refresh(html)) };

// `dmgen.data` may return a BigInt, on which JSON.stringify would throw.
BigInt.prototype.toJSON ??= function () {
  return (JSON.rawJSON ?? String)(String(this));
};

setPage(JSON.parse(find(document, "script#dmgen-page").textContent));
setRenderer(renderViews);
listenToHistory();
markEarlyClicks();
listenToTabs();
listenToHeader();
listenToPrinting();
prefetchNearControls();
enqueue(start);
listenToAnchors();
