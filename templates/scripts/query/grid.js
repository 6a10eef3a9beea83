// Sorts, searches and pages the result of a query for a grid, so that only one page of a long result is converted.

import { extent } from "../page/logic/arrays.js";
import { axisValue } from "../page/logic/format.js";
import { cellSearchText, isSameValue, pageStart, sortKeys } from "../page/logic/grid_order.js";
import { toJson } from "./conversions.js";
import { sortRows } from "./tables.js";
import { compact, gather, rowsWhere, sequence } from "./vectors.js";

/** @import { Search, Value } from "../page/types.js" */
/** @import { Table } from "./tables.js" */
/** @import { GridRequest, Program, Type } from "./types.js" */

/**
 * What has been computed for each result, by a key. Only the latest search is kept.
 * @type {WeakMap<Table, Map<string, any>>}
 */
const caches = new WeakMap();

/**
 * Returns the positions of the rows on the requested page, and what the grid shows about the whole result.
 * @param {Table} table
 * @param {Type[]} types
 * @param {GridRequest} request
 * @param {Program} program
 */
export function gridPage(table, types, { columns, shaded, match, sort, search, start, size }, { zone, locale }) {
  const cache = caches.get(table) ?? new Map();
  caches.set(table, cache);
  /** @type {<T>(name: string, key: unknown, compute: () => T) => T} */
  const cached = (name, key, compute) => {
    if (cache.get(name)?.[0] !== JSON.stringify(key)) cache.set(name, [JSON.stringify(key), compute()]);
    return cache.get(name)[1];
  };
  /** @type {(position: number) => { codes: Int32Array, values: Value[] }} */
  const column = (position) => cached(`values${position}`, 0, () => {
    const { codes, values } = compact(table.column(position));
    return { codes, values: Array.from(values, (value) => toJson(value, types[position], zone)) };
  });

  const sorted = cached("sorted", sort ?? 0, () => {
    if (!sort) return sequence(table.size);
    const { codes, values } = column(sort.column);
    const vector = { codes, values: sortKeys(values, columns[sort.column], locale), isRanked: false };
    return sortRows([{ vector, descending: sort.direction < 0 }], table.size);
  });
  /** @type {(candidates: Int32Array, word: Search["words"][0]) => Int32Array} */
  const withWord = (candidates, { pattern, positions }) => {
    const isMatch = new Uint8Array(table.size);
    const word = new RegExp(pattern);
    const hasWord = (/** @type {string} */ text) => word.test(text);
    for (const position of positions) {
      const { codes, values } = column(position);
      const texts = cached(`texts${position}`, search.columns, () =>
        values.map((value) => cellSearchText(value, search.columns[position], locale)));
      for (const row of rowsWhere({ codes, values: texts, isRanked: false }, hasWord)) isMatch[row] = 1;
    }
    return candidates.filter((row) => isMatch[row]);
  };
  /** @type {Int32Array} */
  const kept = cached("kept", [sort, match], () => match.reduce((candidates, [position, value]) => {
    const { codes, values } = column(position);
    return candidates.filter((row) => isSameValue(values[codes[row]], value));
  }, sorted));
  const rows = cached("rows", [sort, match, search], () => search.words.reduce(withWord, kept));
  const extents = Object.fromEntries(shaded.map((position) => [position, cached(`extent${position}`, match, () => {
    const { codes, values } = column(position);
    return extent(Array.from(new Set(gather(codes, kept)), (code) => axisValue(values[code], columns[position])));
  })]));
  const first = pageStart(start, size, rows.length);
  const positions = rows.subarray(first, first + size);
  return { positions, total: kept.length, matches: rows.length, start: first, extents };
}
