// Turns changes to the two fields of a DateRange or a Range into choices.
//
// Browsers report a change for each key that is typed, and for each month that a date picker is paged through. So the
// changes to one field are gathered into an edit, which gets one history entry and remembers where the other end was.

import { delegate } from "../dom.js";
import { requestRender } from "../scheduler.js";
import { inputNamed, inputs } from "../state.js";
import { choose, query, ready } from "../url.js";

/** @import { Field } from "./index.js" */
/** @import { InputOption } from "../types.js" */
/**
 * @typedef {object} Edit
 * @property {Field} field
 * @property {Field} other The field of the span's other end.
 * @property {string} [otherValue] Its value before the edit.
 * @property {string} search The query string after the edit's latest choice.
 * @property {boolean} isTyped Whether the latest change came from a key, and not from a picker.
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
 * @param {Field} field The end of a span that has changed.
 * @param {Field} other
 */
export function onEndChange(field, other) {
  if (!edit || currentEdit()?.field !== field) edit = { field, other, search: String(query), isTyped: false };
  edit.isTyped = isKeyDown;
  applyEdit(edit, !edit.isTyped);
}

/** Returns the edit in progress. One is abandoned if something else, such as Back, has changed the inputs. */
function currentEdit() {
  if (edit?.search !== String(query)) edit = undefined;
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
 * Chooses the steps between the edited end and the other.
 * @param {Edit} applied
 * @param {boolean} movesOther Whether ends that cross move the other one. Otherwise they change nothing.
 */
async function applyEdit(applied, movesOther) {
  const { field, field: { name, value }, other } = applied;
  // A date may be incomplete, or have a year such as 0002.
  if (field.type === "date" && (field.validity.badInput || value.startsWith("0"))) return;
  if (!inputs.get(name)?.optionRows) await ready();
  const input = inputNamed(name);
  applied.otherValue ??= other.value;
  const isStart = Boolean(field.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING);
  const values = isStart ? [value, applied.otherValue] : [applied.otherValue, value];
  let [first, last] = values.map((each, index) => stepPosition(input.options, each, field.type === "date", index > 0));
  if (first > last) {
    if (!movesOther) return;
    first = last = isStart ? first : last;
  }
  const length = values.some(Boolean) ? last - first + 1 : 0;
  choose(input, Array.from({ length }, (_, offset) => first + offset), applied);
  applied.search = String(query);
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
