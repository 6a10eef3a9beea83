// The preview beside the editor. It is refreshed in place, and keeps the last good page while there is an error.

import { create, find } from "./dom.js";
import { request } from "./requests.js";

/** @import { Result, ServerError, Status } from "./types.js" */

const RECONNECT_MILLISECONDS = 2000;

const pane = find(document, ".result");
const statusLine = find(document, "#note");
// If the frame were in the HTML, the browser would load an earlier draft's URL into it after Back.
const frame = pane.appendChild(create("iframe", { title: "Preview" }));

/**
 * Listens to the keys that are pressed inside the frame, which do not reach the editor's window.
 * @param {(event: KeyboardEvent) => void} listener
 */
export function onPreviewKeyDown(listener) {
  const listen = () => frame.contentDocument?.addEventListener("keydown", listener);
  frame.addEventListener("load", listen);
  listen();
}

/**
 * Calls a listener whenever the watched project changes, and waits for it before the next call.
 * @param {number} revision The revision of the project that the editor was loaded with.
 * @param {string} address The previewed page. The server polls the databases and URLs that it reads.
 * @param {() => Promise<void>} listener
 */
export function onProjectChange(revision, address, listener) {
  const page = address.slice(1).replace(/\/$/, "/index.html");
  /** @type {EventSource | undefined} */
  let events;
  let latestRevision = revision;
  let queue = Promise.resolve();

  async function notify() {
    if (latestRevision === revision) return;
    revision = latestRevision;
    await listener();
  }

  // A browser allows only six connections to a host, so a background tab closes this one.
  function connect() {
    events?.close();
    if (document.hidden) return;
    events = new EventSource(`/-/events?page=${page}&own`);
    events.onmessage = ({ data }) => {
      latestRevision = /** @type {Status} */ (JSON.parse(data)).revision;
      queue = queue.then(notify).catch(reportError);
    };
    // The browser stops retrying after a response that is not a stream, such as a proxy's 502 or a 403.
    events.onerror = () => {
      if (events?.readyState === EventSource.CLOSED) setTimeout(connect, RECONNECT_MILLISECONDS);
    };
  }
  document.addEventListener("visibilitychange", connect);
  connect();
}

/**
 * Marks the preview as out of date because of an error.
 * @param {ServerError} error
 * @param {boolean} isInErrorBar If so, the error is not repeated here.
 * @param {string | null} lastGoodUrl It is loaded if the frame is empty, as it is after Back.
 */
export function pausePreview({ line, message }, isInErrorBar, lastGoodUrl) {
  const location = frame.contentWindow?.location;
  if (lastGoodUrl && location?.href === "about:blank") location.replace(lastGoodUrl);
  pane.classList.add("stale");
  const text = isInErrorBar ? "Waiting for the error to be fixed" : (line ? `Line ${line}: ` : "") + message;
  statusLine.textContent = statusLine.title = text;
}

/**
 * Shows the draft, on the page that the user has navigated to. Returns the errors from building that page.
 * @param {string} firstPageUrl
 * @param {() => boolean} isCurrent Whether the editor still has the text that was sent.
 */
export async function showPreview(firstPageUrl, isCurrent) {
  const preview = frame.contentWindow;
  if (!preview) return [];
  const isInProgram = preview.location.pathname.startsWith(firstPageUrl.replace(/index\.html$/, ""));
  let url = isInProgram ? preview.location.href : firstPageUrl;
  /** @type {Result<{ html: string }>} */
  let result = await request(url);
  // An error without a location means that the edit has removed this page.
  if (isInProgram && !result.ok && !result.errors[0].line) {
    url = firstPageUrl;
    result = await request(url);
  }
  if (!isCurrent()) return [];
  if (!result.ok) return result.errors;

  // A refresh in place adds no scripts, so a page that gains a console is reloaded.
  const gainsConsole = result.html.includes("/-/console.js") && !preview.document.querySelector("script[data-program]");
  const { dmgen, location } = preview;
  if (url !== location.href) location.replace(url);
  else if (dmgen && !gainsConsole) await dmgen.refresh(result.html).catch(() => location.reload());
  else location.reload();
  pane.classList.remove("stale");
  statusLine.textContent = "";
  return [];
}
