// Prepares what a viewer has typed into a grid's search box, so that as few cells as possible must be formatted.

import { formatValue } from "./format.js";
import { foldText } from "./search.js";

/** @import { Column, Locale, NumberFormat, Search } from "../types.js" */

// Together these get every sign, unit and section that a number format has.
const SAMPLE_NUMBERS = [0, ...[1, 1e3, 1e6, 1e9, 1e12].flatMap((size) => [1.5 * size, -1.5 * size])];

/**
 * @param {string} text
 * @param {Column[]} columns
 * @param {number[]} visible The columns to search.
 * @param {Locale} locale
 * @returns {Search}
 */
export function parseSearch(text, columns, visible, locale) {
  const words = foldText(text).split(/\s+/).filter(Boolean).map((word) => {
    const forms = wordForms(word, locale);
    const positions = visible.filter((position) => forms.some((form) => mayContain(columns[position], form, locale)));
    return { forms, positions };
  });
  return { words, columns: columns.map((column) => searchColumn(column, locale)) };
}

/**
 * Returns a word, and for a number also the word without digit groups and the word as an unformatted number.
 * @param {string} word
 * @param {Locale} locale
 */
function wordForms(word, { group, decimal }) {
  const ungrouped = word.replace(/\D(?=\d)|(?<=\d)\D$/g, (mark) => (mark === group ? "" : mark));
  const unformatted = /^[\d.,]+$/.test(word) ? ungrouped.replace(decimal, ".") : word;
  return [...new Set([word, ungrouped, unformatted])];
}

/**
 * Returns false for a column of numbers that never has some character of a word.
 * @param {Column} column
 * @param {string} word
 * @param {Locale} locale
 */
function mayContain(column, word, locale) {
  if (!column.number || Number.isFinite(Number(word))) return true;
  const samples = foldText(SAMPLE_NUMBERS.map((number) => formatValue(number, column, locale)).join(""));
  return [...word.replace(/[\d.-]/g, "")].every((character) => samples.includes(character));
}

/**
 * Returns a column whose numbers have no digit groups. Whole numbers lose a format that adds nothing else.
 * @param {Column} column
 * @param {Locale} locale
 * @returns {Column}
 */
function searchColumn(column, locale) {
  if (!column.number) return column;
  const ungrouped = { ...column, number: withoutGroups(column.number) };
  const isPlain = column.kind === "int"
    && SAMPLE_NUMBERS.map(Math.trunc).every((number) => formatValue(number, ungrouped, locale) === String(number));
  return isPlain ? { ...column, number: undefined } : ungrouped;
}

/**
 * @param {NumberFormat} format
 * @returns {NumberFormat}
 */
function withoutGroups(format) {
  const { negative, zero } = format;
  return { ...format, grouped: false, negative: negative && withoutGroups(negative), zero: zero && withoutGroups(zero) };
}
