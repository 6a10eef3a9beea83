// The aggregates. Each takes columns and their groups, and returns a value for each group's id.
//
// dmgen/plan/operators.py has the record of each. The caller has removed the rows that `where` excludes, and those with
// a null operand, except for the aggregates in `KEEPS_NULLS`.

import { add, floatConverter, multiply, normalize, subtract } from "./integers.js";
import { bucketRows, groupRows, lastRows } from "./tables.js";
import { cachedByArray, compare, gather, ranked, sequence, toValues } from "./vectors.js";

/** @import { Datum, Groups, Signature, Type, Vector } from "./types.js" */
/** @typedef {(operands: Vector[], groups: Groups, signature: Signature) => ArrayLike<Datum>} Aggregate */

export const KEEPS_NULLS = ["first", "last", "pooled_stddev"];

const MAX_BITSET_BITS = 2 ** 29;
const MIN_HISTOGRAM_CELLS = 2 ** 18;

/** Returns the values as floats, with decimals unscaled, and the largest of their sizes. */
const asNumbers = cachedByArray((values) => {
  const numbers = new Float64Array(values.length);
  let largest = 0;
  for (let i = 0; i < values.length; i++) largest = Math.max(largest, Math.abs((numbers[i] = Number(values[i]))));
  return { numbers, largest };
});

/**
 * Returns what rounding removed from `sum`, which is `a + b`.
 * @param {number} a
 * @param {number} b
 * @param {number} sum
 */
export function roundingError(a, b, sum) {
  return Math.abs(a) > Math.abs(b) ? a - sum + b : b - sum + a;
}

/** @param {Groups} groups */
function countRows({ ids, count }) {
  const counts = new Int32Array(count);
  if (count === 1) return counts.fill(ids.length);
  for (let i = 0; i < ids.length; i++) counts[ids[i]]++;
  return counts;
}

/**
 * @param {Vector} vector
 * @param {Groups} groups
 * @param {Type} type
 * @returns {Datum[]}
 */
function sum({ codes, values }, { ids, count }, type) {
  const { numbers, largest } = asNumbers(values);
  if (type.kind !== "float" && largest * ids.length > Number.MAX_SAFE_INTEGER) {
    const integers = new Array(count).fill(0);
    for (let i = 0; i < ids.length; i++) integers[ids[i]] = add(integers[ids[i]], values[codes[i]]);
    return integers;
  }
  const totals = new Float64Array(count);
  if (type.kind === "float" && largest) {
    // Rounding errors are summed too, so that amounts that cancel give exactly zero.
    const errors = new Float64Array(count);
    for (let i = 0; i < ids.length; i++) {
      const before = totals[ids[i]];
      errors[ids[i]] += roundingError(before, numbers[codes[i]], (totals[ids[i]] = before + numbers[codes[i]]));
    }
    // Opposite infinities give infinity, which is displayed as missing and stays so in any further total.
    return Array.from(totals, (total, id) => (Number.isNaN(total) ? Infinity : total + (errors[id] || 0)));
  }
  if (count === 1) return [sumAll(codes, numbers)];
  for (let i = 0; i < ids.length; i++) totals[ids[i]] += numbers[codes[i]];
  return Array.from(totals);
}

/**
 * @param {Int32Array} codes
 * @param {Float64Array} numbers
 */
function sumAll(codes, numbers) {
  let total = 0;
  for (let i = 0; i < codes.length; i++) total += numbers[codes[i]];
  return total;
}

/**
 * @param {number} sign 1 for the greatest value, and -1 for the least.
 * @returns {Aggregate}
 */
function extreme(sign) {
  return ([{ codes, values, isRanked }], { ids, count }) => {
    const best = new Int32Array(count).fill(-1);
    for (let i = 0; i < ids.length; i++) {
      const known = best[ids[i]];
      if (known < 0 || sign * (isRanked ? codes[i] - known : compare(values[codes[i]], values[known])) > 0) {
        best[ids[i]] = codes[i];
      }
    }
    return Array.from(best, (code) => values[code] ?? null);
  };
}

/** @type {Aggregate} */
function countDistinct([vector], groups) {
  const { codes, values: { length } } = ranked(vector);
  const { ids, count } = groups;
  const counts = new Int32Array(count);
  if (count * length > Math.min(MAX_BITSET_BITS, 1024 * (ids.length + 1024))) {
    const group = { codes: ids, values: sequence(count), isRanked: true };
    for (const row of lastRows(groupRows([group, vector], ids.length))) if (row >= 0) counts[ids[row]]++;
    return counts;
  }
  const seen = new Int32Array(Math.ceil((count * length) / 32));
  for (let i = 0; i < ids.length; i++) {
    const bit = ids[i] * length + codes[i];
    counts[ids[i]] += ~(seen[bit >>> 5] >>> bit) & 1;
    seen[bit >>> 5] |= 1 << bit;
  }
  return counts;
}

/**
 * Returns, for each group, a function that gives its nth smallest value as a float.
 * @param {Vector} vector
 * @param {Groups} groups
 * @param {Type} type
 * @returns {(id: number, nth: number) => number}
 */
function orderStatistics({ codes, values, isRanked }, groups, type) {
  const toFloat = floatConverter(type);
  const { ids, count } = groups;
  const { length } = values;
  if (isRanked && count * length <= 4 * ids.length + MIN_HISTOGRAM_CELLS) {
    const histogram = new Int32Array(count * length);
    for (let i = 0; i < ids.length; i++) histogram[ids[i] * length + codes[i]]++;
    return (id, nth) => {
      let code = 0;
      while ((nth -= histogram[id * length + code]) >= 0) code++;
      return toFloat(values[code]);
    };
  }
  const { rows, starts } = bucketRows(groups);
  const sorted = Float64Array.from(gather(codes, rows), (code) => toFloat(values[code]));
  for (let id = 0; id < count; id++) sorted.subarray(starts[id], starts[id + 1]).sort();
  return (id, nth) => sorted[starts[id] + nth];
}

/** @type {Aggregate} */
function quantile([vector], groups, { operandTypes: [type], detail: fraction }) {
  const smallest = orderStatistics(vector, groups, type);
  return Array.from(countRows(groups), (size, id) => {
    if (!size) return null;
    const position = (size - 1) * fraction;
    const share = position % 1;
    const [low, high] = [Math.floor, Math.ceil].map((round) => smallest(id, round(position)));
    const value = low === high ? low : low * (1 - share) + high * share;
    return Number.isNaN(value) ? null : value;
  });
}

/**
 * Returns each row's distance from the mean of its group, with decimals unscaled.
 *
 * A number near the mean is first subtracted exactly, so that large values with a small spread lose no digits.
 * @param {Vector[]} parts They add up to the row's total. The largest comes first.
 * @param {Groups} groups
 * @param {Type} type
 * @param {(row: number) => number} weight The number of values that a row is the total of.
 */
function deviations(parts, { ids, count }, type, weight) {
  const [first, ...others] = parts.map(toValues);
  const isFloat = type.kind === "float";
  const origins = new Array(count);
  const [sums, weights] = [new Float64Array(count), new Float64Array(count)];
  const distances = Float64Array.from(ids, (id, row) => {
    const size = weight(row);
    if (!size) return 0;
    // A float of 24 bits can be multiplied by the weight without rounding.
    const mean = () => others.reduce((total, part) => total + part[row], Number(first[row])) / size;
    origins[id] ??= isFloat ? Math.fround(mean()) % Infinity || 0 : normalize(Math.round(mean()));
    const excess = isFloat ? first[row] - size * origins[id] : subtract(first[row], multiply(size, origins[id]));
    const distance = others.reduce((total, part) => total + part[row], Number(excess));
    sums[id] += distance;
    weights[id] += size;
    return distance / size;
  });
  return distances.map((distance, row) => distance - sums[ids[row]] / weights[ids[row]]);
}

/**
 * Adds up a number for each row.
 * @param {Groups} groups
 * @param {(row: number) => number} term
 */
function sumBy({ ids, count }, term) {
  const totals = new Float64Array(count);
  for (let row = 0; row < ids.length; row++) totals[ids[row]] += term(row);
  return totals;
}

/**
 * Returns the standard deviation of the values behind rows that each summarise some of them.
 * @param {Vector[]} parts They add up to each row's sum.
 * @param {Groups} groups
 * @param {Type} type
 * @param {(row: number) => number} weight The number of a row's values.
 * @param {(row: number) => number} spread Their standard deviation.
 */
function standardDeviation(parts, groups, type, weight, spread) {
  const distances = deviations(parts, groups, type, weight);
  const unit = 10 ** (type.scale ?? 0);
  const squares = sumBy(groups, (row) =>
    weight(row) && weight(row) * (distances[row] / unit) ** 2 + (weight(row) - 1) * spread(row) ** 2);
  return Array.from(sumBy(groups, weight), (size, id) =>
    (size > 1 && !Number.isNaN(squares[id]) ? Math.sqrt(squares[id] / (size - 1)) : null));
}

/** @type {Aggregate} */
function correlation(operands, groups, { operandTypes }) {
  const [x, y] = operands.map((operand, position) => deviations([operand], groups, operandTypes[position], () => 1));
  const [xx, yy, xy] = [[x, x], [y, y], [x, y]].map(([a, b]) => sumBy(groups, (row) => a[row] * b[row]));
  return Array.from(xy, (product, id) => {
    const value = product / Math.sqrt(xx[id]) / Math.sqrt(yy[id]);
    return Number.isFinite(value) ? value : null;
  });
}

/** @type {Record<string, Aggregate>} */
export const AGGREGATES = {
  count: (_, groups) => countRows(groups),
  count_distinct: countDistinct,
  sum: ([vector], groups, { type }) => sum(vector, groups, type),
  mean: ([vector], groups, { operandTypes: [type] }) => {
    const [counts, toFloat] = [countRows(groups), floatConverter(type)];
    return sum(vector, groups, type).map((total, id) => (counts[id] ? toFloat(total) / counts[id] : null));
  },
  min: extreme(-1),
  max: extreme(1),
  quantile,
  stddev: (operands, groups, { operandTypes: [type] }) => standardDeviation(operands, groups, type, () => 1, () => 0),
  pooled_stddev: ([counts, spreads, ...sums], groups, { operandTypes }) => {
    const [weight, spread] = [counts, spreads].map(({ codes, values }) => (/** @type {number} */ row) =>
      values[codes[row]] ?? 0);
    return standardDeviation(sums, groups, operandTypes[2], weight, spread);
  },
  corr: correlation,
  first: ([{ codes, values }], { ids, count }) => {
    const firsts = new Array(count).fill(null);
    for (let i = ids.length; i--;) firsts[ids[i]] = values[codes[i]];
    return firsts;
  },
  last: ([{ codes, values }], groups) => Array.from(lastRows(groups), (row) => (row < 0 ? null : values[codes[row]])),
  listing: ([vector], { ids, count }, { detail: separator }) => {
    const lists = new Array(count).fill(null);
    toValues(vector).forEach((text, i) => (lists[ids[i]] ??= []).push(text));
    return lists.map((texts) => texts && texts.join(separator ?? ", "));
  },
};
