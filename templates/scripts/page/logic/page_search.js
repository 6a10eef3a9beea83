// The search over a site's pages.

import { foldText } from "./search.js";

/** @import { SearchEntry } from "../types.js" */

/** @type {WeakMap<SearchEntry, string>} */
const searchTexts = new WeakMap();

/**
 * Returns the pages that have every word in their title or their place in the menu. Exact titles come first, then prefixes.
 * @param {SearchEntry[]} pages
 * @param {string} query Folded and trimmed.
 */
export function searchPages(pages, query) {
  if (!query) return [];
  const words = query.split(/\s+/);
  /** @type {SearchEntry[][]} */
  const [exact, prefixed, others] = [[], [], []];
  for (const entry of pages) {
    const [title, , place] = entry;
    const text = searchTexts.get(entry) ?? foldText(`${title} ${place}`);
    searchTexts.set(entry, text);
    if (!words.every((word) => text.includes(word))) continue;
    const folded = foldText(title);
    (folded === query ? exact : folded.startsWith(query) ? prefixed : others).push(entry);
  }
  return [...exact, ...prefixed, ...others];
}
