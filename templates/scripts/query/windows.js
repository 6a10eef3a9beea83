// Window functions, which compute a value for each row from the rows around it.

import { AGGREGATES, roundingError } from "./aggregates.js";
import { DAY, Duration, shift } from "./calendar.js";
import { add, floatConverter, multiply, subtract } from "./integers.js";
import { QueryError, groupRows, sortRows } from "./tables.js";
import { compare, firstAtLeast, fromValues, gather, ranked, sequence, take, toValues } from "./vectors.js";

/** @import { Scope } from "./expressions.js" */
/** @import { Datum, Expression, Signature, Vector } from "./types.js" */
/**
 * The rows that each result covers: those from its start up to its end. Neither ever decreases by more than a little.
 * @typedef {{ starts: Int32Array, ends: Int32Array }} Frames
 */
/** @typedef {(values: Datum[], frames: Frames, signature: Signature) => Datum[] | null} FrameAggregate */

// An aggregate with no entry in `FRAME_AGGREGATES` reads every row of every frame, in batches.
const BATCH_ROWS = 2 ** 20;
const MAX_FRAME_ROWS = 2 ** 30;

/**
 * @param {Expression} window
 * @param {Scope} scope
 * @returns {Vector}
 */
export function evaluateWindow(window, scope) {
  const { op, reach, frame, args: [operand] } = window;
  const { size } = scope.table;
  const groups = groupRows((window.per ?? []).map((id) => scope.vector(id)), size);
  if (op in AGGREGATES && frame === "all") {
    return { codes: groups.ids, values: scope.aggregate(window, groups), isRanked: false };
  }
  const keys = scope.sortKeys(window.order);
  const partition = { codes: groups.ids, values: sequence(groups.count), isRanked: true };
  const rows = sortRows([{ vector: partition }, ...keys], size);
  const frames = partitionFrames(gather(groups.ids, rows));
  const { starts, ends } = frames;
  /** @type {ArrayLike<Datum>} */
  let results;
  if (Array.isArray(reach)) {
    results = calendarWindow(window, new Duration(...reach), rows, frames, scope);
  } else if (op === "row_number") {
    results = starts.map((start, i) => i - start + 1);
  } else if (op === "rank") {
    const peers = gather(groupRows([partition, ...keys.map(({ vector }) => vector)], size).ids, rows);
    results = partitionFrames(peers).starts.map((firstPeer, i) => firstPeer - starts[i] + 1);
  } else if (op in AGGREGATES) {
    const moved = frame === "moving" ? starts.map((start, i) => Math.max(start, i + 1 - Number(reach))) : starts;
    results = aggregateFrames(window, rows, { starts: moved, ends: sequence(size + 1).subarray(1) }, scope);
  } else {
    const offset = op === "lag" ? -Number(reach) : Number(reach);
    results = toValues(take(scope.vector(operand), rows))
      .map((_, i, values) => (i + offset >= starts[i] && i + offset < ends[i] ? values[i + offset] : null));
  }
  const values = new Array(size);
  for (let i = 0; i < size; i++) values[rows[i]] = results[i];
  return fromValues(values);
}

/**
 * Returns, for each row, the run of equal ids that it is in.
 * @param {Int32Array} ids
 * @returns {Frames}
 */
function partitionFrames(ids) {
  const [starts, ends] = [new Int32Array(ids.length), new Int32Array(ids.length)];
  for (let i = 1; i < ids.length; i++) starts[i] = ids[i] === ids[i - 1] ? starts[i - 1] : i;
  for (let i = ids.length; i--;) ends[i] = ids[i] === ids[i + 1] ? ends[i + 1] : i + 1;
  return { starts, ends };
}

/**
 * Computes a window whose reach is a duration. A row with no date gets null.
 * @param {Expression} window
 * @param {Duration} reach
 * @param {Int32Array} rows The rows by partition and date.
 * @param {Frames} partitions
 * @param {Scope} scope
 */
function calendarWindow(window, reach, rows, partitions, scope) {
  const [[axis]] = window.order ?? [];
  const isDate = scope.expression(axis).type.kind === "date";
  const zone = isDate ? "UTC" : scope.program.zone;
  const times = toValues(take(scope.vector(axis), rows))
    .map((value) => (value === null ? Infinity : isDate ? multiply(value, DAY) : value));
  const offset = window.op === "lead" ? reach : reach.times(-1);
  const targets = times.map((time) => (time === Infinity ? null : shift(time, offset, { kind: "time" }, zone)));
  /** @type {(time: Datum, i: number) => number} */
  const find = (time, i) => firstAtLeast(times, time, partitions.starts[i], partitions.ends[i]);
  if (window.frame !== "moving") {
    const values = toValues(take(scope.vector(window.args[0]), rows));
    return targets.map((target, i) => {
      const found = find(target, i);
      return found < partitions.ends[i] && times[found] === target ? values[found] : null;
    });
  }
  const starts = Int32Array.from(targets, (target, i) => (target === null ? i : find(add(target, 1), i)));
  const ends = Int32Array.from(targets, (target, i) => (target === null ? i : find(add(times[i], 1), i)));
  return aggregateFrames(window, rows, { starts, ends }, scope).map((value, i) => (targets[i] === null ? null : value));
}

/**
 * Computes an aggregate for each frame.
 * @param {Expression} window
 * @param {Int32Array} rows The rows in the order that the frames count them.
 * @param {Frames} frames
 * @param {Scope} scope
 * @returns {Datum[]}
 */
function aggregateFrames(window, rows, frames, scope) {
  const isIncluded = new Uint8Array(rows.length);
  for (const row of scope.includedRows(window)) isIncluded[row] = 1;
  const includedBefore = new Int32Array(rows.length + 1);
  rows.forEach((row, i) => (includedBefore[i + 1] = includedBefore[i] + isIncluded[row]));
  const [starts, ends] = [frames.starts, frames.ends].map((positions) => gather(includedBefore, positions));
  const included = rows.filter((row) => isIncluded[row]);
  const operands = window.args.map((id) => take(scope.vector(id), included));
  const signature = scope.signature(window);
  const values = operands.length ? toValues(operands[0]) : [];
  const quick = FRAME_AGGREGATES[window.op]?.(values, { starts, ends }, signature);
  if (quick) return quick;

  if (ends.reduce((total, end, i) => total + end - starts[i], 0) > MAX_FRAME_ROWS) {
    throw new QueryError("These filters leave more rows than the page can compute this window for.");
  }
  const results = [];
  while (results.length < rows.length) {
    const [members, ids] = [/** @type {number[]} */ ([]), /** @type {number[]} */ ([])];
    let count = 0;
    for (let i = results.length; i < rows.length && members.length < BATCH_ROWS; i++, count++) {
      for (let member = starts[i]; member < ends[i]; member++) ids[members.push(member) - 1] = count;
    }
    const batch = operands.map((operand) => take(operand, Int32Array.from(members)));
    for (const value of Array.from(AGGREGATES[window.op](batch, { ids: Int32Array.from(ids), count }, signature))) {
      results.push(value);
    }
  }
  return results;
}

/** @type {FrameAggregate} */
function frameSums(values, { starts, ends }, signature) {
  /** @type {Datum[]} */
  const totals = [0];
  if (signature.operandTypes[0].kind !== "float") {
    values.forEach((value, i) => totals.push(add(totals[i], value)));
    return Array.from(ends, (end, i) => subtract(totals[end], totals[starts[i]]));
  }
  const errors = [0];
  values.forEach((value, i) => {
    totals.push(totals[i] + value);
    errors.push(errors[i] + roundingError(totals[i], value, totals[i + 1]));
  });
  if (!Number.isFinite(totals.at(-1))) return null;
  return Array.from(ends, (end, i) => {
    const start = starts[i];
    const difference = totals[end] - totals[start];
    const total = difference + (roundingError(totals[end], -totals[start], difference) + (errors[end] - errors[start]));
    if (!total || Math.abs(total) >= Math.abs(errors[start])) return total;
    // Far larger values before the frame have cost it digits, so it is added up on its own.
    const alone = { starts: Int32Array.of(0), ends: Int32Array.of(end - start) };
    return frameSums(values.slice(start, end), alone, signature)?.[0];
  });
}

/**
 * @param {number} sign 1 for the greatest value, and -1 for the least.
 * @returns {FrameAggregate}
 */
function frameExtremes(sign) {
  return (values, { starts, ends }) => {
    // These are the rows so far that no later row beats, so the first within a frame is its best.
    /** @type {number[]} */
    const unbeaten = [];
    let next = 0;
    return Array.from(ends, (end, i) => {
      for (; next < end; unbeaten.push(next++)) {
        while (unbeaten.length && sign * compare(values[next], values[unbeaten[unbeaten.length - 1]]) >= 0) {
          unbeaten.pop();
        }
      }
      return starts[i] < end ? values[unbeaten[firstAtLeast(unbeaten, starts[i])]] : null;
    });
  };
}

/**
 * Faster ways to compute some aggregates for frames that overlap. One that returns null does not suit these values.
 * @type {Record<string, FrameAggregate | undefined>}
 */
const FRAME_AGGREGATES = {
  count: (_, { starts, ends }) => Array.from(ends, (end, i) => end - starts[i]),
  // Only a running window can count distinct values, so a new start is a new partition.
  count_distinct: (values, { starts, ends }) => {
    const { codes } = ranked(fromValues(values));
    const seen = new Set();
    return Array.from(ends, (end, i) => {
      if (starts[i] !== starts[i - 1]) seen.clear();
      return starts[i] < end ? seen.add(codes[end - 1]).size : 0;
    });
  },
  sum: frameSums,
  mean: (values, frames, signature) => {
    const toFloat = floatConverter(signature.operandTypes[0]);
    const counts = frames.ends.map((end, i) => end - frames.starts[i]);
    const totals = frameSums(values, frames, signature);
    return totals && totals.map((total, i) => (counts[i] ? toFloat(total) / counts[i] : null));
  },
  min: frameExtremes(-1),
  max: frameExtremes(1),
  first: (values, { starts, ends }) => Array.from(ends, (end, i) => (starts[i] < end ? values[starts[i]] : null)),
  last: (values, { starts, ends }) => Array.from(ends, (end, i) => (starts[i] < end ? values[end - 1] : null)),
};
