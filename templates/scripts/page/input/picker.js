// A searchable list that replaces a long or multiple select. The select stays in the page, visually hidden.

import { create, find, findAll } from "../dom.js";
import { positionsWhere } from "../logic/arrays.js";
import { toggle } from "../logic/choices.js";
import { escapeHtml } from "../logic/html.js";
import { foldText } from "../logic/search.js";
import { translate } from "../logic/words.js";
import { choose, requestedChoice } from "../url.js";

/** @import { InputView } from "../types.js" */

const MIN_OPTIONS_FOR_PICKER = 16;
const MIN_OPTIONS_FOR_SEARCH = 8;
const MAX_LISTED_OPTIONS = 200;
// The position of the entry "All".
const ALL = -1;

/**
 * Shows an input's choice in its picker, which is created when the select first needs one.
 * @param {InputView} input
 * @param {HTMLSelectElement} select
 */
export function renderPicker(input, select) {
  if (select.multiple || input.options.length >= MIN_OPTIONS_FOR_PICKER) input.picker ??= createPicker(input, select);
  const { picker, options } = input;
  if (!picker) return;
  const chosen = requestedChoice(input);
  const labels = chosen.map((each) => options[each].label);
  const summary = labels.length > 2 ? translate("{count} chosen", { count: labels.length }) : labels.join(", ");
  find(picker, "summary span").textContent = summary || translate("All");
  for (const button of findAll(picker, "[data-at]")) {
    const position = Number(button.dataset.at);
    button.setAttribute("aria-pressed", String(position === ALL ? !chosen.length : chosen.includes(position)));
  }
}

/**
 * @param {InputView} input
 * @param {HTMLSelectElement} select
 */
function createPicker(input, select) {
  const label = find(input.element, "label");
  const summary = create("summary");
  summary.append(create("i", { className: "unseen", textContent: `${label.textContent}: ` }), create("span"));
  const search = create("input", { type: "search", ariaLabel: translate("Find an option") });
  search.placeholder = translate("Search");
  const list = create("div", { className: select.multiple ? "several" : "single" });
  const popover = create("div", { className: "popover" });
  popover.append(search, list);
  const picker = create("details", { className: "picker" });
  picker.append(summary, popover);

  const renderList = () => {
    list.innerHTML = optionsHtml(input, foldText(search.value));
    renderPicker(input, select);
  };
  search.oninput = renderList;
  search.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    list.querySelector("button")?.click();
  };
  picker.ontoggle = () => {
    if (!picker.open) return;
    search.value = "";
    search.hidden = input.options.length < MIN_OPTIONS_FOR_SEARCH;
    search.focus();
    renderList();
  };
  list.onclick = ({ target }) => {
    if (!(target instanceof HTMLButtonElement)) return;
    const position = Number(target.dataset.at);
    choose(input, position === ALL ? [] : select.multiple ? toggle(requestedChoice(input), position) : [position]);
    renderPicker(input, select);
    if (select.multiple) return;
    picker.open = false;
    summary.focus();
  };
  label.onclick = (event) => {
    event.preventDefault();
    summary.focus();
    summary.click();
  };

  select.classList.add("unseen");
  select.tabIndex = -1;
  select.ariaHidden = "true";
  select.after(picker);
  return picker;
}

/**
 * Renders a button for each option that matches a search.
 * @param {InputView} input
 * @param {string} query Folded.
 */
function optionsHtml({ kind, options }, query) {
  const matches = positionsWhere(options, (option) => foldText(option.label).includes(query));
  const listed = matches.slice(0, MAX_LISTED_OPTIONS);
  if (kind !== "one" && !query) listed.unshift(ALL);
  const buttons = listed.map((position) => {
    const label = position === ALL ? translate("All") : options[position].label;
    return `<button type="button" data-at="${position}">${escapeHtml(label)}</button>`;
  });
  if (!matches.length) buttons.push(`<p>${escapeHtml(translate("No match"))}</p>`);
  if (matches.length > MAX_LISTED_OPTIONS) buttons.push(`<p>${escapeHtml(translate("Type to find the others"))}</p>`);
  return buttons.join("");
}
