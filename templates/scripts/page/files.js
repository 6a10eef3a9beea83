// Loads the site's data files.

import { create } from "./dom.js";
import { page } from "./state.js";

/** @import { Loadable } from "./types.js" */

/** @type {Map<string, Promise<unknown>>} */
const contentByPath = new Map();
/** @type {WeakMap<Element, unknown>} */
const contentByScript = new WeakMap();

/**
 * Returns data that is in the page, or loads it from its file. Each file is loaded once.
 * @template T
 * @param {Loadable<T>} source
 * @returns {Promise<T>}
 */
export async function load(source) {
  if (typeof source !== "string") return source;
  if (!contentByPath.has(source)) contentByPath.set(source, loadFile(source));
  return /** @type {T} */ (await contentByPath.get(source));
}

/**
 * Loads a file, and does not cache it. Data files are scripts that call `dmgen.receive`, because `fetch` does not work
 * from file://.
 * @param {string} path
 */
export async function loadFile(path) {
  if (page.files?.[path]) return page.files[path];
  const script = await runScript(path);
  // A file that was cut short, or a host's error page, also loads without calling `dmgen.receive`.
  if (contentByScript.has(script) || (path === page.vega && window.vega)) return contentByScript.get(script);
  contentByPath.delete(path);
  throw new Error(`${path} could not be loaded`);
}

/**
 * Loads and runs a script of the site. Resolves with its element, also if it could not be loaded.
 * @param {string} path
 */
export async function runScript(path) {
  const script = create("script", { src: page.root + path });
  await new Promise((resolve) => {
    script.onload = script.onerror = resolve;
    document.head.append(script);
  });
  script.remove();
  return script;
}

/**
 * Takes the content of the data file that is running.
 * @param {unknown} content
 */
export function receive(content) {
  if (document.currentScript) contentByScript.set(document.currentScript, content);
}

export async function loadVega() {
  if (!window.vega) await load(page.vega);
  if (!window.vega) throw new Error("Vega could not be loaded");
  return window.vega;
}
