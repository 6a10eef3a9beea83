// The program editor: checks, previews, saves, renames, publishes and deletes a program, and resolves conflicts.

import { addAssistance } from "./assist.js";
import { find } from "./dom.js";
import { isErrorBarOpen, markLines, showErrors, showLineNumbers } from "./error_bar.js";
import { onPreviewKeyDown, onProjectChange, pausePreview, showPreview } from "./preview.js";
import { postForm } from "./requests.js";
import { commonEnds, formatErrors } from "./text.js";

/** @import { EditorFailure, Program, Result, ServerError } from "./types.js" */

const CHECK_DELAY_MILLISECONDS = 500;

const field = find(document, "textarea", HTMLTextAreaElement);
const renameDialog = find(document, "dialog", HTMLDialogElement);
const nameField = find(renameDialog, "input", HTMLInputElement);
const renameButton = find(renameDialog, ".primary", HTMLButtonElement);
const renameError = find(renameDialog, ".error-text");
const { draft = "", revision, holdsToken, isNew, lastGood } = field.dataset;

/** @type {Program} */
const stored = JSON.parse(find(document, "#program").textContent);
const completionContext = { program: stored.name };

/** @type {{ text: string, errors: ServerError[] } | undefined} */
let lastCheck;
// A check drops its result if this has grown while it was waiting.
let checkCount = 0;
let checkTimer = 0;
/**
 * What the error bar asks the user to decide. Checks do not replace it.
 * @type {"conflict" | "confirmation" | null}
 */
let openQuestion = null;
/** @type {Promise<unknown>} */
let queue = Promise.resolve();

const isEdited = () => field.value !== stored.text;
const encodedName = () => stored.name.split("/").map(encodeURIComponent).join("/");

/**
 * Posts an action for this program, with the version that the editor knows.
 * @template [Success=object]
 * @param {string} action
 * @param {Record<string, string>} [fields]
 * @returns {Promise<Result<Success, EditorFailure>>}
 */
function send(action, fields) {
  return postForm(`/-/${action}/${encodedName()}`, { version: stored.version, ...fields });
}

/**
 * Runs a task after all earlier ones. A request that depends on the version needs the one from the previous request.
 * @template T
 * @param {() => Promise<T>} task
 */
function enqueue(task) {
  const result = queue.then(task);
  queue = result;
  return result;
}

/** @param {string} text It is shown unless there are unsaved edits. */
function showStatus(text) {
  find(document, "#state").textContent = isEdited() ? "Edited" : text;
}

/** @param {Partial<Program>} changes */
function updateStored(changes) {
  const { name, address, private: isPrivate } = Object.assign(stored, changes);
  if (name !== field.dataset.name) {
    field.dataset.name = completionContext.program = nameField.value = name;
    document.title = `${name}.dm · dmgen`;
    find(document, "h1").textContent = `${name}.dm`;
    history.replaceState(null, "", `/-/edit/${encodedName()}`);
  }
  find(document, "#run").hidden = find(document, ".result").hidden = !address;
  const badge = find(document, "#privacy");
  badge.classList.toggle("public", !isPrivate);
  badge.textContent = isPrivate ? "Private" : "Public";
  find(document, "#publish").textContent = isPrivate ? "Make public" : "Make private";
}

// Checking

/** Checks the text for errors, and previews it if there are none. */
async function check() {
  clearTimeout(checkTimer);
  const text = field.value;
  const number = ++checkCount;
  const isCurrent = () => number === checkCount;

  const result = await send("check", { text, draft });
  if (!isCurrent()) return;
  if (result.renamed || result.deleted) return showFailure(result);
  if (result.errors.length) return reportCheck(text, result.errors);
  if (text !== lastCheck?.text) reportCheck(text, []);

  const pageErrors = stored.address ? await showPreview(`/-/preview/${draft}${stored.address}`, isCurrent) : [];
  if (!isCurrent()) return;
  if (pageErrors.length) return reportCheck(text, pageErrors);

  // An error in a public program that belongs to the project, and not to a user, stops the whole build.
  const affectsBuild = holdsToken && !stored.private && text === stored.text;
  const buildErrors = affectsBuild ? (await send("check-public", { text })).errors : [];
  if (isCurrent()) reportCheck(text, buildErrors, { hasPreview: true });
}

/**
 * Shows the result of a check. Typing updates an open error bar, but does not open it, since that would flicker.
 * @param {string} text
 * @param {ServerError[]} errors
 */
function reportCheck(text, errors, { hasPreview = false } = {}) {
  lastCheck = { text, errors };
  const usesErrorBar = !openQuestion && (text === stored.text || isErrorBarOpen());
  if (usesErrorBar) showErrors(errors);
  else markLines(errors);
  if (!errors.length || hasPreview) return;
  pausePreview(errors[0], usesErrorBar, lastGood && stored.address ? `/-/preview/${lastGood}${stored.address}` : null);
}

// Saving

/**
 * Saves the text, and returns whether that succeeded.
 * @param {object} [options]
 * @param {string} [options.overwrite] The version of someone else's text, which this one replaces.
 * @param {boolean} [options.isLeaving] Whether the editor is about to close, so that no check is needed.
 */
function save({ overwrite, isLeaving } = {}) {
  return enqueue(async () => {
    clearTimeout(checkTimer);
    checkCount++;
    const text = field.value;
    const knownErrors = lastCheck?.text === text ? lastCheck.errors : null;
    /** @type {Result<{ version: string }, EditorFailure>} */
    const result = await send("save", {
      text,
      ...(overwrite ? { version: overwrite, overwrite: "" } : {}),
      ...(knownErrors || isLeaving ? {} : { check: "" }),
    });
    if (!result.ok) {
      showFailure(result);
      return false;
    }
    openQuestion = null;
    showErrors(knownErrors?.length ? knownErrors : result.errors);
    updateStored({ text, version: result.version });
    showStatus("Stored");
    check();
    return true;
  });
}

async function saveAndRun() {
  if (stored.address && (await save({ isLeaving: true }))) location.assign(stored.address);
}

// Changes that were made elsewhere

/**
 * Shows why a request failed. If the program was changed, renamed or deleted elsewhere, it offers ways to continue.
 * @param {{ errors: ServerError[] } & Partial<EditorFailure>} failure
 */
function showFailure({ errors, theirs, difference, renamed, deleted }) {
  /** @type {Record<string, () => unknown>} */
  const actions = {};
  if (theirs) {
    actions["Keep mine"] = () => save({ overwrite: theirs.version });
    actions["Load theirs"] = () => loadTheirs(theirs);
  }
  if (renamed) actions[`${isEdited() ? "Store in" : "Open"} ${renamed.name}.dm`] = () => followRename(renamed);
  if (deleted) actions["Keep as a new program"] = saveCopy;
  openQuestion = "conflict";
  showErrors(errors, actions, difference);
}

/**
 * Puts a program in the editor. Only the text that differs is replaced, so the caret and the scroll position stay.
 * @param {Program} program
 */
function loadProgram(program) {
  const [prefix, suffix] = commonEnds(field.value, program.text);
  const replacement = program.text.slice(prefix, program.text.length - suffix);
  field.setRangeText(replacement, prefix, field.value.length - suffix, "preserve");
  openQuestion = null;
  updateStored(program);
  field.dispatchEvent(new Event("input"));
  check();
}

/**
 * Moves any unsaved edits to the trash, and loads someone else's text.
 * @param {Program} theirs
 */
async function loadTheirs(theirs) {
  if (isEdited()) {
    const result = await send("discard", { text: field.value });
    if (!result.ok) return showFailure(result);
  }
  field.focus();
  loadProgram(theirs);
}

/** @param {Program} renamed */
function followRename(renamed) {
  if (!isEdited()) return loadProgram(renamed);
  // The edits are based on the old text. Its half of the version stays, so that a change since then is a conflict.
  const version = `${renamed.version.split("_")[0]}_${stored.version.split("_")[1]}`;
  updateStored({ ...renamed, text: stored.text, version });
  save();
}

async function saveCopy() {
  const text = field.value;
  /** @type {Result<{ address: string }, EditorFailure>} */
  const result = await send("save-copy", { text });
  if (!result.ok) return showFailure({ ...result, deleted: true });
  stored.text = text;
  location.replace(result.address);
}

/** Follows a change on disk. The text is updated unless it has unsaved edits, and the preview always is. */
async function syncWithDisk() {
  await enqueue(async () => {
    /** @type {Result<{ program: Program }, EditorFailure>} */
    const result = await send("compare", { text: field.value });
    const changed = result.theirs ?? result.renamed;
    if (result.ok) {
      if (openQuestion === "conflict") openQuestion = null;
      updateStored({ private: result.program.private });
    } else if (changed && (!isEdited() || changed.text === field.value)) {
      loadProgram(changed);
      showStatus("Updated from disk");
    } else if (changed || result.deleted) {
      showFailure(result);
    }
  });
  await check();
}

// Publishing, renaming and deleting

/**
 * Saves any edits, posts an action, and opens the page that the response names. Returns null if saving fails.
 * @param {string} action
 * @param {Record<string, string>} [fields]
 */
async function saveAndSend(action, fields) {
  if (isEdited() && !(await save())) return null;
  /** @type {Result<{ address?: string }, EditorFailure>} */
  const result = await enqueue(() => send(action, fields));
  if (result.ok && result.address) location.assign(result.address);
  return result;
}

/** @param {boolean} isPrivate */
async function setPrivacy(isPrivate, { isConfirmed = false } = {}) {
  const result = await saveAndSend("privacy", { private: String(isPrivate), ...(isConfirmed && { confirmed: "" }) });
  if (result?.confirm) {
    openQuestion = "confirmation";
    const confirm = () => setPrivacy(isPrivate, { isConfirmed: true });
    showErrors(result.errors, { "Stay private": cancelConfirmation, [result.confirm]: confirm });
  } else if (result?.ok) {
    if (openQuestion === "confirmation") openQuestion = null;
    updateStored({ private: isPrivate });
    check();
  } else if (result) {
    showFailure(result);
  }
}

function cancelConfirmation() {
  openQuestion = null;
  showErrors([]);
  check();
}

async function deleteProgram() {
  const result = await saveAndSend("delete");
  if (result && !result.ok) showFailure(result);
}

function openRenameDialog() {
  resetRenameDialog();
  renameDialog.showModal();
  nameField.select();
}

function resetRenameDialog() {
  renameError.hidden = true;
  renameButton.name = "";
  renameButton.textContent = "Rename";
}

/** @param {SubmitEvent} event */
async function rename(event) {
  if (event.submitter?.matches("[formmethod=dialog]")) return;
  event.preventDefault();
  const isConfirmed = renameButton.name === "confirmed";
  const result = await saveAndSend("rename", { name: nameField.value, ...(isConfirmed && { confirmed: "" }) });
  if (!result || result.renamed || result.deleted) {
    renameDialog.close();
    if (result) showFailure(result);
  } else if (!result.ok) {
    renameError.hidden = false;
    renameError.role = "alert";
    renameError.textContent = formatErrors(result.errors);
    if (result.confirm) {
      renameButton.name = "confirmed";
      renameButton.textContent = result.confirm;
    }
  }
}

// Start-up

/** @param {KeyboardEvent} event */
function onShortcut(event) {
  if (!(event.ctrlKey || event.metaKey) || (event.key !== "s" && event.key !== "Enter")) return;
  event.preventDefault();
  if (event.key === "s") save();
  else saveAndRun();
}

function onEdit() {
  if (openQuestion === "confirmation") openQuestion = null;
  showStatus("");
  clearTimeout(checkTimer);
  checkTimer = setTimeout(check, CHECK_DELAY_MILLISECONDS);
}

const toolbar = {
  "#save": () => save(),
  "#run": saveAndRun,
  "#delete": deleteProgram,
  "#publish": () => setPrivacy(!stored.private),
  "#rename": openRenameDialog,
};
for (const [selector, onclick] of Object.entries(toolbar)) {
  const button = find(document, selector, HTMLButtonElement);
  button.onclick = onclick;
  // The buttons start disabled, since a click before this script has loaded would be lost.
  button.disabled = false;
}
renameDialog.oninput = resetRenameDialog;
renameDialog.onsubmit = rename;

showLineNumbers();
field.addEventListener("input", onEdit);
addAssistance(field, completionContext);
if (isNew && !isEdited()) field.setSelectionRange(field.value.length, field.value.length);

addEventListener("keydown", onShortcut);
onPreviewKeyDown(onShortcut);
addEventListener("beforeunload", (event) => {
  if (isEdited()) event.preventDefault();
});
document.addEventListener("dmgen:signed-in", syncWithDisk);
if (revision) onProjectChange(Number(revision), stored.address ?? "", syncWithDisk);
showStatus("");
check();
