// The controls of inputs: sets them from the query string, and writes their changes to it.

import { datasetRows, needsQuery } from "../data.js";
import { create, delegate, find, findAll } from "../dom.js";
import { positionsWhere } from "../logic/arrays.js";
import { decodeOptions, isAtDefault, optionsFromValues, parseChoice } from "../logic/choices.js";
import { renderPicker } from "./picker.js";
import { isBeingTyped, listenToSpans, onEndChange } from "./span_edits.js";
import { inputNamed, inputs, model } from "../state.js";
import { choose, query, ready, resetInputs } from "../url.js";

/** @import { InputOption, InputView } from "../types.js" */
/** @typedef {HTMLInputElement | HTMLSelectElement} Field A checkbox, a date field or a select. */

const MAX_QUOTED_LENGTH = 80;

/**
 * Loads an input's options, reads its choice from the query string, and shows both in its control.
 * @param {InputView} input
 */
export async function render(input) {
  const rows = await datasetRows(input, 0);
  const hasNewOptions = rows !== input.optionRows;
  if (hasNewOptions) {
    input.optionRows = rows;
    input.options = needsQuery(input, 0) ? optionsFromValues(rows, input, model.locale) : decodeOptions(rows);
    input.defaults = positionsWhere(input.options, (option) => option.isDefault);
  }
  const texts = query.getAll(input.name);
  const requested = parseChoice(input, texts);
  input.chosen = requested ?? input.defaults;
  renderWarning(input, requested ? "" : texts.join(", "));
  if (input.kind === "span") renderSpan(input, hasNewOptions);
  else renderChoice(input, hasNewOptions);
}

/** Shows the Reset buttons if there is anything to reset. */
export function prepare() {
  const isReset = [...inputs.values()].every((input) => isAtDefault(input) && !input.warning?.isConnected);
  for (const button of findAll(document, ".reset")) button.hidden = isReset;
}

export function start() {
  delegate("change", (target) => {
    const isField = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
    const control = target.closest(".control");
    if (!isField || !target.name || !control) return;
    // The inputs may not be known yet, so a span is recognised by its two fields.
    const other = fieldsIn(control).find((field) => field !== target && field.name === target.name);
    if (other) onEndChange(target, other);
    else onFieldChange(target);
  });
  delegate("click", (target) => {
    if (target.matches(".control > .all") && target.parentElement) {
      const [{ name }] = fieldsIn(target.parentElement);
      ready().then(() => choose(inputNamed(name), []));
    } else if (target.matches(".reset")) {
      // The button is about to be hidden, so the focus moves to the first control.
      find(target.closest("form") ?? document, "summary, [name]:not(.unseen)").focus();
      resetInputs();
    }
  });
  listenToSpans();
  delegate("submit", (target, event) => {
    if (target.matches(".controls")) event.preventDefault();
  });
}

/**
 * @param {Element} control
 * @returns {Field[]}
 */
function fieldsIn(control) {
  return findAll(control, "[name]");
}

/**
 * Warns that the URL names no existing option, so that the default's numbers are not mistaken for that option's.
 * @param {InputView} input
 * @param {string} unknown The text from the URL, or the empty string to remove the warning.
 */
function renderWarning(input, unknown) {
  input.warning?.remove();
  if (!unknown) return;
  const label = find(input.element, "label, span").textContent;
  const textContent = `${label} has no choice “${unknown.slice(0, MAX_QUOTED_LENGTH)}”, so its default is shown.`;
  input.warning = create("p", { className: "note warning", role: "status", textContent });
  input.element.parentNode?.append(input.warning);
}

/**
 * Sets a checkbox or a select.
 * @param {InputView} input
 * @param {boolean} hasNewOptions
 */
function renderChoice(input, hasNewOptions) {
  const [field] = fieldsIn(input.element);
  if (field instanceof HTMLInputElement) {
    field.checked = input.chosen[0] === 1;
    return;
  }
  const all = input.kind === "one or all" ? [{ key: "", label: "All" }] : [];
  // Options that depend on no other input are in the HTML already.
  const [{ inputs: parents, query: optionsQuery }] = input.datasets;
  if (hasNewOptions && (parents.length || optionsQuery)) fillSelect(field, [...all, ...input.options]);
  if (field.multiple) {
    const chosen = new Set(input.chosen);
    for (const [position, option] of [...field.options].entries()) option.selected = chosen.has(position);
  } else {
    field.selectedIndex = (input.chosen[0] ?? -1) + all.length;
  }
  renderPicker(input, field);
}

/**
 * Sets the two ends of a span. For All, they show the first and the last step.
 * @param {InputView} input
 * @param {boolean} hasNewOptions
 */
function renderSpan({ element, options, chosen }, hasNewOptions) {
  /** @param {InputOption} step */
  const withEndLabel = (step) => ({ key: step.key, label: step.endLabel });
  element.querySelector(".all")?.setAttribute("aria-pressed", String(!chosen.length));
  fieldsIn(element).forEach((field, isEnd) => {
    const value = options.at(isEnd ? (chosen.at(-1) ?? -1) : (chosen[0] ?? 0))?.key ?? "";
    if (field instanceof HTMLSelectElement) {
      if (hasNewOptions) fillSelect(field, isEnd ? options.map(withEndLabel) : options);
    } else {
      // Setting a limit, even to its current value, discards the digits that are being typed.
      const [min, max] = [options[0]?.key ?? "", options.at(-1)?.key ?? ""];
      if (field.min !== min) field.min = min;
      if (field.max !== max) field.max = max;
    }
    if (field.value !== value && !isBeingTyped(field)) field.value = value;
  });
}

/**
 * @param {HTMLSelectElement} select
 * @param {{ key: string, label: string }[]} options
 */
function fillSelect(select, options) {
  const fragment = document.createDocumentFragment();
  for (const { key, label } of options) fragment.append(new Option(label, key));
  select.replaceChildren(fragment);
}

/** @param {Field} field */
function onFieldChange(field) {
  const input = inputs.get(field.name);
  if (input?.optionRows) {
    choose(input, readChoice(input, field));
    return;
  }
  // The options are still loading. The first render will overwrite the field, so the change is repeated after it.
  const change = "checked" in field && field.type === "checkbox" ? { checked: field.checked } : { value: field.value };
  ready().then(() => Object.assign(field, change).dispatchEvent(new Event("change", { bubbles: true })));
}

/**
 * @param {InputView} input
 * @param {Field} field
 */
function readChoice(input, field) {
  if (field instanceof HTMLInputElement) return [Number(field.checked)];
  const offset = input.kind === "one or all" ? 1 : 0;
  return [...field.selectedOptions].map((option) => option.index - offset).filter((position) => position >= 0);
}
