// Prepares what a viewer has typed into a grid's search box, so that as few cells as possible must be formatted.

import { formatValue } from "./format.js";
import { foldText } from "./search.js";

/** @import { Column, Locale, NumberFormat, Search } from "../types.js" */

// Together these get every sign, unit and section that a number format has.
const SAMPLE_NUMBERS = [0, ...[1, 1e3, 1e6, 1e9, 1e12].flatMap((size) => [1.5 * size, -1.5 * size])];
// A day of each month. Between them, they have each weekday.
const SAMPLE_DAYS = Array.from({ length: 12 }, (_, month) => `2024-${String(month + 1).padStart(2, "0")}-15T13:30:00`);
const MAX_DATE_WORDS = 6;

/**
 * @param {string} text
 * @param {Column[]} columns
 * @param {number[]} visible The columns to search.
 * @param {Locale} locale
 * @returns {Search}
 */
export function parseSearch(text, columns, visible, locale) {
  const dateShapes = visible.map((position) => columns[position]).filter(({ grain }) => grain)
    .flatMap((column) => SAMPLE_DAYS.map((day) => shapeOf(foldText(formatValue(day, column, locale)), locale)));
  /** @param {string} part */
  const isPartOfDate = (part) => dateShapes.some((shape) => shape.includes(shapeOf(part, locale)));
  const words = splitWords(foldText(text), isPartOfDate, locale).map((word) => {
    const forms = wordForms(word, locale);
    const positions = visible.filter((position) => forms.some((form) => mayContain(columns[position], form, locale)));
    // Plain digits may be the end of a number, but "2.5%" is not "12.5%", and "5 Mar" is not "15 Mar".
    const isWhole = /^\d/.test(word) && (/[^\d.,]/.test(word) || (/\D\d/.test(word) && isPartOfDate(word)));
    const choices = forms.map((form) => form.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
    return { pattern: `${isWhole ? String.raw`(?<!\d[.,]?)` : ""}(?:${choices})`, positions };
  });
  return { words, columns: columns.map((column) => searchColumn(column, locale)) };
}

/**
 * Splits a text at its spaces, apart from those in quotes, in a date, and in a number with its unit.
 * @param {string} text
 * @param {(part: string) => boolean} isPartOfDate
 * @param {Locale} locale
 */
function splitWords(text, isPartOfDate, { group }) {
  const ungrouped = /\s/.test(group) ? text.replace(/(?<=(?<!\d)\d{1,3}) (?=\d{3}(?!\d))/g, "") : text;
  const pending = [...ungrouped.match(/"[^"]+"|\S*\d [%\p{Sc}](?!\S)|\S+/gu) ?? []];
  const words = [];
  while (pending.length) {
    let count = Math.min(pending.length, MAX_DATE_WORDS);
    while (count > 1 && !isPartOfDate(pending.slice(0, count).join(" "))) count--;
    words.push(pending.splice(0, count).join(" ").replace(/^"(.+)"$/, "$1"));
  }
  return words;
}

/**
 * Returns a text with a mark for each year, each smaller number and each weekday, so that all dates look alike.
 * @param {string} text
 * @param {Locale} locale
 */
function shapeOf(text, { days, shortDays }) {
  const weekdays = [...days, ...shortDays].map(foldText);
  return text.replace(/\d+/g, (digits) => (digits.length > 2 ? "Y" : "D"))
    .replace(/[^\s,]+/g, (word) => (weekdays.includes(word) ? "W" : word));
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
