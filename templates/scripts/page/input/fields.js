// Shows the choice that the viewer has asked for in the fields of its control, as dmgen/views/control.py shows the default.

import { create, find, findAll } from "../dom.js";
import { parseChoice } from "../logic/choices.js";
import { formatValue } from "../logic/format.js";
import { translate } from "../logic/words.js";
import { renderPicker } from "./picker.js";
import { isBeingTyped } from "./span_edits.js";
import { model } from "../state.js";
import { query, requestedChoice } from "../url.js";

/** @import { InputOption, InputView } from "../types.js" */
/** @typedef {HTMLInputElement | HTMLSelectElement} Field */
/** @typedef {Pick<InputOption, "key" | "label">} Entry */

/**
 * Returns the fields that hold an input's value. The list of a span's presets is not among them.
 * @param {Element} control
 * @returns {Field[]}
 */
export function fieldsIn(control) {
  return findAll(control, "[name]");
}

/**
 * Lists new options in a control.
 * @param {InputView} input
 */
export function fillFields(input) {
  const { element, kind, name, options, datasets: [dataset] } = input;
  const [field, lastField] = fieldsIn(element);
  if (kind === "span") {
    if (!(field instanceof HTMLSelectElement && lastField instanceof HTMLSelectElement)) return;
    fillSelect(field, options);
    fillSelect(lastField, options.map(({ key, endLabel }) => ({ key, label: endLabel })));
    return;
  }
  // Options that depend on no other input are in the HTML already.
  if (!dataset.inputs.length && !dataset.query) return;
  const all = kind === "one" ? [] : [{ key: "", label: translate("All") }];
  if (field instanceof HTMLSelectElement) fillSelect(field, kind === "set" ? options : [...all, ...options]);
  element.querySelector(".buttons")?.replaceChildren(...[...all, ...options].map(({ key, label }) => {
    const button = create("label");
    button.append(create("input", { type: kind === "set" ? "checkbox" : "radio", name, value: key }), label);
    return button;
  }));
}

/**
 * Sets the fields of a control, and the text that stands for them in print.
 * @param {InputView} input
 */
export function showChoice(input) {
  const chosen = requestedChoice(input);
  const inWords = input.kind === "span" ? showSpan(input, chosen) : showValues(input, chosen);
  setText(input.element.querySelector(".applied"), inWords || translate("All"));
}

/**
 * Sets any control but a span, and returns the choice in words.
 * @param {InputView} input
 * @param {number[]} chosen
 */
function showValues(input, chosen) {
  const { element, kind, options } = input;
  const [field] = fieldsIn(element);
  const positions = new Set(chosen);
  if (field instanceof HTMLSelectElement) {
    if (field.multiple) for (const option of field.options) option.selected = positions.has(option.index);
    else field.selectedIndex = (chosen[0] ?? -1) + (kind === "one" ? 0 : 1);
    renderPicker(input, field);
  } else if (element.querySelector(".buttons")) {
    /** @type {HTMLInputElement[]} */
    const buttons = findAll(element, "input");
    const all = kind === "one" ? undefined : buttons.shift();
    if (all) all.checked = !chosen.length;
    for (const [position, button] of buttons.entries()) button.checked = positions.has(position);
  } else if (input.step) {
    return showSlider(input, field, options[chosen[0]]);
  } else if (kind === "text") {
    return setValue(field, String.fromCodePoint(...chosen));
  } else {
    field.checked = positions.has(1);
    return field.checked ? translate("Yes") : translate("No");
  }
  return chosen.map((position) => options[position].label).join(", ");
}

/**
 * @param {InputView} input
 * @param {HTMLInputElement} field
 * @param {InputOption} [option] A slider over a table with no rows has none.
 */
function showSlider({ element, options, column }, field, option) {
  const label = option ? formatValue(option.key, column, model.locale) : "";
  Object.assign(field, { min: options[0]?.key ?? "", max: options.at(-1)?.key ?? "", disabled: !option });
  field.value = option?.key ?? "";
  field.setAttribute("aria-valuetext", label);
  find(element, "b").textContent = label;
  return label;
}

/**
 * Sets the two ends of a span, and returns it in words. For All, the ends show the extent of the data.
 * @param {InputView} input
 * @param {number[]} chosen
 */
function showSpan(input, chosen) {
  const { element, options } = input;
  const firstWithData = options.findIndex((step) => !step.presets?.includes(input.presets?.length ?? 0));
  const steps = [options.at(chosen[0] ?? firstWithData), options.at(chosen.at(-1) ?? -1)];
  const [first = "", last = ""] = [steps[0]?.label, steps[1]?.endLabel];
  fieldsIn(element).forEach((field, end) => {
    setText(field.closest(".day")?.lastElementChild, end ? last : first);
    if (isBeingTyped(field)) return;
    if (field instanceof HTMLInputElement) setLimits(field, options[0]?.key ?? "", options.at(-1)?.key ?? "");
    setValue(field, steps[end]?.key ?? "");
  });
  element.querySelector(".all")?.setAttribute("aria-pressed", String(!chosen.length));
  const preset = input.presets && showPreset(input, chosen);
  if (!chosen.length) return "";
  const inWords = input.excludesEnd
    ? translate("{first} to under {last}", { first, last })
    : translate("{first} to {last}", { first, last });
  return preset ? `${preset} (${inWords})` : inWords;
}

/**
 * Returns the presets that have exactly the chosen steps: first the one that a query names, and last the one to show.
 * A query prefers the default, and the viewer may have picked another.
 * @param {InputView} input
 * @param {number[]} chosen
 */
export function matchingPresets(input, chosen) {
  const matching = (input.presets ?? []).filter(([name]) => String(parseChoice(input, [name])) === String(chosen));
  const named = (/** @type {unknown} */ wanted) => matching.find(([name]) => name === wanted);
  return [named(input.defaultPreset) ?? matching[0], named(query.get(input.name))].filter((each) => each !== undefined);
}

/**
 * Selects the preset that applies, and returns its label.
 * @param {InputView} input
 * @param {number[]} chosen
 */
function showPreset(input, chosen) {
  const [name, label] = matchingPresets(input, chosen).at(-1) ?? [];
  /** @type {HTMLSelectElement} */
  const select = find(input.element, ".presets");
  select.value = chosen.length ? (name ?? "custom") : "";
  find(select, "[disabled]").hidden = select.value !== "custom";
  return label;
}

/**
 * @param {HTMLInputElement} field
 * @param {string} first
 * @param {string} max
 */
function setLimits(field, first, max) {
  // Between limits in one year, Chromium locks the year, and keys that are typed for it land in other parts.
  const min = first.slice(0, 4) === max.slice(0, 4) ? "" : first;
  // Setting a limit, even to its current value, discards the digits that are being typed.
  if (field.min !== min) field.min = min;
  if (field.max !== max) field.max = max;
}

/**
 * Sets a field's value only if it differs, since setting it moves the caret.
 * @param {Field} field
 * @param {string} value
 */
function setValue(field, value) {
  if (field.value !== value) field.value = value;
  return value;
}

/**
 * @param {Element | null | undefined} element A project's own macros may leave it out.
 * @param {string} text
 */
function setText(element, text) {
  if (element && element.textContent !== text) element.textContent = text;
}

/**
 * @param {HTMLSelectElement} select
 * @param {Entry[]} entries
 */
function fillSelect(select, entries) {
  const fragment = document.createDocumentFragment();
  for (const { key, label } of entries) fragment.append(new Option(label, key));
  select.replaceChildren(fragment);
}
