// Makes an input's options from the rows of its dataset. It uses no DOM.

import { optionKey } from "../logic/choices.js";
import { axisValue, formatLabel, formatValue, parseWallTime, plainText } from "../logic/format.js";
import { addPeriods } from "../logic/periods.js";
import { translate } from "../logic/words.js";

/** @import { InputModel, InputOption, Locale, Row, Value } from "../types.js" */

/**
 * @param {Row[]} rows The options as the build has written them.
 * @returns {InputOption[]}
 */
export function decodeOptions(rows) {
  return rows.map(([isDefault, key, label, endKey = "", endLabel = "", presets]) => ({
    isDefault: Boolean(isDefault),
    key: String(key),
    label: String(label),
    endKey: String(endKey),
    endLabel: String(endLabel),
    presets: /** @type {number[] | undefined} */ (presets),
  }));
}

/**
 * Returns the options for values that the page has computed, as dmgen/views/control.py does for precomputed ones.
 * @param {Row[]} rows The value of each option, or the columns of each step.
 * @param {InputModel} input
 * @param {Locale} locale
 * @returns {InputOption[]}
 */
export function optionsFromValues(rows, input, locale) {
  const { kind, column, presets, defaultPreset, defaultValues = [] } = input;
  if (kind === "span") return stepsFromValues(rows, input, locale);
  const defaults = presets ? [defaultPreset] : defaultValues.map((value) => optionKey(value, column));
  const options = rows.map(([value]) => {
    const [key, label] = presets
      ? presets.find(([name]) => name === value) ?? ["", translate("All")]
      : [optionKey(value, column), formatLabel(value, column, locale)];
    return { isDefault: defaults.includes(key), key, label, endKey: "", endLabel: "" };
  });
  if (kind === "one" && options.length && !options.some((option) => option.isDefault)) options[0].isDefault = true;
  return options;
}

/**
 * Returns every value of a slider. They have no labels, as only the chosen one needs its label.
 * @param {InputOption[]} listed At least its first, its default and its last value.
 * @param {InputModel} input
 * @returns {InputOption[]}
 */
export function sliderOptions(listed, { step, column: { scale } }) {
  if (!listed.length) return [];
  const [first, last] = [listed[0], listed[listed.length - 1]].map(({ key }) => Number(key));
  const defaultKey = listed.find((option) => option.isDefault)?.key;
  return Array.from({ length: Math.round((last - first) / Number(step)) + 1 }, (_, position) => {
    // A sum that should be zero may be slightly below it.
    const key = (first + position * Number(step)).toFixed(scale).replace(/^-(?=[0.]+$)/, "");
    return { isDefault: key === defaultKey, key, label: "", endKey: "", endLabel: "" };
  });
}

/**
 * @param {Row[]} rows Each step's start and end, whether each preset includes it, and whether it is before the data.
 * @param {InputModel} input
 * @param {Locale} locale
 */
function stepsFromValues(rows, { column, excludesEnd, presets = [], defaultPreset, defaultValues = [] }, locale) {
  // A URL names a quarter by its first month.
  const keyColumn = column.grain === "quarter" ? { grain: "month" } : column;
  const [from, to] = defaultValues.map((value) => axisValue(value, column) ?? NaN);
  const preset = presets.findIndex(([name]) => name === defaultPreset);
  /** @type {(start: Value, end: Value) => Value} */
  const lastValue = (start, end) => {
    if (column.grain !== "week") return column.grain ? start : excludesEnd ? end : Number(end) - 1;
    return new Date(addPeriods(parseWallTime(String(end)), -1, "day")).toISOString().slice(0, 10);
  };
  return rows.map(([start, end, ...isInPreset]) => ({
    isDefault: Boolean(isInPreset[preset])
      || (from < Number(axisValue(end, column)) && Number(axisValue(start, column)) < to),
    key: plainText(start, keyColumn),
    label: formatValue(start, column, locale),
    endKey: plainText(end, keyColumn),
    endLabel: formatValue(lastValue(start, end), column, locale),
    presets: isInPreset.flatMap((isIn, number) => (isIn ? [number] : [])),
  }));
}
