// The upload page: sends the chosen file once, and previews how it is parsed after each change of the form.

import { find } from "./dom.js";
import { postForm, request } from "./requests.js";
import { formatErrors } from "./text.js";

/** @import { Result } from "./types.js" */

/**
 * @typedef {object} UploadFailure
 * @property {string} fixes The HTML of buttons that suggest other settings.
 * @property {boolean} taken Whether a table has this name already.
 */

const form = find(document, "#upload", HTMLFormElement);
const fileField = find(form, "[type=file]", HTMLInputElement);
const partField = find(form, "[name=part]", HTMLSelectElement);
const details = find(form, "#details");
const parserSettings = find(form, "#reading", HTMLDetailsElement);
const errorMessage = find(form, "[role=alert]");
const fixes = find(form, "#fixes");
const statusMessage = find(form, "[role=status]");
const submitButton = find(form, ".primary", HTMLButtonElement);
const sample = find(document, "#sample");
const replaceDialog = find(document, "dialog", HTMLDialogElement);

/**
 * The fields that identify the file which the server has received.
 * @type {{ key: string, original: string } | null}
 */
let stagedFile = null;
let requestCount = 0;

/**
 * Shows a status while a request runs, and then its errors. Returns null if a later request has started.
 * @template Success
 * @param {string} status
 * @param {Promise<Result<Success, UploadFailure>>} pending
 */
async function track(status, pending) {
  const number = ++requestCount;
  statusMessage.textContent = status;
  const result = await pending;
  if (number !== requestCount) return null;
  statusMessage.textContent = "";
  errorMessage.hidden = result.ok || Boolean(result.taken);
  errorMessage.textContent = formatErrors(result.errors);
  fixes.hidden = !result.fixes?.trim();
  fixes.innerHTML = result.fixes ?? "";
  return result;
}

function formFields() {
  const entries = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
  return { ...Object.fromEntries(entries), ...stagedFile };
}

/**
 * @param {string} name
 * @param {string} value
 */
function setField(name, value) {
  const field = form.elements.namedItem(name);
  if (field && "value" in field) field.value = value;
}

async function sendFile() {
  stagedFile = null;
  sample.innerHTML = "";
  submitButton.disabled = details.hidden = fixes.hidden = true;
  // The settings for one file say nothing about the next.
  for (const field of parserSettings.querySelectorAll("input, select")) setField(field.getAttribute("name") ?? "", "");
  const file = fileField.files?.[0];
  if (!file) return;

  const url = `/-/upload/file?${new URLSearchParams({ original: file.name })}`;
  /** @type {Result<{ key: string, name: string, parts: string[] }> | null} */
  const result = await track("Sending…", request(url, { method: "POST", body: file }));
  if (!result?.ok) return;
  stagedFile = { key: result.key, original: file.name };
  setField("name", result.name);
  partField.replaceChildren(...result.parts.map((part) => new Option(part, part)));
  partField.parentElement?.toggleAttribute("hidden", result.parts.length < 2);
  details.hidden = false;
  showSample();
}

async function showSample() {
  /** @type {Result<{ html: string }> | null} */
  const result = await track("Reading…", postForm("/-/upload/preview", formFields()));
  if (!result) return;
  sample.innerHTML = result.ok ? result.html : "";
  sample.inert = false;
  submitButton.disabled = !result.ok;
}

/** @param {boolean} replace Whether it may replace a table of the same name. */
async function addTable(replace) {
  /** @type {Result<{ address: string }, UploadFailure> | null} */
  const result = await track("Adding…", postForm("/-/upload/keep", { ...formFields(), replace: String(replace) }));
  if (result?.ok) location.assign(result.address);
  if (!result?.taken) return;
  find(replaceDialog, "#taken").textContent = formatErrors(result.errors);
  replaceDialog.returnValue = "";
  replaceDialog.showModal();
}

/** @param {Element} button A suggested setting, in the error or in the sample. */
function applyFix(button) {
  setField(button.getAttribute("data-field") ?? "", button.getAttribute("data-text") ?? "");
  parserSettings.open = true;
  // The other suggestions are based on the earlier settings, so one of them would undo this one.
  fixes.hidden = sample.inert = true;
  showSample();
}

form.addEventListener("change", ({ target }) => {
  if (target === fileField) sendFile();
  else if (stagedFile) showSample();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  addTable(false);
});
replaceDialog.onclose = () => (replaceDialog.returnValue === "replace" ? addTable(true) : showSample());
document.addEventListener("dmgen:signed-in", () => (stagedFile ? showSample() : sendFile()));
document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element && target.closest("[data-field]");
  if (button) applyFix(button);
});
// A file may have been chosen before this script had loaded.
sendFile();
