// Loads the scripts that only some pages use. Each folder here that has an index.js is bundled as one such script.

import { runScript } from "./files.js";
import { page } from "./state.js";

/** @import { ScriptFactory, View, ViewHandler } from "./types.js" */

/**
 * The modules of the main script that the other scripts import, by path. The bundler fills this in.
 * @type {Record<string, object>}
 */
export const sharedModules = {};

/** @type {Map<string, ScriptFactory>} */
const factories = new Map();
/** @type {Map<string, Promise<unknown>>} */
const downloads = new Map();
/** @type {Map<string, object>} */
const exportsByName = new Map();

/**
 * Takes the code of the script that is running.
 * @param {string} name
 * @param {ScriptFactory} factory
 */
export function define(name, factory) {
  factories.set(name, factory);
}

/**
 * Returns the exports of a script's index.js. The first call loads it, and runs its `start` if it has one.
 * @template {object} [Exports=object]
 * @param {string} name
 * @param {string | null} [path]
 * @returns {Promise<Exports>}
 */
export async function loadScript(name, path = page.scripts[name]) {
  if (!factories.has(name) && path) await (downloads.get(name) ?? download(name, path));
  const factory = factories.get(name);
  if (!factory) throw new Error(`The script "${name}" could not be loaded`);
  if (!exportsByName.has(name)) {
    /** @type {{ exports: { start?(): void } }} */
    const module = { exports: {} };
    factory((path) => sharedModules[path], module);
    exportsByName.set(name, module.exports);
    module.exports.start?.();
  }
  return /** @type {Exports} */ (exportsByName.get(name));
}

/**
 * Returns the script for a view's kind. Texts, branches and consoles have none.
 * @param {View} view
 */
export function handlerOf(view) {
  return /** @type {ViewHandler | undefined} */ (exportsByName.get(view.script));
}

/**
 * @param {string} name
 * @param {string} path
 */
function download(name, path) {
  // It is forgotten once it has ended, so that a failed one is tried again.
  const running = runScript(path).then(() => downloads.delete(name));
  downloads.set(name, running);
  return running;
}
