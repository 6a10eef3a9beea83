// The bar at the top of every page (navigation, search and theme), and the popovers that it and the pickers open.

import { load } from "./files.js";
import { delegate, findAll } from "./dom.js";
import { escapeHtml } from "./logic/html.js";
import { foldText, searchPages } from "./logic/search.js";
import { page } from "./state.js";
import { updateSharedLinks } from "./url.js";

const SEARCH_FIELD = ".search input";

export function listenToHeader() {
  requestAnimationFrame(scrollToCurrentLinks);
  delegate("click", (target) => {
    if (target.matches(".theme")) toggleTheme();
  });
  delegate("input", (target) => {
    if (target instanceof HTMLInputElement && target.matches(SEARCH_FIELD)) renderSearchResults(target);
  });
  delegate("focusin", closePopovers);
  delegate("pointerdown", closePopovers);
  delegate("keydown", (target, event) => {
    if (handleKey(target, event.key)) event.preventDefault();
  });
}

/** On a narrow screen the rows of links scroll sideways, which could hide the link to the current page. */
function scrollToCurrentLinks() {
  for (const link of findAll(document, "nav > [aria-current]")) {
    if (link.parentElement) link.parentElement.scrollLeft = link.offsetLeft + (link.offsetWidth - innerWidth) / 2;
  }
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  try {
    localStorage.setItem("dmgen-theme", dataset.theme);
  } catch {
    // Some private windows have no storage. The choice then lasts for this page only.
  }
}

/** @param {HTMLInputElement} field */
async function renderSearchResults(field) {
  const pages = await load(page.search);
  const query = foldText(field.value.trim());
  const links = searchPages(pages, query).map(([title, url, program]) => {
    const detail = program === title ? "" : ` <small>${escapeHtml(program)}</small>`;
    return `<a href="${escapeHtml(page.root + url)}">${escapeHtml(title)}${detail}</a>`;
  });
  const list = field.nextElementSibling;
  if (!list) return;
  list.toggleAttribute("hidden", !query);
  list.innerHTML = links.join("") || "<p>No page matches</p>";
  updateSharedLinks(list);
}

/** @param {Element | null} except A popover stays open if its parent contains this element. */
function closePopovers(except) {
  for (const popover of findAll(document, ".popover")) {
    const parent = popover.parentElement;
    if (parent?.contains(except)) continue;
    if (parent instanceof HTMLDetailsElement) parent.open = false;
    else popover.hidden = true;
  }
}

/**
 * Handles "/", which focuses the search, and the keys that move through a popover. Returns whether the key was used.
 * @param {Element} target
 * @param {string} key
 */
function handleKey(target, key) {
  if (key === "/" && !target.matches("input, select, textarea")) {
    findAll(document, SEARCH_FIELD)[0]?.focus();
    return true;
  }
  const menu = target.closest(".search, details:has(> .popover)");
  if (!menu) return false;
  const items = findAll(menu, "summary, input:not([hidden]), a, button");
  if (key === "Escape") {
    items[0].focus();
    closePopovers(null);
  } else if (key === "ArrowDown" || key === "ArrowUp") {
    items[items.findIndex((item) => item === target) + (key === "ArrowDown" ? 1 : -1)]?.focus();
  } else if (key === "Enter" && target.matches(SEARCH_FIELD)) {
    items[1]?.click();
  } else {
    return false;
  }
  return true;
}
