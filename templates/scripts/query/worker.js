// The entry point of the worker that runs the evaluator. ../page/queries.js is the other end of its messages.
//
// Sites get these modules as one script, ../query.min.js. Run `python3 dev.py scripts` after a change.

import { Evaluator } from "./evaluator.js";
import { QueryError } from "./tables.js";

/** @import { Loader } from "./types.js" */

/**
 * The files that the page has been asked for. Only the page can load one from file://.
 * @type {Map<number, (message: { content?: any, error?: string }) => void>}
 */
const pendingFiles = new Map();
let fileCount = 0;
/** @type {Evaluator} */
let evaluator;

/** @type {Loader} */
const load = async (source) => {
  if (typeof source !== "string") return source;
  const { content, error } = await new Promise((resolve) => {
    pendingFiles.set(++fileCount, resolve);
    postMessage({ file: fileCount, path: source });
  });
  if (error) throw new Error(error);
  return content;
};

onmessage = async ({ data }) => {
  if (data.program) {
    evaluator = new Evaluator(data.program, load);
  } else if (data.file) {
    pendingFiles.get(data.file)?.(data);
    pendingFiles.delete(data.file);
  } else {
    try {
      postMessage({ id: data.id, result: await evaluator.run(data.query) });
    } catch (error) {
      const { message } = /** @type {Error} */ (error);
      postMessage({ id: data.id, error: message, isQueryError: error instanceof QueryError });
    }
  }
};
