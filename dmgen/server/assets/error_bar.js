// The editor's line numbers, and the bar that lists its errors.

import { create, find } from "./dom.js";
import { offsetAt } from "./text.js";

/** @import { ServerError } from "./types.js" */

/** @type {Record<string, "del" | "ins" | "i" | undefined>} */
const DIFF_TAGS = { "-": "del", "+": "ins", "@": "i" };
const LINES_ABOVE_ERROR = 3;

const field = find(document, "textarea", HTMLTextAreaElement);
const gutter = find(document, "#numbers");
const bar = find(document, "#errors");

export function showLineNumbers() {
  field.addEventListener("input", renderLineNumbers);
  field.addEventListener("scroll", () => (gutter.scrollTop = field.scrollTop));
  renderLineNumbers();
}

export function isErrorBarOpen() {
  return !bar.hidden;
}

/**
 * Lists errors in the bar and marks their lines. Without errors, the bar closes.
 * @param {ServerError[]} errors
 * @param {Record<string, () => unknown>} [actions] The click handlers of buttons, by their labels.
 * @param {string[]} [diff] The lines of a unified diff.
 */
export function showErrors(errors, actions = {}, diff = []) {
  bar.replaceChildren(...errors.map(createEntry));
  const buttons = Object.entries(actions)
    .map(([label, onclick]) => create("button", { className: "button", onclick }, label));
  if (buttons.length) bar.append(create("div", { className: "line" }, ...buttons));
  const diffLines = diff.map((line) => create(DIFF_TAGS[line[0]] ?? "span", {}, line));
  if (diffLines.length) bar.append(create("pre", { className: "difference", tabIndex: 0 }, ...diffLines));
  bar.hidden = !errors.length;
  markLines(errors);
}

/** @param {ServerError[]} errors */
export function markLines(errors) {
  for (const number of gutter.querySelectorAll(".wrong")) number.classList.remove("wrong");
  for (const { line = 0 } of errors.filter(isInThisProgram)) gutter.children[line - 1]?.classList.add("wrong");
}

function renderLineNumbers() {
  const count = field.value.split("\n").length;
  while (gutter.children.length > count) gutter.lastChild?.remove();
  for (let line = gutter.children.length + 1; line <= count; line++) gutter.append(create("div", {}, String(line)));
  gutter.scrollTop = field.scrollTop;
}

/** @param {ServerError} error */
function isInThisProgram(error) {
  return error.path === `sites/${field.dataset.name}.dm`;
}

/** @param {ServerError} error */
function createEntry(error) {
  const { hint, notes = [], path, line, column } = error;
  const message = error.message.split("`").map((part, index) => (index % 2 ? create("code", {}, `\`${part}\``) : part));
  const details = [hint && `Hint: ${hint}`, ...notes, line && `${path}:${line}:${column}`]
    .flatMap((detail) => (detail ? [create("small", {}, detail), " "] : []));
  const text = create("span", {}, ...message, " ", ...details);
  if (!isInThisProgram(error)) return create("div", {}, text);
  const link = create("a", { href: "#" }, `Line ${line}`);
  link.onclick = (event) => {
    event.preventDefault();
    moveCaretTo(error);
  };
  return create("div", {}, link, " ", text);
}

/** @param {ServerError} error */
function moveCaretTo({ line = 1, column = 1 }) {
  const offset = offsetAt(field.value, line, column);
  field.focus();
  field.setSelectionRange(offset, offset);
  field.scrollTop = (line - 1 - LINES_ABOVE_ERROR) * parseFloat(getComputedStyle(field).lineHeight);
}
