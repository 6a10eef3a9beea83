// Renders a rise or a fall, as dmgen/views/change.py does at build time.

import { escapeHtml } from "./html.js";

/** @import { Value } from "../types.js" */

/**
 * Renders a change with an arrow, and with classes for its direction and for whether that is good.
 * A change that is rounded to zero has no direction.
 * @param {Value} amount
 * @param {string} text
 * @param {boolean} downIsGood
 */
export function changeHtml(amount, text, downIsGood) {
  const number = /^\D*0[^1-9]*$/.test(text) ? 0 : Number(amount);
  if (!number) return `<span class="change ${amount == null ? "missing" : "neutral"}">${escapeHtml(text)}</span>`;
  const isDown = number < 0;
  const classes = `change ${isDown ? "down" : "up"} ${isDown === downIsGood ? "good" : "bad"}`;
  const arrow = isDown ? "▼" : "▲";
  return `<span class="${classes}"><span aria-hidden="true">${arrow} </span>${escapeHtml(text)}</span>`;
}
