// Runs the page's own queries in a worker, ../query/worker.js, so that a slow one never freezes the page.

import { load, loadFile } from "./files.js";
import { model, page } from "./state.js";

/** @import { GridPage, Query } from "../query/types.js" */
/** @import { PageData } from "./types.js" */

/** An error that the viewer's choices cause in one view. Its message is for the viewer. */
export class ViewError extends Error {}

/**
 * The worker, and the page that it was started for.
 * @type {{ page: PageData, started: Promise<Worker> } | undefined}
 */
let current;
/** @type {Map<number, { resolve: (result: GridPage) => void, reject: (error: Error) => void }>} */
const pending = new Map();
let queryCount = 0;

/** Returns the worker, which starts on first use, and again after a refresh or a failure. */
export function startWorker() {
  if (current?.page !== page) {
    stopWorker(new Error("The page was refreshed"));
    const started = createWorker();
    current = { page, started };
    started.catch(() => current?.started === started && (current = undefined));
  }
  return current.started;
}

/**
 * Runs a query. The fields for a grid are in the result only if the query has a `grid`.
 * @param {Query} query
 * @returns {Promise<GridPage>}
 */
export async function runQuery(query) {
  const worker = await startWorker();
  return new Promise((resolve, reject) => {
    pending.set(++queryCount, { resolve, reject });
    worker.postMessage({ id: queryCount, query });
  });
}

async function createWorker() {
  const [[script] = [], program] = await Promise.all([load(page.evaluator), load(page.program)]);
  const worker = new Worker(URL.createObjectURL(new Blob([script ?? ""], { type: "text/javascript" })));
  worker.onerror = (event) => stopWorker(new Error(event.message || "The worker could not be started"));
  worker.onmessage = ({ data }) => {
    if (data.file) {
      loadFile(data.path).then(
        (content) => worker.postMessage({ file: data.file, content }),
        (error) => worker.postMessage({ file: data.file, error: error.message }),
      );
      return;
    }
    if (data.result) pending.get(data.id)?.resolve(data.result);
    else pending.get(data.id)?.reject(new (data.isQueryError ? ViewError : Error)(data.error));
    pending.delete(data.id);
  };
  worker.postMessage({ program: { ...program, locale: model.locale } });
  return worker;
}

/** @param {Error} error What the queries that are running fail with. */
function stopWorker(error) {
  current?.started.then((worker) => worker.terminate(), () => {});
  current = undefined;
  for (const { reject } of pending.values()) reject(error);
  pending.clear();
}
