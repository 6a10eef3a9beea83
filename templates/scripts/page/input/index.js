// The controls of inputs: loads their options, and sets them from the query string.

import { applyEarlyChanges, listenToControls } from "./changes.js";
import { datasetRows, needsQuery } from "../data.js";
import { create, findAll } from "../dom.js";
import { fillFields, matchingPresets, showChoice } from "./fields.js";
import { positionsWhere } from "../logic/arrays.js";
import { isAtDefault, parseChoice } from "../logic/choices.js";
import { translate } from "../logic/words.js";
import { decodeOptions, optionsFromValues, sliderOptions } from "./options.js";
import { inputs, model } from "../state.js";
import { amendChoice, query, requestedChoice } from "../url.js";

/** @import { InputView, Row } from "../types.js" */

const MAX_QUOTED_LENGTH = 80;

export const start = listenToControls;

/**
 * Loads an input's options, reads its choice from the query string, and shows both in its control.
 * @param {InputView} input
 */
export async function render(input) {
  const rows = await datasetRows(input, 0);
  if (rows !== input.optionRows) {
    const isFirst = !input.optionRows;
    setOptions(input, rows);
    if (isFirst) applyEarlyChanges(input);
    else forgetLostOptions(input);
    fillFields(input);
  }
  const unknown = unknownTexts(input);
  input.chosen = requestedChoice(input);
  const [queried, picked = queried] = matchingPresets(input, input.chosen);
  input.synonyms = queried === picked ? undefined : [queried[1], picked[1]];
  input.valid = unknown.length ? undefined : { query, texts: String(query.getAll(input.name)) };
  renderWarning(input, unknown);
  showChoice(input);
}

/** Shows the Reset buttons if there is anything to reset. */
export function prepare() {
  const isReset = [...inputs.values()].every((input) => isAtDefault(input) && !input.warning);
  for (const button of findAll(document, ".reset")) button.hidden = isReset;
}

/**
 * @param {InputView} input
 * @param {Row[]} rows
 */
function setOptions(input, rows) {
  const listed = needsQuery(input, 0) ? optionsFromValues(rows, input, model.locale) : decodeOptions(rows);
  input.optionRows = rows;
  input.options = input.step ? sliderOptions(listed, input) : listed;
  input.defaults = input.kind === "text"
    ? parseChoice(input, listed.map((option) => option.key)) ?? []
    : positionsWhere(input.options, (option) => option.isDefault);
}

/**
 * Returns the input's values in the URL that name no option.
 * @param {InputView} input
 */
function unknownTexts(input) {
  const texts = query.getAll(input.name);
  if (input.kind === "set") return texts.filter((text) => !parseChoice(input, [text]));
  return parseChoice(input, texts) ? [] : texts;
}

/**
 * Clears the chosen values that a change to another input has taken away, so that they do not come back with a later
 * change. A value that the viewer asks for anew, or that Back brings, gets a warning instead.
 * @param {InputView} input
 */
function forgetLostOptions(input) {
  const isUnchanged = input.valid?.query === query && input.valid.texts === String(query.getAll(input.name));
  if (isUnchanged && unknownTexts(input).length) amendChoice(input, requestedChoice(input));
}

/**
 * Warns that the URL names no existing option, so that other numbers are not mistaken for that option's.
 * @param {InputView} input
 * @param {string[]} unknown
 */
function renderWarning(input, unknown) {
  const values = { label: input.label, value: unknown.join(", ").slice(0, MAX_QUOTED_LENGTH) };
  const textContent = unknown.length < query.getAll(input.name).length
    ? translate("{label} has no choice “{value}”, so the others are shown.", values)
    : translate("{label} has no choice “{value}”, so its default is shown.", values);
  if (unknown.length && input.warning?.textContent === textContent) return;
  input.warning?.remove();
  input.warning = unknown.length ? create("p", { className: "note warning", role: "status", textContent }) : undefined;
  if (input.warning) input.element.parentNode?.append(input.warning);
}
