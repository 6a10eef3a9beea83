// Escapes HTML, and renders that of texts as dmgen/views/text.py does at build time.

import { formatValue } from "./format.js";
import { linkUrl } from "./links.js";

/** @import { Locale, Row, TextModel } from "../types.js" */

/** @type {Record<string, string>} */
const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&#34;", "'": "&#39;" };

/** @param {string} text */
export function escapeHtml(text) {
  return text.replace(/[&<>"']/g, (character) => ENTITIES[character]);
}

/**
 * Renders a text with the values of a row in it.
 * @param {TextModel} text
 * @param {Row} row
 * @param {Locale} locale
 * @param {string} root The relative path to the site's root.
 * @param {string[]} [anchors] The ids of its headings and footnotes, and the URLs of its links within the page.
 */
export function textHtml({ parts, datasets: [{ columns }] }, row, locale, root, anchors = []) {
  return parts.map((part) => {
    if (typeof part === "string") return part;
    if (typeof part === "number") return escapeHtml(formatValue(row[part], columns[part], locale));
    if ("anchor" in part) return ` data-anchor ${part.attribute}="${escapeHtml(anchors[part.anchor])}"`;
    const url = linkUrl(part.link, row, columns, root);
    return url ? ` ${part.attribute}="${escapeHtml(url)}"` : "";
  }).join("");
}
