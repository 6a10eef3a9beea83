// Syntax highlighting for a textarea: an overlay shows the same text in color. The server's lexer gives the tokens.

import { create } from "./dom.js";
import { postJson } from "./requests.js";
import { commonEnds, patchTokens, splitLines, textOf } from "./text.js";

/** @import { Token } from "./types.js" */

// The styles that decide where text falls, which the overlay copies from the textarea.
const LAYOUT_STYLES = /** @type {const} */ ([
  "fontFamily", "fontSize", "lineHeight", "letterSpacing", "tabSize", "padding", "borderWidth", "whiteSpace",
  "overflowWrap",
]);

/**
 * Returns the tokens of a text, or null if the request fails.
 * @param {string} text
 */
export function fetchTokens(text) {
  /** @type {Promise<{ pieces: Token[] }>} */
  const response = postJson("/-/highlight", { text });
  return response.then(({ pieces }) => pieces, () => null);
}

/** @param {Token[]} tokens */
export function tokenNodes(tokens) {
  return tokens.map(([kind, text]) => (kind ? create("span", { className: `dm-${kind}` }, text) : text));
}

/**
 * Adds the overlay after a textarea and returns it. It has a block for each line, and an edit replaces only the
 * lines that differ, so that typing in a long program stays fast.
 * @param {HTMLTextAreaElement} field
 */
export function addHighlighting(field) {
  const overlay = create("pre", { className: "paint", ariaHidden: "true" });
  /** @type {Token[][]} */
  let lines = [];
  let isFetching = false;

  /** @param {Token[]} tokens */
  const createLine = (tokens) => create("div", {}, ...tokenNodes(tokens));
  const copyScroll = () => overlay.scrollTo(field.scrollLeft, field.scrollTop);

  function copyLayout() {
    const style = getComputedStyle(field);
    for (const name of LAYOUT_STYLES) overlay.style[name] = style[name];
    overlay.style.width = `${field.clientWidth + 2 * field.clientLeft}px`;
    overlay.style.height = `${field.clientHeight + 2 * field.clientTop}px`;
    copyScroll();
  }

  /**
   * Shows an edit at once, between the old colors.
   * @param {string[]} texts The new text of each line.
   */
  function showEdit(texts) {
    const [prefix, suffix] = commonEnds(lines.map(textOf), texts);
    const removed = lines.slice(prefix, lines.length - suffix);
    const added = texts.slice(prefix, texts.length - suffix).map((text, i) => patchTokens(removed[i] ?? [], text));
    removed.forEach(() => overlay.children[prefix].remove());
    const following = overlay.children[prefix] ?? null;
    for (const line of added) overlay.insertBefore(createLine(line), following);
    lines = [...lines.slice(0, prefix), ...added, ...lines.slice(lines.length - suffix)];
    copyLayout();
  }

  /** @param {Token[]} tokens The tokens of the text that is shown. */
  function showTokens(tokens) {
    const next = splitLines(tokens);
    next.forEach((line, index) => {
      if (String(line) !== String(lines[index])) overlay.children[index].replaceWith(createLine(line));
    });
    lines = next;
  }

  async function update() {
    const text = field.value;
    showEdit(text.split("\n"));
    if (isFetching || !text) return;
    isFetching = true;
    const tokens = await fetchTokens(text);
    isFetching = false;
    const hasChanged = field.value !== text || lines.map(textOf).join("\n") !== text;
    if (hasChanged) update();
    else if (tokens) showTokens(tokens);
  }

  field.after(overlay);
  field.addEventListener("input", update);
  field.addEventListener("scroll", copyScroll);
  new ResizeObserver(copyLayout).observe(field);
  update();
  return overlay;
}
