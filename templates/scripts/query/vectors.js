// Columns of dictionary codes, and the operations on one column.

/** @import { Datum, Vector } from "./types.js" */

const SURROGATE = /[\ud800-\udfff]/;

let sharedZeros = new Int32Array();
let sharedSequence = new Int32Array();

/**
 * Returns an array of zeros, which must not be changed.
 * @param {number} length
 */
export function zeros(length) {
  if (length > sharedZeros.length) sharedZeros = new Int32Array(length);
  return sharedZeros.subarray(0, length);
}

/**
 * Returns 0, 1, 2 and so on, in an array that must not be changed.
 * @param {number} length
 */
export function sequence(length) {
  if (length > sharedSequence.length) {
    sharedSequence = new Int32Array(length);
    for (let i = 0; i < length; i++) sharedSequence[i] = i;
  }
  return sharedSequence.subarray(0, length);
}

/**
 * Returns a function of an array that is computed once for each array.
 * @template T
 * @param {(values: ArrayLike<Datum>) => T} compute
 * @returns {(values: ArrayLike<Datum>) => T}
 */
export function cachedByArray(compute) {
  const cache = new WeakMap();
  return (values) => {
    if (!cache.has(values)) cache.set(values, compute(values));
    return cache.get(values);
  };
}

export const hasNull = cachedByArray((values) => Array.prototype.includes.call(values, null));

/**
 * @param {Datum} value
 * @param {number} length
 * @returns {Vector}
 */
export function constant(value, length) {
  return { codes: zeros(length), values: [value], isRanked: true };
}

/**
 * @param {ArrayLike<Datum>} values One for each row.
 * @returns {Vector}
 */
export function fromValues(values) {
  return { codes: sequence(values.length), values, isRanked: false };
}

/**
 * Returns the value of each row.
 * @param {Vector} vector
 * @returns {Datum[]}
 */
export function toValues({ codes, values }) {
  const result = new Array(codes.length);
  for (let i = 0; i < codes.length; i++) result[i] = values[codes[i]];
  return result;
}

/**
 * Returns the items at these positions.
 * @param {Int32Array} items
 * @param {Int32Array} positions
 */
export function gather(items, positions) {
  const result = new Int32Array(positions.length);
  for (let i = 0; i < positions.length; i++) result[i] = items[positions[i]];
  return result;
}

/**
 * Returns the rows at these positions.
 * @param {Vector} vector
 * @param {Int32Array} rows
 * @returns {Vector}
 */
export function take({ codes, values, isRanked }, rows) {
  return { codes: values.length === 1 ? zeros(rows.length) : gather(codes, rows), values, isRanked };
}

/**
 * Returns the positions of the rows whose value passes a test.
 * @param {Vector} vector
 * @param {(value: Datum) => unknown} [test] By default, the value must be true.
 */
export function rowsWhere(vector, test = Boolean) {
  const { codes, values } = compact(vector);
  const passes = new Uint8Array(values.length);
  for (let code = 0; code < values.length; code++) passes[code] = test(values[code]) ? 1 : 0;
  if (!passes.includes(0)) return sequence(codes.length);
  const rows = new Int32Array(codes.length);
  let count = 0;
  // Each row is written and only some are kept, since a branch here would often be mispredicted.
  for (let i = 0; i < codes.length; i++) {
    rows[count] = i;
    count += passes[codes[i]];
  }
  return rows.subarray(0, count);
}

/**
 * Returns a vector that has no more values than rows, so that work on each value is not wasted.
 * @param {Vector} vector
 */
export function compact(vector) {
  return vector.values.length > vector.codes.length ? fromValues(toValues(vector)) : vector;
}

/**
 * Applies a function to each row. If only one column varies, it is called once for each of that column's values.
 * @param {Vector[]} operands
 * @param {number} length
 * @param {(...values: Datum[]) => Datum} compute
 * @returns {Vector}
 */
export function mapRows(operands, length, compute) {
  if (!length) return fromValues([]);
  const varying = operands.filter(({ values }) => values.length > 1);
  const row = operands.map(({ values }) => values[0]);
  if (!varying.length) return constant(compute(...row), length);
  const [{ codes, values }] = varying;
  const isShared = values.length <= length && varying.every((each) => each.codes === codes);
  const results = new Array(isShared ? values.length : length);
  for (let i = 0; i < results.length; i++) {
    for (let position = 0; position < operands.length; position++) {
      const operand = operands[position];
      if (operand.values.length > 1) row[position] = operand.values[isShared ? i : operand.codes[i]];
    }
    results[i] = compute(...row);
  }
  return isShared ? { codes, values: results, isRanked: false } : fromValues(results);
}

/**
 * Returns the rows of each vector in turn.
 * @param {Vector[]} vectors
 * @returns {Vector}
 */
export function concatenate(vectors) {
  const isShared = vectors.every(({ values }) => values === vectors[0].values);
  const codes = new Int32Array(vectors.reduce((sum, vector) => sum + vector.codes.length, 0));
  /** @type {Datum[]} */
  const values = [];
  let row = 0;
  for (const vector of isShared ? vectors : vectors.map(compact)) {
    for (let i = 0; i < vector.codes.length; i++) codes[row++] = vector.codes[i] + values.length;
    for (let i = 0; !isShared && i < vector.values.length; i++) values.push(vector.values[i]);
  }
  return isShared ? { ...vectors[0], codes } : { codes, values, isRanked: false };
}

/**
 * Compares two values of one type as the engine sorts them: strings by code point, and null last.
 * @param {Datum} a
 * @param {Datum} b
 * @returns {number}
 */
export function compare(a, b) {
  if (a === b) return 0;
  if (a === null || b === null) return a === null ? 1 : -1;
  if (typeof a === "string" && (SURROGATE.test(a) || SURROGATE.test(b))) return compare(codePoints(a), codePoints(b));
  if (!Array.isArray(a)) return a < b ? -1 : a > b ? 1 : 0;
  for (let i = 0; i < a.length && i < b.length; i++) {
    const order = compare(a[i], b[i]);
    if (order) return order;
  }
  return a.length - b.length;
}

/**
 * Returns the same rows with distinct, ascending values.
 * @param {Vector} vector
 * @returns {Vector}
 */
export function ranked(vector) {
  if (vector.isRanked) return vector;
  const { codes, values } = compact(vector);
  const [distinct, ranks] = rankValues(values);
  return { codes: gather(ranks, codes), values: distinct, isRanked: true };
}

/** Returns the distinct values in order, and the position among those of each value. */
const rankValues = cachedByArray((values) => {
  const ranks = new Int32Array(values.length);
  /** @type {Datum[]} */
  const distinct = [];
  const present = Array.from(values).filter((value) => value !== null);
  if (present.every((value) => typeof value === "number")) {
    // A typed array sorts several times faster than any comparator can.
    for (const number of Float64Array.from(present).sort()) if (number !== distinct.at(-1)) distinct.push(number);
    const count = distinct.length;
    for (let i = 0; i < values.length; i++) ranks[i] = values[i] === null ? count : firstAtLeast(distinct, values[i]);
    if (present.length < values.length) distinct.push(null);
  } else {
    for (const i of Array.from(sequence(values.length)).sort((a, b) => compare(values[a], values[b]))) {
      if (!distinct.length || compare(distinct.at(-1), values[i])) distinct.push(values[i]);
      ranks[i] = distinct.length - 1;
    }
  }
  return /** @type {const} */ ([distinct, ranks]);
});

/**
 * Returns the position of the first number that is at least `wanted`, or `end` if there is none.
 * @param {ArrayLike<Datum>} sorted
 * @param {Datum} wanted
 */
export function firstAtLeast(sorted, wanted, start = 0, end = sorted.length) {
  while (start < end) {
    const middle = (start + end) >>> 1;
    if (sorted[middle] < wanted) start = middle + 1;
    else end = middle;
  }
  return start;
}

/** @param {string} text */
function codePoints(text) {
  return Array.from(text, (character) => character.codePointAt(0));
}
