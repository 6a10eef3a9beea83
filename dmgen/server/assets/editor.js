// The editor: saving, running, and what else an owner does with a program.
import { assist } from "/-/assist.js";
import { markLines, showErrors } from "/-/error_bar.js";
import { pausePreview, showPreview } from "/-/preview.js";
import { post, worded } from "/-/requests.js";

const PAUSE_MILLISECONDS = 500;
const field = document.querySelector("textarea");
const { name, draft, address } = field.dataset;
const byId = (id) => document.getElementById(id);
const ask = (action, fields) => post(`/-/${action}/${name.split("/").map(encodeURIComponent).join("/")}`, fields);
let stored = { text: field.defaultValue, version: field.dataset.version };
let reviewed = {};
let [saving, reviews, pause, hasConflict] = [Promise.resolve(), 0, 0, false];

// Checks and previews the text. The bar speaks only of the text that is stored, so it does not flicker during typing.
async function review() {
  clearTimeout(pause);
  const [text, number] = [field.value, ++reviews];
  const isCurrent = () => number === reviews;
  const report = (errors) => {
    reviewed = { text, errors };
    const isInBar = text === stored.text && !hasConflict;
    (isInBar ? showErrors : markLines)(errors);
    if (errors.length) pausePreview(errors, isInBar);
  };
  const { errors } = await ask("check", { text, draft });
  if (!isCurrent()) return;
  report(errors);
  if (errors.length) return;
  const late = await showPreview(`/-/preview/${draft}${address}`, isCurrent);
  if (late.length) report(late);
}

// Saves follow one another, since each needs the version that the last one made. Gives whether the text is stored.
function save(version, { leaving } = {}) {
  return (saving = saving.then(async () => {
    clearTimeout(pause);
    reviews++;
    const text = field.value;
    // What a pause in the typing has found need not be found again.
    const known = reviewed.text === text ? reviewed.errors : null;
    const reply = await ask("save", { text, version: version ?? stored.version, ...(known || leaving ? {} : { check: "" }) });
    const { theirs } = reply;
    const errors = reply.ok && known?.length ? known : reply.errors;
    hasConflict = !reply.ok;
    showErrors(errors, theirs && { "Keep mine": () => save(theirs.version), "Load theirs": () => load(theirs) });
    if (!reply.ok) return false;
    stored = { text, version: reply.version };
    showState("Stored");
    review();
    return true;
  }));
}

function load(theirs) {
  [stored, hasConflict] = [theirs, false];
  field.focus();
  field.select();
  // Unlike setting its value, this can be undone.
  document.execCommand(theirs.text ? "insertText" : "delete", false, theirs.text);
  review();
}

const isEdited = () => field.value !== stored.text;
const showState = (otherwise) => (byId("state").textContent = isEdited() ? "Edited" : otherwise);
const run = async () => address && (await save(null, { leaving: true })) && location.assign(address);

// Does something to the program once its text is stored.
async function act(action, fields) {
  if (isEdited() && !(await save())) return null;
  const reply = await ask(action, fields);
  if (reply.address) location.assign(reply.address);
  else if (!reply.ok && action !== "rename") showErrors(reply.errors);
  return reply;
}

byId("save").onclick = () => save();
if (address) byId("run").onclick = run;
byId("delete").onclick = () => act("delete");
byId("publish").onclick = async () => {
  const reply = await act("privacy", { private: byId("privacy").matches(".public") });
  if (!reply?.ok) return;
  byId("privacy").classList.toggle("public", !reply.private);
  byId("privacy").textContent = reply.private ? "Private" : "Public";
  byId("publish").textContent = reply.private ? "Make public" : "Make private";
};

const dialog = document.querySelector("dialog");
byId("rename").onclick = () => (dialog.showModal(), dialog.querySelector("input").select());
dialog.onsubmit = async (event) => {
  if (event.submitter?.formMethod === "dialog") return;
  event.preventDefault();
  const reply = await act("rename", new FormData(event.target));
  if (!reply) dialog.close();
  else if (!reply.ok) Object.assign(dialog.querySelector(".fault"), { hidden: false, role: "alert", textContent: worded(reply.errors) });
};

field.addEventListener("input", () => {
  showState("");
  clearTimeout(pause);
  pause = setTimeout(review, PAUSE_MILLISECONDS);
});
addEventListener("keydown", (event) => {
  const work = (event.ctrlKey || event.metaKey) && { s: save, Enter: run }[event.key];
  if (work) event.preventDefault(), work();
});
addEventListener("beforeunload", (event) => isEdited() && event.preventDefault());
assist(field, { program: name });
showState("");
review();
