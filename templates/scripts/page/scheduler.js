// Runs the updates of the page one at a time, so that no view ever shows a mix of two states.

import { create } from "./dom.js";
import { translate } from "./logic/words.js";

// The time that the browser gets to paint after an animation frame.
const PAINT_MILLISECONDS = 30;
// A change that takes less than this dims nothing, so that the page does not flicker.
const DIM_AFTER_MILLISECONDS = 100;

let queue = Promise.resolve();
let isRenderQueued = false;
let dimTimer = 0;
let render = async () => {};

/**
 * Sets the function that renders the page. The views request renders, so importing it here would be a cycle.
 * @param {() => Promise<void>} renderer
 */
export function setRenderer(renderer) {
  render = renderer;
}

/**
 * Runs a task after all earlier ones. If it fails, the page shows an error until a later task succeeds.
 * @param {() => Promise<void>} task
 */
export function enqueue(task) {
  queue = queue.catch(() => {}).then(task);
  const queued = queue;
  queued.then(() => queued === queue && markUpToDate(), showError);
  return queued;
}

/** Marks the views as out of date, until the queue has ended without an error. */
export function markOutOfDate() {
  document.querySelector("main")?.setAttribute("aria-busy", "true");
  dimTimer ||= setTimeout(() => document.documentElement.classList.add("out-of-date"), DIM_AFTER_MILLISECONDS);
}

/** Queues a render, unless one is queued already. */
export function requestRender() {
  if (isRenderQueued) return;
  isRenderQueued = true;
  enqueue(() => {
    isRenderQueued = false;
    return render();
  });
}

/** Resolves once the tasks that are queued at present have ended, even in an error. */
export function afterQueuedTasks() {
  return queue.catch(() => {});
}

/** Resolves once the queue is empty, and rejects if a task that it waits for fails. */
export async function untilIdle() {
  let awaited;
  while (awaited !== queue) {
    awaited = queue;
    await awaited;
  }
}

/** Resolves once the browser has painted, or at once in a background tab, which paints nothing. */
export async function afterPaint() {
  if (document.hidden) return;
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, PAINT_MILLISECONDS)));
}

function markUpToDate() {
  clearError();
  clearTimeout(dimTimer);
  dimTimer = 0;
  document.querySelector("main")?.removeAttribute("aria-busy");
  document.documentElement.classList.remove("out-of-date");
}

function clearError() {
  document.querySelector("main > .render-error")?.remove();
}

/** @param {unknown} error */
function showError(error) {
  clearError();
  console.error(error);
  document.querySelector("main")?.removeAttribute("aria-busy");
  const textContent = `${translate("Some data could not be loaded, so this page may not match its filters.")} `;
  const note = create("p", { className: "note danger render-error", role: "alert", textContent });
  note.append(create("button", { type: "button", textContent: translate("Try again"), onclick: requestRender }));
  document.querySelector("main")?.prepend(note);
}
