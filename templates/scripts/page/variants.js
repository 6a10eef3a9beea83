// A view that follows a grain is on the page once for each grain. Only the variant that is shown has the view's id.

import { findAll } from "./dom.js";

// dmgen/site/parts.py marks the ids in the same way.
const HIDDEN = " (hidden)";

/**
 * Returns the id that a view has while it is shown.
 * @param {HTMLElement} element
 */
export function shownId(element) {
  return element.dataset.viz?.replace(HIDDEN, "");
}

export function renameVariants() {
  for (const element of findAll(document, "[data-variant] [data-viz]")) {
    element.dataset.viz = shownId(element) + (element.closest("[data-variant][hidden]") ? HIDDEN : "");
  }
}
