// Tabs and other containers that hide their content.

import { delegate, findAll, isInHiddenBranch } from "./dom.js";
import { requestRender } from "./scheduler.js";

/** @param {Element} opened */
export function openTab(opened) {
  for (const tab of tabsInList(opened)) {
    const isOpen = tab === opened;
    tab.ariaSelected = String(isOpen);
    tab.tabIndex = isOpen ? 0 : -1;
    panelOf(tab)?.classList.toggle("open", isOpen);
  }
}

/**
 * Opens the tabs and the details that an element is in.
 * @param {Element} element
 */
export function openTabsAround(element) {
  for (const tab of findAll(document, "[role=tab]")) if (panelOf(tab)?.contains(element)) openTab(tab);
  for (const details of findAll(document, "details")) if (details.contains(element)) details.setAttribute("open", "");
  requestRender();
}

/** Hides the tabs of hidden branches. If such a tab was open, the first visible one opens instead. */
export function renderTabs() {
  const tabs = findAll(document, "[role=tab]");
  for (const tab of tabs) tab.hidden = isInHiddenBranch(panelOf(tab));
  for (const tab of tabs) {
    const replacement = tab.hidden && tab.ariaSelected === "true" && tabsInList(tab).find((each) => !each.hidden);
    if (replacement) openTab(replacement);
  }
}

export function listenToTabs() {
  delegate("click", (target) => {
    const tab = target.closest("[role=tab]");
    if (!tab) return;
    openTab(tab);
    requestRender();
  });
  delegate("keydown", (target, event) => {
    if (!target.matches("[role=tab]")) return;
    const tabs = tabsInList(target).filter((tab) => !tab.hidden);
    const index = tabs.findIndex((tab) => tab === target);
    const nextIndex = { ArrowRight: (index + 1) % tabs.length, ArrowLeft: index - 1, Home: 0, End: -1 }[event.key];
    if (nextIndex === undefined) return;
    event.preventDefault();
    tabs.at(nextIndex)?.focus();
    tabs.at(nextIndex)?.click();
  });
  // Opening a <details> may reveal a chart. The event does not bubble.
  addEventListener("toggle", requestRender, { capture: true });
}

/** @param {Element} tab */
function panelOf(tab) {
  return document.getElementById(tab.getAttribute("aria-controls") ?? "");
}

/**
 * Returns a tab and its siblings.
 * @param {Element} tab
 */
function tabsInList(tab) {
  return tab.parentElement ? findAll(tab.parentElement, ":scope > *") : [];
}
