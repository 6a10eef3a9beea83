// Gets a view's rows for the current inputs: from the page, from a data file, or by merging partial aggregates.

import { create, delegate } from "./dom.js";
import { positionsWhere } from "./logic/arrays.js";
import { isAtDefault, stateNumber } from "./logic/choices.js";
import { fillGaps } from "./logic/gaps.js";
import { decodeMergedRow, packFile } from "./logic/tables.js";
import { inputNamed, page } from "./state.js";

/** @import { Column, GridView, Loadable, Merge, Row, Slices, Table, View } from "./types.js" */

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
  if (!contentByPath.has(source)) contentByPath.set(source, loadScript(source));
  return /** @type {T} */ (await contentByPath.get(source));
}

/**
 * Data files are scripts that call `dmgen.receive`, because `fetch` does not work from file://.
 * @param {string} path
 */
function loadScript(path) {
  const script = create("script", { src: page.root + path });
  return new Promise((resolve, reject) => {
    script.onload = () => resolve(contentByScript.get(script));
    script.onerror = () => {
      contentByPath.delete(path);
      reject(new Error(`${path} could not be loaded`));
    };
    document.head.append(script);
  }).finally(() => script.remove());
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

/** Loads the other states when the viewer nears a control, if they fit in one file, so that a change is instant. */
export function prefetchNearControls() {
  /** @param {Element} target */
  const prefetch = (target) => {
    if (!target.closest(".controls, figure:has(.clear)")) return;
    // The page's data is not read until after the first paint.
    for (const files of Object.values(page?.packs ?? {})) {
      if (files.length === 1) load(files[0]).catch(() => {});
    }
  };
  delegate("pointerover", prefetch);
  delegate("focusin", prefetch);
}

/**
 * Returns the current rows of one of a view's datasets.
 * @param {View} view
 * @param {number} index
 */
export async function datasetRows(view, index) {
  const { inputs, columns, merge } = view.datasets[index];
  const name = String(view.firstDataset + index);
  // The build has computed the rows for the defaults, so those need no merge.
  const needsMerge = merge && !merge.inputs.map(inputNamed).every(isAtDefault);
  const rows = await (needsMerge ? mergeRows(loadSlice(`${name}m`, inputs), merge, columns) : loadSlice(name, inputs));
  const filling = view.gaps?.[index];
  return filling ? fillGaps(rows, filling) : rows;
}

/** @param {View} view */
export function allDatasetRows(view) {
  return Promise.all(view.datasets.map((_, index) => datasetRows(view, index)));
}

/**
 * Returns the positions of the columns that a grid shows. Those of a pivot depend on the inputs.
 * @param {GridView} grid
 */
export async function visibleColumns(grid) {
  const absent = new Set(grid.optional);
  if (grid.optional) {
    for (const [name] of await datasetRows(grid, grid.datasets.length - 1)) absent.delete(String(name));
  }
  return positionsWhere(grid.datasets[0].columns.slice(0, grid.cells.length), (column) => !absent.has(column.name));
}

/**
 * Returns the tables that a view shows, without the datasets and columns that only serve its links or decorations.
 * @param {View} view
 * @returns {Promise<Table[]>}
 */
export function visibleTables(view) {
  const datasets = view.datasets.slice(0, view.script === "chart" ? view.layers.length : 1);
  return Promise.all(datasets.map(async ({ columns }, index) => {
    const rows = await datasetRows(view, index);
    if (view.script !== "grid") return { columns, rows };
    const visible = await visibleColumns(view);
    return {
      columns: visible.map((position) => columns[position]),
      rows: rows.map((row) => visible.map((position) => row[position])),
    };
  }));
}

/**
 * Returns a dataset's rows for the current state of its inputs. dmgen/site/page_data.py names the slices.
 * @param {string} dataset The dataset's number, followed by "m" for its partial aggregates.
 * @param {string[]} inputs
 * @returns {Promise<Row[]>}
 */
async function loadSlice(dataset, inputs) {
  const state = inputs.map(inputNamed).map(stateNumber);
  const name = `${dataset}:${state.join(",")}`;
  const files = page.packs?.[inputs.join(",")];
  /** @type {Slices} */
  let slices = page.slices ?? {};
  if (!slices[name] && files) slices = await load(/** @type {Loadable<Slices>} */ (packFile(files, state)));
  return load(slices[name] ?? []);
}

/**
 * Filters partial aggregates by the current choices and combines them, with the Vega transforms from the build.
 * @param {Promise<Row[]>} pendingPartials They load while Vega does.
 * @param {Merge} merge
 * @param {Column[]} columns
 */
async function mergeRows(pendingPartials, merge, columns) {
  const [partials, vega] = await Promise.all([pendingPartials, loadVega()]);
  const signals = merge.inputs.map(inputNamed).map(({ chosen }, index) => ({
    name: `chosen${index}`,
    value: chosen.length ? chosen : null,
  }));
  merge.runtime ??= vega.parse({
    signals,
    data: [{ name: "partial" }, { name: "merged", source: "partial", transform: merge.transforms }],
  });
  // Each merge gets a new dataflow, so that no result depends on earlier choices.
  const dataflow = new vega.View(merge.runtime, { renderer: "none" });
  dataflow.data("partial", partials.map((row) => Object.fromEntries(merge.fields.map((name, i) => [name, row[i]]))));
  for (const { name, value } of signals) dataflow.signal(name, value);
  await dataflow.runAsync();
  return dataflow.data("merged").map((result) => decodeMergedRow(result, columns));
}
