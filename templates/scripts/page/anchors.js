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
  const exact = findAll(document, ":target")[0];
  const name = comparable(new URLSearchParams(`=${location.hash.slice(1)}`).get(""));
  if (!name || exact?.offsetParent) return;
  const shown = findAll(document, "main :is([data-anchor][id], [data-viz])").filter((each) => !isInHiddenBranch(each));
  // A heading's id may differ from its words: it has no value that an input changes, and may have gained a number.
  const target = exact && !isInHiddenBranch(exact) ? exact
    : shown.find((each) => comparable(each.dataset.viz ?? each.textContent) === name) ??
      shown.find((each) => comparable(each.id.replace(/-\d+$/, "")) === name);
  if (!target) return;
  openTabsAround(target);
  target.scrollIntoView();
}

/** @param {string | null} name */
function comparable(name) {
  return name?.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}
