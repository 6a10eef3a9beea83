// The pane beside the editor. It follows the text in place, and keeps the last good page while there is an error.
import { request } from "/-/requests.js";

const frame = document.querySelector("iframe");

// An error that the bar shows is not said twice.
export function pausePreview([{ line, message }], isInBar) {
  if (!frame) return;
  frame.parentNode.classList.add("stale");
  const note = document.getElementById("note");
  note.textContent = note.title = isInBar ? "Waiting for the error to be mended" : (line ? `Line ${line}: ` : "") + message;
}

// Gives the errors that only building the page shows. `isCurrent` says whether the text is still the one that was sent.
export async function showPreview(front, isCurrent) {
  if (!frame) return [];
  const shown = frame.contentWindow;
  const isInside = shown.location.pathname.startsWith(front.replace(/index\.html$/, ""));
  let address = isInside ? shown.location.href : front;
  let reply = await request(address);
  if (isInside && !reply.ok && !reply.errors[0].line) reply = await request((address = front));
  if (!isCurrent()) return [];
  if (!reply.ok) return reply.errors;
  const gainsConsole = reply.html.includes("/-/console.js") && !shown.document.querySelector("script[data-program]");
  if (shown.dmgen && address === shown.location.href && !gainsConsole) await shown.dmgen.refresh(reply.html).catch(() => shown.location.reload());
  else if (address === shown.location.href) shown.location.reload();
  else shown.location.replace(address);
  frame.parentNode.classList.remove("stale");
  document.getElementById("note").textContent = "";
  return [];
}
