// The text handling of the editor and the console. It uses no DOM, and tests/scripts/ tests it in Node.

/** @import { ServerError, Token } from "./types.js" */

/**
 * Returns the lengths of the common prefix and the common suffix of two sequences. The two never overlap.
 * @param {ArrayLike<string>} a
 * @param {ArrayLike<string>} b
 */
export function commonEnds(a, b) {
  const shortest = Math.min(a.length, b.length);
  let prefix = 0;
  let suffix = 0;
  while (prefix < shortest && a[prefix] === b[prefix]) prefix++;
  while (prefix + suffix < shortest && a[a.length - 1 - suffix] === b[b.length - 1 - suffix]) suffix++;
  return [prefix, suffix];
}

/** @param {Token[]} tokens */
export function textOf(tokens) {
  return tokens.map(([, text]) => text).join("");
}

/**
 * Splits tokens at line breaks, and returns the tokens of each line.
 * @param {Token[]} tokens
 */
export function splitLines(tokens) {
  /** @type {Token[][]} */
  const lines = [[]];
  for (const [kind, text] of tokens) {
    text.split("\n").forEach((part, index) => {
      if (index > 0) lines.push([]);
      if (part) lines[lines.length - 1].push([kind, part]);
    });
  }
  return lines;
}

/**
 * Returns the tokens of a line after an edit. Its unchanged start and end keep their kinds, and the rest has none.
 * @param {Token[]} oldTokens
 * @param {string} text
 * @returns {Token[]}
 */
export function patchTokens(oldTokens, text) {
  const oldText = textOf(oldTokens);
  const [prefix, suffix] = commonEnds(oldText, text);
  return [
    ...sliceTokens(oldTokens, 0, prefix),
    ["", text.slice(prefix, text.length - suffix)],
    ...sliceTokens(oldTokens, oldText.length - suffix, oldText.length),
  ];
}

/**
 * Returns the parts of the tokens that lie between two offsets in their text.
 * @param {Token[]} tokens
 * @param {number} start
 * @param {number} end
 */
function sliceTokens(tokens, start, end) {
  /** @type {Token[]} */
  const sliced = [];
  let offset = 0;
  for (const [kind, text] of tokens) {
    const part = text.slice(Math.max(0, start - offset), Math.max(0, end - offset));
    if (part) sliced.push([kind, part]);
    offset += text.length;
  }
  return sliced;
}

/**
 * Converts a line and a column from the server, which count code points from 1, to an offset in a string.
 * @param {string} text
 * @param {number} line
 * @param {number} column
 */
export function offsetAt(text, line, column) {
  const lines = text.split("\n");
  const lineStart = lines.slice(0, line - 1).reduce((total, each) => total + each.length + 1, 0);
  return lineStart + [...(lines[line - 1] ?? "")].slice(0, column - 1).join("").length;
}

/** @param {ServerError[]} errors */
export function formatErrors(errors) {
  return errors.map(({ message, hint }) => (hint ? `${message}\nHint: ${hint}` : message)).join("\n");
}
