// Builds slugs and links from values, as dmgen/views/links.py does at build time.

import { plainText } from "./format.js";
import { removeAccents } from "./search.js";

/** @import { Column, Link, Row, Value } from "../types.js" */

// A value that is its own slug.
const CLEAN_SLUG = /^[a-z0-9]+([-_][a-z0-9]+)*$/;
// Windows reserves the excluded names.
const FOLDER_NAME = /^(?!(con|prn|aux|nul|com\d|lpt\d)$).{1,80}$/iu;
const MAX_SLUG_TEXT = 40;
const SAFE_URL = /^(https?:\/\/|mailto:|tel:)/i;

let isSiteReachable = true;

/** Makes the links to the site's other pages and files lead nowhere, as they do for a single file that is alone. */
export function disableSiteLinks() {
  isSiteReachable = false;
}

/**
 * Returns a value's part of a page's path. With no style, any value but a clean slug gains "--" and a checksum.
 * @param {Value} value
 * @param {Column} column
 * @param {Link["slug"]} [style]
 */
export function slug(value, column, style) {
  if (value == null) return "none--0";
  const text = plainText(value, column);
  if (style) {
    const joined = (removeAccents(text).normalize().match(/[\p{L}\p{M}\p{N}_]+/gu) ?? []).join("-");
    if (FOLDER_NAME.test(joined)) return style === "lower" ? joined.toLowerCase() : joined;
  }
  if (CLEAN_SLUG.test(text) && FOLDER_NAME.test(text)) return text;
  const bytes = new TextEncoder().encode(text);
  // The words say little about long or non-ASCII text, so it needs a longer checksum.
  const isLossy = bytes.length > Math.min(text.length, MAX_SLUG_TEXT);
  const checksum = crc32(bytes) + (isLossy ? crc32(bytes.reverse()) : "");
  const words = removeAccents(text).replace(/[^A-Za-z0-9]+/g, "-").toLowerCase();
  return `${words.slice(0, MAX_SLUG_TEXT).replace(/^-|-$/g, "") || "x"}--${checksum}`;
}

/**
 * Fills a link with a row's values. Returns null if it leads nowhere, or is not safe to follow.
 * @param {Link} link
 * @param {Row} row
 * @param {Column[]} columns
 * @param {string} root The relative path to the site's root.
 */
export function linkUrl(link, row, columns, root) {
  if (link.kind === "none" || (link.kind === "site" && !isSiteReachable)) return null;
  if (link.kind === "value") {
    const value = row[Number(link.rest[0])];
    if (typeof value !== "string") return null;
    if (SAFE_URL.test(value)) return value;
    return link.path.length ? root + encodePath((link.path[0] + value).replace(/^\/+/, "")) : null;
  }
  if (!link.nulls && link.path.some((part) => typeof part === "number" && row[part] == null)) return null;
  const path = link.path.map((part) =>
    encodePath(typeof part === "string" ? part : slug(row[part], columns[part], link.slug)));
  const rest = link.rest.map((part) => {
    if (typeof part === "string") return part;
    return row[part] == null ? "" : encodeURIComponent(plainText(row[part], columns[part]));
  });
  return (link.kind === "site" ? root : "") + path.join("") + rest.join("");
}

/**
 * Percent-encodes each segment of a path.
 * @param {string} path
 */
export function encodePath(path) {
  return path.split("/").map(encodeURIComponent).join("/");
}

/** @param {Uint8Array} bytes */
function crc32(bytes) {
  let crc = -1;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return (~crc >>> 0).toString(16).padStart(8, "0");
}
