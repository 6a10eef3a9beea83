// Links within a page. dmgen/views/anchors.py gives headings and footnotes their ids.

import { delegate, findAll, isInHiddenBranch } from "./dom.js";
import { afterQueuedTasks } from "./scheduler.js";
import { openTabsAround } from "./tabs.js";

/**
 * Returns the ids and the URLs that the build gave to the anchors of a text, which keeps them in each render.
 * @param {Element} text
 */
export function anchorsIn(text) {
  return findAll(text, "[data-anchor]").map((each) => each.id || (each.getAttribute("href") ?? ""));
}

/** Call it once the first render is queued, as that decides which branches are hidden. */
export function listenToAnchors() {
  if (location.hash) afterQueuedTasks().then(revealAnchor);
  addEventListener("hashchange", revealAnchor);
  // A link to the current anchor changes no URL.
  delegate("click", (target) => {
    if (target.closest("a")?.href === location.href) revealAnchor();
  });
}

/** Shows the heading or the view that the URL names, where the browser does not: in a closed tab, for example. */
function revealAnchor() {
  const name = new URLSearchParams(`=${location.hash.slice(1)}`).get("")?.toLowerCase().replaceAll(" ", "-");
  if (!name) return;
  const named = findAll(document, "main :is([data-anchor][id], [data-viz])").filter((each) => !isInHiddenBranch(each));
  const idOf = (/** @type {HTMLElement} */ each) => (each.id || (each.dataset.viz ?? "")).toLowerCase();
  const exact = findAll(document, ":target")[0];
  if (exact?.offsetParent) return;
  // The first heading of this name may be in a hidden branch, and a reserved name has a prefix.
  const target = exact && !isInHiddenBranch(exact) ? exact : named.find((each) => idOf(each) === name) ??
    named.find((each) => idOf(each).replace(/^section-|-\d+$/g, "") === name);
  if (!target) return;
  openTabsAround(target);
  target.scrollIntoView();
}
