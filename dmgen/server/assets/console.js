// Makes the consoles of a served page interactive.
// The server keeps no session, so each entry is sent with the definitions that came before it.

import { addAssistance } from "./assist.js";
import { create, find } from "./dom.js";
import { fetchTokens, tokenNodes } from "./highlight.js";
import { postJson, UNREACHABLE } from "./requests.js";

/** @import { ConsoleOutput, Context } from "./types.js" */

const MAX_HISTORY_ENTRIES = 200;
const MAX_HISTORY_ENTRY_LENGTH = 10_000;
const STOP_BUTTON_DELAY_MILLISECONDS = 400;

const { program = "", autofocus } = find(document, "script[data-program]").dataset;
const historyKey = `dmgen console ${program}`;
/** @type {string[]} */
const history = JSON.parse(sessionStorage.getItem(historyKey) ?? "[]");

/** @param {string} text */
function addToHistory(text) {
  if (history.at(-1) !== text) history.push(text);
  const stored = history.slice(-MAX_HISTORY_ENTRIES).filter((each) => each.length < MAX_HISTORY_ENTRY_LENGTH);
  sessionStorage.setItem(historyKey, JSON.stringify(stored));
}

/** One console. It keeps its entries and definitions when a rebuild replaces its figure. */
class Console {
  #field = create("textarea", { rows: 1, wrap: "off", placeholder: "›", ariaLabel: "Console" });
  #prompt = create("div", {}, this.#field);
  /** @type {HTMLElement} */
  #output = create("div");
  /** @type {HTMLElement[]} */
  #entries = [];
  /** @type {Required<Context>} */
  #context = { program, earlier: [] };
  // Entries run one at a time, since each may use what the one before it defines.
  #queue = Promise.resolve();
  #historyPosition = history.length;
  // What was typed before moving into the history.
  #draft = "";
  #hadFocus = autofocus !== undefined;

  constructor() {
    const field = this.#field;
    addAssistance(field, this.#context);
    field.addEventListener("input", () => (field.rows = field.value.split("\n").length));
    field.addEventListener("keydown", (event) => this.#onKeyDown(event));
    field.addEventListener("focus", () => (this.#hadFocus = true));
    document.addEventListener("pointerdown", (event) => (this.#hadFocus = event.composedPath().includes(this.#prompt)));
  }

  /**
   * Moves the console into a figure, in place of the disabled field that the build wrote.
   * @param {Element} figure
   */
  attachTo(figure) {
    this.#output = find(figure, ".output");
    this.#output.append(...this.#entries);
    find(figure, "input:disabled").replaceWith(this.#prompt);
    if (this.#hadFocus && document.activeElement === document.body) this.#field.focus({ preventScroll: true });
    if (this.#entries.length) this.#scrollToEnd();
  }

  /** @param {KeyboardEvent} event */
  #onKeyDown(event) {
    const { value, selectionStart, selectionEnd } = this.#field;
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      if (value.trim()) this.#submit(value.trim());
      return;
    }
    const goesBack = event.key === "ArrowUp" && !value.slice(0, selectionStart).includes("\n");
    const goesForward = event.key === "ArrowDown" && !value.slice(selectionEnd).includes("\n");
    const position = this.#historyPosition + (goesBack ? -1 : 1);
    if (!(goesBack || goesForward) || position < 0 || position > history.length) return;
    event.preventDefault();
    if (this.#historyPosition === history.length) this.#draft = value;
    this.#historyPosition = position;
    this.#setText(history[position] ?? this.#draft);
  }

  /** @param {string} text */
  #submit(text) {
    addToHistory(text);
    this.#historyPosition = history.length;
    this.#setText("");
    if (text === "clear") return this.#clear();

    const echo = create("pre", { className: "echo" }, text);
    fetchTokens(text).then((tokens) => tokens && echo.replaceChildren(...tokenNodes(tokens)));
    const controller = new AbortController();
    const stopButton = create("button", { hidden: true }, "Stop");
    stopButton.onclick = () => {
      controller.abort();
      this.#field.focus();
    };
    setTimeout(() => (stopButton.hidden = false), STOP_BUTTON_DELAY_MILLISECONDS);

    const entry = create("div", { className: "entry" }, echo, stopButton);
    this.#entries.push(entry);
    this.#output.querySelector(":scope > .nothing")?.remove();
    this.#output.append(entry);
    this.#scrollToEnd();
    this.#queue = this.#queue.then(async () => {
      await this.#run(text, entry, controller.signal);
      stopButton.remove();
      this.#scrollToEnd();
    });
  }

  /**
   * Runs a text on the server, and adds its output or error to its entry.
   * @param {string} text
   * @param {HTMLElement} entry
   * @param {AbortSignal} signal
   */
  async #run(text, entry, signal) {
    try {
      /** @type {ConsoleOutput} */
      const output = await postJson("/-/console", { ...this.#context, text }, signal);
      if (output.error) throw new Error(output.error);
      if (output.defines) this.#context.earlier.push(text);
      entry.insertAdjacentHTML("beforeend", output.html);
      const transcript = this.#entries.map((each) => each.textContent).join();
      entry.append(...output.notes.filter((note) => !transcript.includes(note)).map((note) => create("p", {}, note)));
    } catch (error) {
      // `fetch` reports a network failure as a TypeError.
      const reason = error instanceof TypeError ? UNREACHABLE : /** @type {Error} */ (error).message;
      entry.append(create("pre", { role: "alert" }, signal.aborted ? "Stopped." : reason));
    }
  }

  #clear() {
    for (const entry of this.#entries.splice(0)) entry.remove();
    this.#queue = this.#queue.then(() => {
      this.#context.earlier = [];
    });
  }

  /** @param {string} text */
  #setText(text) {
    this.#field.value = text;
    this.#field.dispatchEvent(new Event("input"));
  }

  #scrollToEnd() {
    this.#output.scrollTo(0, this.#output.scrollHeight);
  }
}

/** @type {Console[]} */
const consoles = [];

function attachConsoles() {
  document.querySelectorAll("figure.console").forEach((figure, index) => {
    if (!figure.querySelector("input:disabled")) return;
    consoles[index] ??= new Console();
    consoles[index].attachTo(figure);
  });
}

attachConsoles();
// A rebuild replaces <main>.
const container = document.querySelector("main")?.parentNode ?? document.body;
new MutationObserver(attachConsoles).observe(container, { childList: true });
