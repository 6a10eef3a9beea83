// The top bar or the sidebar of every page (navigation, search and theme), and the popovers that it and the pickers open.

import { create, delegate, findAll } from "./dom.js";
import { translate } from "./logic/words.js";
import { loadScript } from "./scripts.js";
import { page } from "./state.js";

const SEARCH_FIELD = ".search input";

export function listenToHeader() {
  mountHeader();
  delegate("click", (target) => {
    if (target.matches(".theme")) toggleTheme();
    if (target.matches(".menu")) requestAnimationFrame(scrollToCurrentLink);
    const folder = target.parentElement;
    // The click has not yet folded or unfolded it.
    if (folder && target.matches("[data-folder] > summary")) remembered(folderKey(folder), !folder.hasAttribute("open"));
  });
  delegate("input", (target) => {
    if (target.matches(SEARCH_FIELD)) showSearchResults(target);
  });
  delegate("focusin", (target) => {
    closePopovers(target);
    // The drawer would cover what has the focus.
    if (!target.closest(".sidebar, .menu")) findAll(document, ".sidebar:popover-open")[0]?.hidePopover();
  });
  delegate("pointerdown", closePopovers);
  delegate("keydown", (target, event) => {
    if (handleKey(target, event.key)) event.preventDefault();
  });
}

/** Brings a new header into the state that the viewer left it in. */
export function mountHeader() {
  for (const folder of findAll(document, "[data-folder]:not(:has([aria-current]))")) {
    const wasOpen = remembered(folderKey(folder));
    if (wasOpen) folder.toggleAttribute("open", wasOpen === "true");
  }
  scrollToCurrentLink();
  // A single file defines its other scripts right after this one has run.
  if ("single_file" in page.scripts) queueMicrotask(checkSingleFile);
}

async function checkSingleFile() {
  /** @type {typeof import("./single_file/index.js")} */
  const { checkLinks } = await loadScript("single_file");
  await checkLinks();
}

/** A long sidebar scrolls, which could hide the link to the current page. */
function scrollToCurrentLink() {
  const link = findAll(document, ".sidebar [aria-current]").at(-1);
  const sidebar = link?.closest(".sidebar");
  const { bottom = 0 } = link?.getBoundingClientRect() ?? {};
  if (sidebar && bottom > innerHeight) sidebar.scrollTop += bottom - innerHeight / 2;
}

/** @param {HTMLElement} folder */
function folderKey(folder) {
  return `dmgen-folder:${folder.dataset.folder}`;
}

/**
 * Returns a value that lasts while the tab is open, after setting it if one is given.
 * @param {string} key
 * @param {boolean} [value]
 */
function remembered(key, value) {
  try {
    if (value !== undefined) sessionStorage.setItem(key, String(value));
    return sessionStorage.getItem(key);
  } catch {
    // Some private windows have no storage.
    return null;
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

/** @param {Element} field */
async function showSearchResults(field) {
  try {
    /** @type {typeof import("./search/index.js")} */
    const { showResults } = await loadScript("search");
    if (field instanceof HTMLInputElement) await showResults(field);
  } catch (error) {
    console.error(error);
    const list = field.nextElementSibling;
    list?.replaceChildren(create("p", { role: "alert", textContent: translate("The search could not be loaded") }));
    list?.removeAttribute("hidden");
  }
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
    showSearchResults(target).then(() => menu.querySelector("a")?.click());
  } else {
    return false;
  }
  return true;
}
