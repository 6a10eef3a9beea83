// The data of the current page, and its inputs. A refresh replaces them.

import { setWords } from "./logic/words.js";

/** @import { InputView, Model, PageData } from "./types.js" */

/** @type {PageData} */
export let page;

/**
 * It is not set on a page without views.
 * @type {Model}
 */
export let model;

/**
 * The inputs by name, in the order of their declarations. An input's options may depend on earlier inputs.
 * @type {Map<string, InputView>}
 */
export const inputs = new Map();

/** @param {PageData} next */
export function setPage(next) {
  page = next;
  setWords(next.words ?? {});
}

/** @param {Model} next */
export function setModel(next) {
  model = next;
}

/** @param {string} name */
export function inputNamed(name) {
  const input = inputs.get(name);
  if (!input) throw new Error(`The page has no input "${name}".`);
  return input;
}
