// Tables whose columns are computed on first use, and the sorting and grouping of their rows.

import { gather, hasNull, ranked, sequence, take, zeros } from "./vectors.js";

/** @import { Groups, SortKey, Vector } from "./types.js" */

export const MAX_ROWS = 20_000_000;
// Up to this many combinations of keys, or two for each row, every combination gets an id.
const MIN_DIRECT_GROUPS = 1024;

/** An error that the viewer's choices cause. Its message is for the viewer. */
export class QueryError extends Error {}

/** @param {number} size */
export function requireSize(size) {
  if (size > MAX_ROWS) throw new QueryError("These filters give more rows than the page can work with.");
}

export class Table {
  /** @type {Vector[]} */
  #columns = [];
  #compute;

  /**
   * @param {number} size The number of rows.
   * @param {number} width The number of columns.
   * @param {(position: number) => Vector} compute
   */
  constructor(size, width, compute) {
    this.size = size;
    this.width = width;
    this.#compute = compute;
  }

  /** @param {number} position */
  column(position) {
    return (this.#columns[position] ??= this.#compute(position));
  }

  /**
   * Returns the rows at these positions.
   * @param {Int32Array} rows
   */
  take(rows) {
    return new Table(rows.length, this.width, (position) => take(this.column(position), rows));
  }
}

/**
 * Returns the positions of the rows in sorted order. Ties keep their order, and nulls come last in either direction.
 * @param {SortKey[]} keys
 * @param {number} size
 */
export function sortRows(keys, size) {
  let rows = sequence(size);
  // Each pass is a stable counting sort, so the first key goes last.
  for (const { vector, descending } of [...keys].reverse()) {
    const { codes, values } = ranked(vector);
    if (values.length < 2) continue;
    const last = values.length - (hasNull(values) ? 2 : 1);
    const ranks = gather(codes, rows);
    for (let i = 0; descending && i < size; i++) if (ranks[i] <= last) ranks[i] = last - ranks[i];
    rows = gather(rows, bucketRows({ ids: ranks, count: values.length }).rows);
  }
  return rows;
}

/**
 * Returns the rows in the order of their groups. Those of a group run from its start up to that of the next.
 * @param {Groups} groups
 */
export function bucketRows({ ids, count }) {
  const starts = new Int32Array(count + 1);
  for (let i = 0; i < ids.length; i++) starts[ids[i] + 1]++;
  for (let id = 0; id < count; id++) starts[id + 1] += starts[id];
  const next = starts.slice();
  const rows = new Int32Array(ids.length);
  for (let i = 0; i < ids.length; i++) rows[next[ids[i]]++] = i;
  return { rows, starts };
}

/**
 * Groups rows by their keys. Without keys there is one group.
 * @param {Vector[]} vectors
 * @param {number} size
 * @returns {Groups}
 */
export function groupRows(vectors, size) {
  const keys = vectors.map(ranked).filter(({ values }) => values.length > 1);
  const count = keys.reduce((product, { values }) => product * values.length, 1);
  if (keys.length < 2 && count <= 16 * size + MIN_DIRECT_GROUPS) return { ids: keys[0]?.codes ?? zeros(size), count };
  const ids = new Int32Array(size);
  if (count <= 2 * size + MIN_DIRECT_GROUPS) {
    for (const { codes, values: { length } } of keys) {
      for (let i = 0; i < size; i++) ids[i] = ids[i] * length + codes[i];
    }
    return { ids, count };
  }
  const rows = sortRows(keys.map((vector) => ({ vector })), size);
  const isNew = new Uint8Array(size);
  for (const { codes } of keys) for (let i = 1; i < size; i++) if (codes[rows[i]] !== codes[rows[i - 1]]) isNew[i] = 1;
  let id = 0;
  for (let i = 0; i < size; i++) ids[rows[i]] = id += isNew[i];
  return { ids, count: id + 1 };
}

/**
 * Returns the last row of each group, or -1 for an unused id.
 * @param {Groups} groups
 */
export function lastRows({ ids, count }) {
  const rows = new Int32Array(count).fill(-1);
  for (let i = 0; i < ids.length; i++) rows[ids[i]] = i;
  return rows;
}
