// Replaces the page's content with a newer version without a reload, and keeps what the viewer has set up.

import { findAll } from "./dom.js";
import { mountHeader } from "./header.js";
import { afterPaint } from "./scheduler.js";
import { handlerOf } from "./scripts.js";
import { page, setPage } from "./state.js";
import { openTab } from "./tabs.js";
import { shownId } from "./variants.js";
import { loadViews, mountViews, renderViews, views } from "./views.js";

/** @import { PageData } from "./types.js" */

const REPLACED_PARTS = ["header.bar", "main", "footer.foot", "#dmgen-page"];

/** @param {string} [html] The new page. By default it is fetched. */
export async function refresh(html) {
  html ??= await (await fetch(location.href, { cache: "no-store" })).text();
  const next = new DOMParser().parseFromString(html, "text/html");
  /** @type {PageData} */
  const nextPage = JSON.parse(next.getElementById("dmgen-page")?.textContent ?? "{}");
  if (nextPage.assetsDigest !== page.assetsDigest) return location.reload();
  // With the model loaded first, no frame is painted between the old charts and the new ones.
  await loadViews(nextPage);

  const oldViews = views;
  const scroll = { left: scrollX, top: scrollY };
  const focusedId = document.activeElement?.id ?? "";
  for (const old of oldViews) handlerOf(old)?.unmount?.(old);
  replaceContent(next);
  setPage(nextPage);
  mountHeader();
  await mountViews();
  const unclaimed = new Set(views);
  for (const old of oldViews) {
    const successor = [...unclaimed].find(({ script, element }) =>
      script === old.script && shownId(element) === shownId(old.element));
    if (successor) unclaimed.delete(successor);
    handlerOf(old)?.restore?.(old, successor);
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
