// Converts an input's choice to and from the query string, and to and from the rows of a chart.
// A choice is a sorted list of positions in the input's options, or the code points of a search. An empty one means All.

import { extent, positionsWhere } from "./arrays.js";
import { axisValue, parseWallTime, plainText } from "./format.js";
import { periodEnd } from "./periods.js";

/** @import { ChartSelection, Column, InputOption, InputState, Row, Value } from "../types.js" */

// A longer number may lose digits when it is parsed, so it must match as text.
const MAX_EXACT_LENGTH = 15;
// As in dmgen/plan/text_search.py.
const MAX_SEARCH_LENGTH = 200;

/**
 * Returns a value's text in URLs. The empty string means All there, so "~" marks null and the empty string.
 * @param {Value} value
 * @param {Column} column
 */
export function optionKey(value, column) {
  return value == null ? "~null" : plainText(value, column).replace(/^(?=~|$)/, "~");
}

/** @param {InputState} input */
export function isAtDefault({ chosen, defaults }) {
  return String(chosen) === String(defaults);
}

/**
 * Returns the number that the build gave to an input's choice, as in dmgen/plan/states.py.
 * @param {InputState} input
 */
export function stateNumber({ kind, chosen }) {
  if (!chosen.length) return -1;
  if (kind === "set") return chosen.reduce((sum, position) => sum + 2 ** position, 0);
  const last = chosen[chosen.length - 1];
  return kind === "span" ? (last * (last + 1)) / 2 + chosen[0] : chosen[0];
}

/**
 * Adds a position to a choice, or removes it if it is there.
 * @param {number[]} chosen
 * @param {number} position
 */
export function toggle(chosen, position) {
  if (chosen.includes(position)) return chosen.filter((each) => each !== position);
  return [...chosen, position].sort((a, b) => a - b);
}

/**
 * Returns the choice that the query string names, or null if it names no existing option.
 * @param {InputState} input
 * @param {string[]} texts The values of the input's parameter.
 */
export function parseChoice(input, texts) {
  if (!texts.length) return null;
  if (input.kind === "text") return [...texts[0]].slice(0, MAX_SEARCH_LENGTH).map((each) => each.codePointAt(0) ?? 0);
  if (input.kind !== "one" && texts.every((text) => !text)) return [];
  const found = input.kind === "span" ? parseSpan(input, texts[0]) : parseKeys(input, texts);
  return found.length ? found : null;
}

/**
 * Returns the values of an input's parameter for a choice. The default choice has none.
 * @param {InputState} input
 * @param {number[]} chosen
 */
export function serializeChoice(input, chosen) {
  if (isAtDefault({ ...input, chosen })) return [];
  if (!chosen.length) return [""];
  if (input.kind === "text") return [String.fromCodePoint(...chosen)];
  if (input.kind === "span") return [spanKeys(input.options, chosen).join("..")];
  return chosen.map((position) => input.options[position].key);
}

/**
 * Adds the shared inputs to a link's query string, unless the link sets them itself.
 * @param {string} href
 * @param {string[]} names The names of the shared inputs.
 * @param {URLSearchParams} current
 */
export function withSharedInputs(href, names, current) {
  const [, path, search = "", hash = ""] = /^([^?#]*)(\?[^#]*)?(#.*)?$/s.exec(href) ?? [];
  const parameters = new URLSearchParams(search);
  for (const name of names.filter((each) => !parameters.has(each))) {
    for (const text of current.getAll(name)) parameters.append(name, text);
  }
  const query = String(parameters);
  return path + (query && `?${query}`) + hash;
}

/**
 * Returns a test of whether a chart's row is within an input's choice, or null if the choice is All.
 * @param {InputState} input
 * @param {ChartSelection} selection
 * @param {Column[]} columns
 * @returns {((row: Row) => boolean) | null}
 */
export function selectionTest({ kind, column, options, chosen }, selection, columns) {
  if (!chosen.length) return null;
  if (kind !== "span") {
    const keys = new Set(chosen.map((position) => options[position].key));
    return (row) => keys.has(optionKey(row[selection.column], columns[selection.column]));
  }
  const [from, to] = spanKeys(options, chosen).map((key) => parseBound(key, column));
  return (row) => {
    const [start, end] = rowInterval(row, selection, columns);
    return start < to && end > from;
  };
}

/**
 * Returns the choice after the viewer has picked rows in a chart, or null if they match no option.
 * Picking what is already chosen clears it.
 * @param {InputState} input
 * @param {Row[]} rows
 * @param {ChartSelection} selection
 * @param {Column[]} columns
 */
export function choiceForRows(input, rows, selection, columns) {
  if (!rows.length) return null;
  let found;
  if (input.kind === "span") {
    const [from, to] = extent(rows.flatMap((row) => rowInterval(row, selection, columns)).filter(Number.isFinite));
    found = stepsBetween(input, from, to);
  } else {
    const key = optionKey(rows[0][selection.column], columns[selection.column]);
    found = positionsWhere(input.options, (option) => option.key === key);
  }
  if (!found.length) return null;
  if (input.kind === "set") return toggle(input.chosen, found[0]);
  return input.kind !== "one" && String(found) === String(input.chosen) ? [] : found;
}

/**
 * Returns the options with these keys. Numbers match by value, so "1.0" finds "1".
 * @param {InputState} input
 * @param {string[]} texts
 */
function parseKeys({ kind, column, options }, texts) {
  const keys = new Set(texts);
  const numbers = column.number ? texts.filter(Boolean).map(Number) : [];
  const found = positionsWhere(options, ({ key }) =>
    keys.has(key) || (key.length <= MAX_EXACT_LENGTH && numbers.some((number) => number === Number(key))));
  return kind === "set" ? found : found.slice(0, 1);
}

/**
 * Returns the steps that overlap a span: a preset, "from..to", where either end may be left out, or a single value.
 * @param {InputState} input
 * @param {string} text
 */
function parseSpan(input, text) {
  const preset = input.presets?.findIndex(([name]) => name === text) ?? -1;
  if (preset >= 0) return positionsWhere(input.options, (step) => Boolean(step.presets?.includes(preset)));
  const { grain } = input.column;
  const [from, to] = text.split("..").map((end) => (end ? parseBound(end, input.column) : undefined));
  if (text.includes("..")) return stepsBetween(input, from ?? -Infinity, to ?? Infinity);
  if (from === undefined) return [];
  // For dates, "2016" means that whole year, and "2016-03" that whole month.
  const period = grain && (text.length === 4 ? "year" : text.length === 7 ? "month" : grain);
  return stepsBetween(input, from, periodEnd(from, period));
}

/**
 * Returns the steps of a span input that overlap an interval, whose end is excluded.
 * @param {InputState} input
 * @param {number} from
 * @param {number} to
 */
function stepsBetween({ options, column }, from, to) {
  return positionsWhere(options, (step) => {
    step.bounds ??= [step.key, step.endKey].map((key) => parseBound(key, column));
    return step.bounds[1] > from && step.bounds[0] < to;
  });
}

/**
 * Returns the start of the first chosen step and the end of the last.
 * @param {InputOption[]} options
 * @param {number[]} chosen
 */
function spanKeys(options, chosen) {
  return [options[chosen[0]].key, options[chosen[chosen.length - 1]].endKey];
}

/**
 * Parses one end of a span. The result is NaN if it is not valid.
 * @param {string} text
 * @param {Column} column
 */
function parseBound(text, column) {
  if (!column.grain) return Number(text);
  return /^\d{4}/.test(text) ? parseWallTime(text) : NaN;
}

/**
 * Returns the start and end of the bin or period that a row stands for.
 * @param {Row} row
 * @param {ChartSelection} selection
 * @param {Column[]} columns
 */
function rowInterval(row, { column, end }, columns) {
  const start = axisValue(row[column], columns[column]);
  if (start == null) return [NaN, NaN];
  return [start, end == null ? periodEnd(start, columns[column].grain) : (axisValue(row[end], columns[end]) ?? start)];
}
