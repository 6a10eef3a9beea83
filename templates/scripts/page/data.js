// Gets a view's rows for the current inputs: from the page, from a data file, or from a query that the page evaluates.

import { delegate } from "./dom.js";
import { load } from "./files.js";
import { isAtDefault, stateNumber } from "./logic/choices.js";
import { fillGaps } from "./logic/gaps.js";
import { packFile } from "./logic/tables.js";
import { translate } from "./logic/words.js";
import { ViewError, runQuery, startWorker } from "./queries.js";
import { handlerOf } from "./scripts.js";
import { inputNamed, model, page } from "./state.js";

/** @import { GridRequest } from "../query/types.js" */
/** @import { Loadable, Row, Slices, Table, View } from "./types.js" */

/** Starts the evaluator when the viewer nears a control, and loads the other states if they fit in one file. */
export function prefetchNearControls() {
  /** @param {Element} target */
  const prefetch = (target) => {
    if (!target.closest(".controls, figure:has(.clear)")) return;
    // The model is not loaded until after the first paint.
    if (page.program && model) startWorker().catch(() => {});
    for (const files of Object.values(page.packs ?? {})) {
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
  const rows = await (needsQuery(view, index) ? queriedRows(view, index) : loadSlice(view, index, ""));
  if (view.script === "text") return withPickedPresets(view, rows);
  const filling = view.gaps?.[index];
  return filling ? fillGaps(rows, filling) : rows;
}

/**
 * Whether the page must compute a dataset's current rows. The build has computed those for the defaults.
 * @param {View} view
 * @param {number} index
 */
export function needsQuery(view, index) {
  const { query } = view.datasets[index];
  return Boolean(query && !(query.hasDefaults && query.inputs.map(inputNamed).every(isAtDefault)));
}

/**
 * Runs a dataset's query for the current inputs.
 * @param {View} view
 * @param {number} index
 * @param {{ grid?: GridRequest, maxRows?: number }} options
 */
export async function queryDataset(view, index, options) {
  const { root = 0, inputs = [] } = view.datasets[index].query ?? {};
  const choices = Object.fromEntries(inputs.map((name) => [name, inputNamed(name).chosen]));
  // The worker starts while the list of tables loads.
  const [tables] = await Promise.all([loadSlice(view, index, "t"), startWorker()]);
  return runQuery({ root, choices, tables: Object.fromEntries(tables), ...options });
}

/**
 * Returns a key for the choices that a dataset depends on. It is empty at their defaults.
 * @param {View} view
 * @param {number} index
 */
export function choicesKey(view, index) {
  return inputsOf(view, index)
    .map((input) => (isAtDefault(input) ? "" : `|${input.name}=${input.chosen}`) + (input.synonyms ?? "")).join("");
}

/** @param {View} view */
export function allDatasetRows(view) {
  return Promise.all(view.datasets.map((_, index) => datasetRows(view, index)));
}

/**
 * Returns the tables that a view shows, without the datasets and columns that only serve its links or decorations.
 * @param {View} view
 * @returns {Promise<Table[]>}
 */
export async function visibleTables(view) {
  return handlerOf(view)?.tables?.(view) ?? [{ columns: view.datasets[0].columns, rows: await datasetRows(view, 0) }];
}

/**
 * @param {View} view
 * @param {number} index
 */
function inputsOf(view, index) {
  const { inputs, query } = view.datasets[index];
  return [...inputs, ...(query?.inputs ?? [])].map(inputNamed);
}

/**
 * Two presets may have the same dates, and so the same state. A text then names the one that the viewer picked.
 * @param {View} text
 * @param {Row[]} rows
 */
function withPickedPresets(text, rows) {
  const picked = new Map(inputsOf(text, 0).flatMap(({ synonyms }) => (synonyms ? [synonyms] : [])));
  return rows.map((row) => row.map((value) => picked.get(String(value)) ?? value));
}

/**
 * Returns a dataset's rows for the current state of its inputs. dmgen/site/page_data.py names the slices.
 * @param {View} view
 * @param {number} index
 * @param {"" | "t"} suffix With "t", the rows are the number and the files of each table that its query reads.
 * @returns {Promise<Row[]>}
 */
async function loadSlice(view, index, suffix) {
  const { inputs } = view.datasets[index];
  const state = inputs.map(inputNamed).map(stateNumber);
  const name = `${view.firstDataset + index}${suffix}:${state.join(",")}`;
  const files = page.packs?.[inputs.join(",")];
  /** @type {Slices} */
  let slices = page.slices ?? {};
  if (!slices[name] && files) slices = await load(/** @type {Loadable<Slices>} */ (packFile(files, state)));
  return load(slices[name] ?? []);
}

/**
 * Returns the result of a dataset's query. The latest is cached, so that asking again gives the same array.
 * @param {View} view
 * @param {number} index
 */
function queriedRows(view, index) {
  const key = choicesKey(view, index);
  const results = (view.queryResults ??= []);
  if (results[index]?.key === key) return results[index].rows;
  const { maxRows } = view.datasets[index].query ?? {};
  const rows = queryDataset(view, index, { maxRows }).then((result) => {
    if (result.rows.length === result.total) return result.rows;
    const [total, limit] = [result.total, maxRows ?? 0].map((count) => count.toLocaleString(model.locale.tag));
    throw new ViewError(
      translate("These filters leave {total} rows, and this view can show {limit}. Choose fewer.", { total, limit }));
  });
  results[index] = { key, rows };
  rows.catch(() => delete results[index]);
  return rows;
}
