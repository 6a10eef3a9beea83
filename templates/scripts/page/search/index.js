// The results of the site's search. This script loads when a viewer first uses the search box.

import { create, findAll } from "../dom.js";
import { load } from "../files.js";
import { escapeHtml } from "../logic/html.js";
import { searchPages } from "../logic/page_search.js";
import { foldText } from "../logic/search.js";
import { translate } from "../logic/words.js";
import { page } from "../state.js";
import { updateSharedLinks } from "../url.js";

/** @import { SearchEntry } from "../types.js" */

const FIRST_RESULTS = 12;
const FURTHER_RESULTS = 100;

/** @param {HTMLInputElement} field */
export async function showResults(field) {
  const pages = await load(page.search);
  const query = foldText(field.value.trim());
  const list = field.nextElementSibling;
  if (!list) return;
  list.toggleAttribute("hidden", !query);
  renderResults(list, searchPages(pages, query), FIRST_RESULTS);
}

/**
 * @param {Element} list
 * @param {SearchEntry[]} matches
 * @param {number} shown
 */
function renderResults(list, matches, shown) {
  list.innerHTML = matches.slice(0, shown).map(([title, url, place]) => {
    const detail = place && ` <small>${escapeHtml(place)}</small>`;
    return `<a href="${escapeHtml(page.root + url)}">${escapeHtml(title)}${detail}</a>`;
  }).join("");
  updateSharedLinks(list);
  if (!matches.length) list.append(create("p", { role: "status", textContent: translate("No page matches") }));
  if (matches.length <= shown) return;

  const { format } = new Intl.NumberFormat(document.documentElement.lang || undefined);
  const textContent = translate("{shown} of {count} matches", { shown: format(shown), count: format(matches.length) });
  const onclick = () => {
    renderResults(list, matches, shown + FURTHER_RESULTS);
    findAll(list, "a")[shown].focus();
  };
  const footer = create("div", { className: "more" });
  footer.append(
    create("span", { role: "status", textContent }),
    create("button", { type: "button", textContent: translate("Show more"), onclick }),
  );
  list.append(footer);
}
