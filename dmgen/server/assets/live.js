// Live reload for `dmgen serve --watch`: refreshes the page after a change, and shows build errors over it.
// Anonymous viewers get this script but no other, so it imports nothing.

/** @import { Status } from "./types.js" */

const RECONNECT_MILLISECONDS = 1000;
const OVERLAY_STYLE = `position: fixed; inset: auto 16px 16px; z-index: 1000; max-height: 60vh; margin: 0;
  overflow: auto; padding: 16px 20px; border-left: 6px solid #ff6b7a; border-radius: 10px; background: #22141a;
  color: #ffe9ec; font: 13px/1.5 ui-monospace, Menlo, Consolas, monospace; box-shadow: 0 10px 40px #0008`;

const { dataset } = /** @type {HTMLScriptElement} */ (document.querySelector("script[data-query]"));
const eventsUrl = `/-/events?${dataset.query}`;
const isBuiltForViewer = eventsUrl.endsWith("&own");

// An error page has this element already. Any other page gets an overlay.
const pageError = document.getElementById("dmgen-error");
const overlay = Object.assign(document.createElement("pre"), { id: "dmgen-error", role: "alert", tabIndex: 0 });
overlay.style.cssText = OVERLAY_STYLE;

let shownRevision = Number(dataset.revision);
/** @type {Status} */
let latestStatus;
/** @type {EventSource | undefined} */
let events;
// Statuses are applied one at a time, so that a project that changes constantly does not pile up builds.
let queue = Promise.resolve();

/** @param {string | null | undefined} text Without it, the overlay is removed. */
function showError(text) {
  if (text) (pageError ?? overlay).textContent = text;
  if (text && !pageError) document.body.append(overlay);
  else overlay.remove();
}

async function refreshPage() {
  const response = await fetch(location.href);
  const html = await response.text();
  if (response.status === 500) {
    showError(new DOMParser().parseFromString(html, "text/html").querySelector("pre")?.textContent);
    return;
  }
  showError(latestStatus.error);
  // A refresh in place adds no scripts, so a page that gains a console is reloaded.
  const gainsConsole = html.includes("/-/console.js") && !document.querySelector("script[data-program]");
  if (response.ok && window.dmgen && !gainsConsole) await window.dmgen.refresh(html).catch(() => location.reload());
  else location.reload();
}

async function applyLatestStatus() {
  if (latestStatus.revision !== shownRevision) {
    shownRevision = latestStatus.revision;
    await refreshPage();
  } else if (!isBuiltForViewer) {
    // The error of a page that is built for its viewer is never in the status: only fetching the page gives it.
    showError(latestStatus.error);
  }
}

// A browser allows only six connections to a host, so a background tab closes this one.
function connect() {
  events?.close();
  if (document.hidden) return;
  events = new EventSource(eventsUrl);
  events.onmessage = ({ data }) => {
    latestStatus = JSON.parse(data);
    queue = queue.then(applyLatestStatus).catch(() => {});
  };
  // The browser stops retrying after a response that is not a stream, such as a proxy's 502 or a 403.
  events.onerror = () => {
    if (events?.readyState === EventSource.CLOSED) setTimeout(reconnect, RECONNECT_MILLISECONDS);
  };
}

/** EventSource hides the status code, so this fetches it: 403 needs a sign-in, and 204 means that watching is off. */
async function reconnect() {
  const response = await fetch(eventsUrl).catch(() => null);
  response?.body?.cancel();
  if (response?.status === 403) location.reload();
  else if (response?.status !== 204) connect();
}

document.addEventListener("visibilitychange", connect);
document.addEventListener("DOMContentLoaded", connect);
