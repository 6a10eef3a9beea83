// Keeps the inputs' state in the query string. Controls write to it, and every render reads from it.

import { delegate, findAll } from "./dom.js";
import { parseChoice, serializeChoice, withSharedInputs } from "./logic/choices.js";
import { encodePath } from "./logic/links.js";
import { afterPaint, afterQueuedTasks, markOutOfDate, requestRender, untilIdle } from "./scheduler.js";
import { inputNamed, inputs, page } from "./state.js";

/** @import { InputView, Value } from "./types.js" */

// Browsers limit how often a page may change its URL, and a drag would change it in every frame.
const EDIT_DELAY_MILLISECONDS = 400;

/** Back and Forward replace this object, and every other change modifies it. */
export let query = new URLSearchParams(location.search);

/**
 * A query string that is not in the browser's history yet.
 * @type {string | null}
 */
let pendingSearch = null;

/**
 * The edit that made the pending query string.
 * @type {object | undefined}
 */
let pendingEdit;

/**
 * The edit that made the current history entry.
 * @type {object | undefined}
 */
let editOfEntry;
let editTimer = 0;

/**
 * Each link's href before shared inputs were added to it.
 * @type {WeakMap<Element, string>}
 */
const originalHrefs = new WeakMap();

/**
 * Sets an input's choice, and renders the page for it.
 * @param {InputView} input
 * @param {number[]} chosen
 * @param {object} [edit] Successive choices with the same object here share one history entry.
 */
export function choose(input, chosen, edit) {
  chooseTexts(input, serializeChoice(input, chosen), edit);
}

/**
 * Is like `choose`, for a choice that is written as in the URL.
 * @param {InputView} input
 * @param {string[]} texts
 * @param {object} [edit]
 */
export function chooseTexts(input, texts, edit) {
  setTexts(input.name, texts);
  applyQuery(edit);
}

/**
 * Changes an input within the current history entry, as a consequence of the choice that made that entry.
 * @param {InputView} input
 * @param {number[]} chosen
 */
export function amendChoice(input, chosen) {
  setTexts(input.name, serializeChoice(input, chosen));
  if (pendingSearch === null) history.replaceState(history.state, "", urlWith(String(query)));
  else pendingSearch = String(query);
}

/**
 * Returns the choice that the viewer has last asked for. While data loads, `input.chosen` is still an earlier one.
 * @param {InputView} input
 */
export function requestedChoice(input) {
  return parseChoice(input, query.getAll(input.name)) ?? input.defaults;
}

/**
 * Sets inputs, and resolves once every visible view shows them. The values are written as in the URL, and "" is All.
 * @param {Record<string, Value>} values
 */
export async function setInputs(values) {
  // The inputs are known only once the first task has read the page's data.
  if (!inputs.size) await afterQueuedTasks();
  for (const name of Object.keys(values)) inputNamed(name);
  for (const [name, value] of Object.entries(values)) {
    const texts = [value].flat().map((each) => String(each ?? "~null"));
    setTexts(name, texts.length ? texts : [""]);
  }
  applyQuery();
  await ready();
}

export function resetInputs() {
  for (const name of inputs.keys()) query.delete(name);
  applyQuery();
}

/** Resolves once every visible view, and the URL, show the current inputs. */
export async function ready() {
  // A chart may have been resized or revealed without any event having fired yet.
  requestRender();
  await untilIdle();
  pushHistory();
}

/** Marks a button that is pressed before the controls' script has loaded. Unlike a field, it keeps no state itself. */
export function markEarlyClicks() {
  delegate("click", (target) => target.matches(".control > .all") && target.setAttribute("data-clicked", ""));
}

export function listenToHistory() {
  addEventListener("popstate", () => {
    query = new URLSearchParams(location.search);
    pendingSearch = null;
    pendingEdit = editOfEntry = undefined;
    markOutOfDate();
    requestRender();
  });
}

/**
 * Adds the shared inputs to the links that lead to the program's other pages.
 * @param {Element} container
 */
export function updateSharedLinks(container) {
  if (!page.shared?.length) return;
  const [folder, ...others] = [page.folder ? `${encodePath(page.folder)}/` : "", ...(page.otherFolders ?? [])]
    .map((path) => new URL(`./${page.root}${path}`, location.href).href);
  /** @type {HTMLAnchorElement[]} */
  const links = findAll(container, "a[href]");
  for (const link of links) {
    const href = originalHrefs.get(link) ?? link.getAttribute("href") ?? "";
    originalHrefs.set(link, href);
    const isInside = (/** @type {string} */ url) => link.href.startsWith(url);
    if (href.startsWith("#") || !isInside(folder) || others.some(isInside)) continue;
    link.setAttribute("href", withSharedInputs(href, page.shared, query));
  }
}

/**
 * @param {string} name
 * @param {string[]} texts
 */
function setTexts(name, texts) {
  query.delete(name);
  for (const text of texts) query.append(name, text);
}

/** @param {object} [edit] */
function applyQuery(edit) {
  const continuesEdit = edit && edit === pendingEdit;
  // An earlier change may still be waiting for its history entry.
  if (!continuesEdit) pushHistory();
  pendingSearch = String(query);
  pendingEdit = edit;
  markOutOfDate();
  requestRender();
  if (continuesEdit) editTimer ||= setTimeout(pushHistory, EDIT_DELAY_MILLISECONDS);
  // Adding a history entry takes the browser longer than the render does, so it waits for the paint.
  else afterQueuedTasks().then(afterPaint).then(pushHistory);
}

/** @param {string} search */
function urlWith(search) {
  return Object.assign(new URL(location.href), { search });
}

function pushHistory() {
  clearTimeout(editTimer);
  editTimer = 0;
  if (pendingSearch === null) return;
  const url = urlWith(pendingSearch);
  pendingSearch = null;
  if (url.href === location.href) return;
  // The state holds the settings of the grids, which a change of an input keeps.
  if (pendingEdit && pendingEdit === editOfEntry) history.replaceState(history.state, "", url);
  else history.pushState(history.state, "", url);
  editOfEntry = pendingEdit;
}
