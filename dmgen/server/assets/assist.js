// Code assistance for a textarea: highlighting, and a menu of completions from the server.

import { create } from "./dom.js";
import { addHighlighting } from "./highlight.js";
import { postJson } from "./requests.js";

/** @import { Completion, Completions, Context } from "./types.js" */

const TYPING_DELAY_MILLISECONDS = 80;
const TRIGGER_CHARACTER = /^[\p{L}\p{N}_:"$.]$/u;
const CLOSING_KEY = /^(Arrow|Enter|Home|End|Page|Esc)/;

let menuCount = 0;

/**
 * @param {HTMLTextAreaElement} field
 * @param {Context} context It is sent with each request, so later changes to it apply.
 */
export function addAssistance(field, context) {
  const wrapper = create("div", { className: "assist" });
  const hadFocus = document.activeElement === field;
  field.replaceWith(wrapper);
  wrapper.append(field);
  if (hadFocus) field.focus();
  field.spellcheck = false;
  field.autocapitalize = "off";
  field.ariaAutoComplete = "list";
  addCompletion(field, addHighlighting(field), context);
}

/**
 * @param {HTMLTextAreaElement} field
 * @param {HTMLElement} overlay The highlighted copy of the text.
 * @param {Context} context
 */
function addCompletion(field, overlay, context) {
  const list = create("ul", { id: `offers-${++menuCount}`, role: "listbox", ariaLabel: "Completions", tabIndex: 0 });
  const detail = create("p");
  const menu = create("div", { className: "offers", hidden: true }, list, detail);
  /** @type {Completions} */
  let completions = { candidates: [], typed: "", rest: "" };
  let selected = 0;
  /** @type {AbortController | null} */
  let pendingRequest = null;

  function render() {
    const { candidates, typed } = completions;
    menu.hidden = !candidates.length;
    list.replaceChildren(...candidates.map(({ text, kind }, index) => {
      const properties = { id: `${list.id}-${index}`, role: "option", ariaSelected: String(index === selected) };
      return create("li", properties, text, create("small", {}, kind));
    }));
    field.ariaActiveDescendantElement = list.children[selected] ?? null;
    if (menu.hidden) return;
    detail.textContent = candidates[selected].detail;
    placeMenu(menu, rectAfter(overlay, field.value.slice(0, field.selectionStart - typed.length)));
    list.children[selected].scrollIntoView({ block: "nearest" });
  }

  function close() {
    pendingRequest?.abort();
    pendingRequest = null;
    completions.candidates = [];
    render();
  }

  /**
   * Fetches and shows the completions at the caret, and returns them. Returns none if it is cancelled or fails.
   * @param {number} delay In milliseconds.
   */
  async function open(delay) {
    close();
    pendingRequest = new AbortController();
    const { signal } = pendingRequest;
    await new Promise((resolve) => setTimeout(resolve, delay));
    const { value, selectionStart } = field;
    const body = { ...context, text: value.slice(0, selectionStart), after: value.slice(selectionStart) };
    /** @type {Completions | null} */
    const response = await postJson("/-/complete", body, signal).catch(() => null);
    if (signal.aborted || !response?.candidates) return [];
    const { candidates, typed, rest } = response;
    const isAlreadyTyped = candidates.length === 1 && candidates[0].text === typed && !rest;
    completions = { candidates: isAlreadyTyped ? [] : candidates, typed, rest };
    selected = 0;
    pendingRequest = null;
    render();
    return completions.candidates;
  }

  /** @param {Completion} completion */
  function accept({ text }) {
    const start = field.selectionStart - completions.typed.length;
    let end = field.selectionStart + completions.rest.length;
    // An argument's name comes with its `=`, which replaces one that is there already.
    if (text.endsWith(" = ")) end += /^ *=(?!=) */.exec(field.value.slice(end))?.[0].length ?? 0;
    field.setSelectionRange(start, end);
    // Unlike setRangeText, this can be undone.
    document.execCommand("insertText", false, text);
    close();
  }

  /**
   * Returns whether the menu has used the key.
   * @param {KeyboardEvent} event
   */
  function handleKey({ key, shiftKey, ctrlKey, metaKey }) {
    const { candidates, typed, rest } = completions;
    const isOpen = candidates.length > 0;
    const isTab = key === "Tab" && !shiftKey;
    const isEnter = key === "Enter" && !(shiftKey || ctrlKey || metaKey);
    // After a word that is typed in full, Enter keeps its usual meaning.
    const isAlreadyTyped = !rest && candidates[selected]?.text === typed;
    if (key === " " && ctrlKey) {
      open(0);
    } else if (isTab && pendingRequest) {
      open(0).then(([first]) => first && accept(first));
    } else if (isOpen && (key === "ArrowDown" || key === "ArrowUp")) {
      selected = (selected + (key === "ArrowDown" ? 1 : candidates.length - 1)) % candidates.length;
      render();
    } else if (isOpen && (isTab || (isEnter && !isAlreadyTyped))) {
      accept(candidates[selected]);
    } else {
      if (CLOSING_KEY.test(key)) close();
      return isOpen && key === "Escape";
    }
    return true;
  }

  overlay.after(menu);
  field.addEventListener("input", (event) => {
    const typed = event instanceof InputEvent && event.inputType === "insertText" && event.data;
    if (typed && TRIGGER_CHARACTER.test(typed)) open(TYPING_DELAY_MILLISECONDS);
    else close();
  });
  // The menu sees a key before the field's other listeners do.
  field.addEventListener("keydown", (event) => {
    if (event.isComposing || !handleKey(event)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }, { capture: true });
  menu.addEventListener("mousedown", (event) => {
    // The field keeps the focus.
    event.preventDefault();
    const index = [...list.children].findIndex((item) => event.composedPath().includes(item));
    if (index >= 0) accept(completions.candidates[index]);
  });
  for (const type of ["blur", "mousedown", "wheel"]) field.addEventListener(type, close, { passive: true });
}

/**
 * Returns where a prefix of the text ends on the screen. A textarea cannot tell, but its overlay can.
 * @param {HTMLElement} overlay
 * @param {string} prefix
 */
function rectAfter(overlay, prefix) {
  const lines = prefix.split("\n");
  const line = overlay.children[lines.length - 1];
  const range = new Range();
  const walker = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
  let remaining = lines[lines.length - 1].length;
  while (remaining > 0 && walker.nextNode()) {
    const node = /** @type {Text} */ (walker.currentNode);
    range.setStart(node, Math.min(remaining, node.length));
    remaining -= node.length;
  }
  return range.getClientRects()[0] ?? line.getBoundingClientRect();
}

/**
 * Places the menu under a rectangle, or above it if there is no space.
 * @param {HTMLElement} menu
 * @param {DOMRect} rect
 */
function placeMenu(menu, { left, top, bottom }) {
  const fitsBelow = bottom + menu.offsetHeight + 8 < innerHeight;
  menu.style.left = `${Math.max(4, Math.min(left - 10, innerWidth - menu.offsetWidth - 4))}px`;
  menu.style.top = `${fitsBelow ? bottom + 4 : top - menu.offsetHeight - 4}px`;
}
