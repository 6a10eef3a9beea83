// Turns changes to the two fields of a DateRange or a Range into choices.
//
// Browsers report a change for each key that is typed, and for each month that a date picker is paged through. So the
// changes to one field are gathered into an edit, which gets one history entry and remembers where the other end was.

import { delegate } from "../dom.js";
import { requestRender } from "../scheduler.js";
import { choose, query } from "../url.js";

/** @import { Field } from "./fields.js" */
/** @import { InputOption, InputView } from "../types.js" */
/**
 * @typedef {object} Edit
 * @property {InputView} input
 * @property {Field} field
 * @property {boolean} isStart
 * @property {string} otherValue The value of the span's other end before the edit.
 * @property {URLSearchParams} query
 * @property {string | null} text The input's value in `query` after the edit's latest choice.
 * @property {boolean} isTyped Whether the latest change came from a key, and not from a picker.
 * @property {string} [value] The field's value at the latest change.
 */

// These open a picker, which then gets the key's release in place of the page.
const PICKER_KEYS = [" ", "Enter", "F4"];

/** @type {Edit | undefined} */
let edit;
let isKeyDown = false;

export function listenToSpans() {
  addEventListener("keydown", ({ key, altKey }) => {
    isKeyDown = !altKey && !PICKER_KEYS.includes(key);
    if (key === "Enter") finishEdit();
  });
  addEventListener("keyup", () => {
    isKeyDown = false;
  });
  addEventListener("pointerdown", () => {
    isKeyDown = false;
    // A click may only move to another part of a date that is being typed.
    if (!edit?.isTyped) finishEdit();
  });
  delegate("focusout", finishEdit);
}

/**
 * Returns whether a render must leave a field alone.
 * @param {Field} field
 */
export function isBeingTyped(field) {
  const current = currentEdit();
  return current?.field === field && current.isTyped;
}

/**
 * @param {InputView} input
 * @param {Field[]} ends
 * @param {Field} field The one that has changed.
 * @param {boolean} [isTyped]
 */
export function onEndChange(input, ends, field, isTyped = isKeyDown) {
  if (!edit || currentEdit()?.field !== field) {
    const isStart = field === ends[0];
    const otherValue = ends[isStart ? 1 : 0].value;
    edit = { input, field, isStart, otherValue, query, text: query.get(input.name), isTyped };
  }
  edit.isTyped = isTyped;
  // A month or a day outside the options may be on its way to another year. A whole year is usually typed last.
  const end = edit.isStart ? 0 : -1;
  const before = edit.value ?? input.options.at(input.chosen.at(end) ?? end)?.key ?? "";
  const hasNewYear = field.type === "date" && !hasShortYear(field) && before.slice(0, 4) !== field.value.slice(0, 4);
  if (hasNewYear && before) moveIntoOptions(field, input.options);
  edit.value = field.value;
  applyEdit(edit, !isTyped);
}

/** Returns the edit in progress. One is abandoned if something else, such as Back, has changed the input. */
function currentEdit() {
  if (edit?.query !== query || edit.text !== query.get(edit.input.name)) edit = undefined;
  return edit;
}

function finishEdit() {
  const finished = currentEdit();
  edit = undefined;
  if (!finished?.isTyped) return;
  applyEdit(finished, true);
  // What was typed may be incomplete or outside the options, so the field is set to the value that applies.
  requestRender();
}

/**
 * Returns whether a date has a year such as 0002, which is on its way to 2024.
 * @param {Field} field
 */
function hasShortYear(field) {
  return field.value.startsWith("0");
}

/**
 * Replaces a date outside the options with the nearest, which is the one that applies.
 * @param {Field} field
 * @param {InputOption[]} steps
 */
function moveIntoOptions(field, steps) {
  const nearest = field.value && steps[stepPosition(steps, field.value, true, false)]?.key;
  if (nearest && nearest !== field.value) field.value = nearest;
}

/**
 * Chooses the steps between the edited end and the other.
 * @param {Edit} applied
 * @param {boolean} movesOther Whether ends that cross move the other one. Otherwise they change nothing.
 */
function applyEdit(applied, movesOther) {
  const { input, field, isStart, otherValue } = applied;
  const isDate = field.type === "date";
  if (isDate && (field.validity.badInput || hasShortYear(field))) return;
  const values = isStart ? [field.value, otherValue] : [otherValue, field.value];
  let [first, last] = values.map((each, index) => stepPosition(input.options, each, isDate, index > 0));
  if (first > last) {
    if (!movesOther) return;
    first = last = isStart ? first : last;
  }
  const length = values.some(Boolean) && input.options.length ? last - first + 1 : 0;
  choose(input, Array.from({ length }, (_, offset) => first + offset), applied);
  applied.text = query.get(input.name);
}

/**
 * Returns the step that one end of a span names. An empty end is open, and a date outside the steps gives the nearest.
 * @param {InputOption[]} steps
 * @param {string} value
 * @param {boolean} isDate
 * @param {boolean} isEnd
 */
function stepPosition(steps, value, isDate, isEnd) {
  const position = steps.findIndex(({ key }) => (isDate ? key >= value : key === value));
  return position < 0 || (isEnd && !value) ? steps.length - 1 : position;
}
