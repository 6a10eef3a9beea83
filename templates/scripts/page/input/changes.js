// Turns what the viewer does to a control into a choice, also if it was done before this script had loaded.

import { delegate, find, findAll } from "../dom.js";
import { fieldsIn, showChoice } from "./fields.js";
import { parseChoice, toggle } from "../logic/choices.js";
import { listenToSpans, onEndChange } from "./span_edits.js";
import { inputs } from "../state.js";
import { choose, chooseTexts, requestedChoice, resetInputs } from "../url.js";

/** @import { Field } from "./fields.js" */
/** @import { InputView } from "../types.js" */

// These report each key and each move of a drag, so their changes are gathered into one history entry.
const CONTINUOUS_TYPES = ["range", "search"];

/** The drag or the typing in progress. Only its identity matters. */
let edit = {};

export function listenToControls() {
  for (const type of /** @type {const} */ (["input", "change"])) {
    delegate(type, (target) => {
      const isField = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
      if (!isField || !target.matches("[name], .presets")) return;
      const input = loadedInputOf(target);
      if (!input || CONTINUOUS_TYPES.includes(target.type) !== (type === "input")) return;
      onChange(input, target);
      showChoice(input);
    });
  }
  delegate("click", (target) => {
    const input = target.matches(".control > .all") && loadedInputOf(target);
    if (input) {
      choose(input, []);
      showChoice(input);
    } else if (target.matches(".reset")) {
      // The button is about to be hidden, so the focus moves to the first control.
      find(target.closest("form") ?? document, "summary, .presets, [name]:not(.unseen)").focus();
      resetInputs();
    }
  });
  const endEdit = () => (edit = {});
  delegate("pointerdown", endEdit);
  delegate("focusout", endEdit);
  delegate("keydown", (_, { key }) => key === "Enter" && endEdit());
  listenToSpans();
  delegate("submit", (target, event) => {
    if (target.matches(".controls")) event.preventDefault();
  });
}

/**
 * Applies what the viewer has done to a control before its options were known. Its fields must be as they left them.
 * @param {InputView} input
 */
export function applyEarlyChanges(input) {
  const { element, kind } = input;
  const fields = fieldsIn(element);
  /** @type {Field[]} */
  const editable = findAll(element, "[name]:enabled, .presets");
  const changed = editable.filter(isChanged);
  if (element.querySelector(".all[data-clicked]")) choose(input, []);
  if (!changed.length) return;
  if (kind !== "span") {
    // The HTML may list the options of another state, so they are matched by their keys.
    const keys = fields.flatMap(chosenKeys);
    const isAll = !keys.length || (kind === "set" && changed[0].matches(':checked[value=""]'));
    choose(input, parseChoice(input, isAll ? [""] : keys) ?? input.defaults, edit);
    return;
  }
  // The end that was left alone shows the default, and the URL may ask for another.
  const chosen = requestedChoice(input);
  fields.forEach((field, end) => {
    const step = input.options[end ? chosen[chosen.length - 1] : chosen[0]];
    if (step && field.type === "date" && !changed.includes(field)) field.value = step.key;
  });
  for (const field of changed) {
    if (field.name) onEndChange(input, fields, field, field === document.activeElement);
    else choosePreset(input, field.value);
  }
}

/**
 * Returns the input whose control holds an element, once its options have loaded.
 * @param {Element} target
 */
function loadedInputOf(target) {
  return [...inputs.values()].find((input) => input.optionRows && input.element.contains(target));
}

/**
 * @param {InputView} input
 * @param {Field} field
 */
function onChange(input, field) {
  if (!field.name) choosePreset(input, field.value);
  else if (input.kind === "span") onEndChange(input, fieldsIn(input.element), field);
  else if (CONTINUOUS_TYPES.includes(field.type)) choose(input, parseChoice(input, [field.value]) ?? [], edit);
  else choose(input, readChoice(input, field));
}

/**
 * The URL holds a preset's name and not its dates, so that a link follows the data.
 * @param {InputView} input
 * @param {string} name
 */
function choosePreset(input, name) {
  if (name) chooseTexts(input, name === input.defaultPreset ? [] : [name]);
  else choose(input, []);
}

/**
 * Returns the choice after a change to a select, a button or a switch.
 * @param {InputView} input
 * @param {Field} field
 */
function readChoice(input, field) {
  if (field instanceof HTMLSelectElement) {
    const offset = input.kind === "one or all" ? 1 : 0;
    return [...field.selectedOptions].map((option) => option.index - offset).filter((position) => position >= 0);
  }
  if (!field.closest(".buttons")) return [Number(field.checked)];
  const position = fieldsIn(input.element).indexOf(field) - (input.kind === "one" ? 0 : 1);
  if (position < 0) return [];
  return input.kind === "set" ? toggle(requestedChoice(input), position) : [position];
}

/**
 * Returns whether a field differs from its HTML.
 * @param {Field} field
 */
function isChanged(field) {
  if (field instanceof HTMLSelectElement) {
    const options = [...field.options];
    const hasDefault = field.multiple || options.some((option) => option.defaultSelected);
    return options.some((option) => option.selected !== (hasDefault ? option.defaultSelected : !option.index));
  }
  if (field.type === "range") return field.valueAsNumber !== Number(field.defaultValue);
  return field.checked !== field.defaultChecked || field.value !== field.defaultValue;
}

/** @param {Field} field */
function chosenKeys(field) {
  if (field instanceof HTMLSelectElement) return [...field.selectedOptions].map((option) => option.value);
  if (CONTINUOUS_TYPES.includes(field.type)) return [field.value];
  if (field.closest(".buttons")) return field.checked ? [field.value] : [];
  return [String(field.checked)];
}
