// The steps that make a table from other tables. Reading a stored table is in evaluator.js, as it waits for files.

import { QueryError, Table, bucketRows, groupRows, lastRows, requireSize, sortRows } from "./tables.js";
import { concatenate, constant, fromValues, gather, rowsWhere, sequence, take, toValues } from "./vectors.js";

/** @import { Scope } from "./expressions.js" */
/** @import { Step, Vector } from "./types.js" */
/** @typedef {(step: Step, inputs: Table[], scopeOf: (table: Table) => Scope) => Table} StepFunction */

/** @type {StepFunction} */
function aggregate({ keys, columns }, [table], scopeOf) {
  const scope = scopeOf(table);
  const groups = groupRows(keys.map((id) => scope.vector(id)), table.size);
  // Without keys there is one group, even if there are no rows.
  const rows = keys.length ? lastRows(groups).filter((row) => row >= 0) : null;
  const ids = rows ? gather(groups.ids, rows) : sequence(1);
  return new Table(ids.length, keys.length + columns.length, (position) => {
    if (rows && position < keys.length) return take(scope.vector(keys[position]), rows);
    const values = scope.aggregate(scope.expression(columns[position - keys.length]), groups);
    return fromValues(Array.from(ids, (id) => values[id]));
  });
}

/** @type {StepFunction} */
function join({ kind, pairs, conditions: [condition] }, [left, right], scopeOf) {
  const [leftScope, rightScope] = [left, right].map(scopeOf);
  const keys = pairs.map(([a, b]) => concatenate([leftScope.vector(a), rightScope.vector(b)]));
  const { ids, count } = groupRows(keys, left.size + right.size);
  const { rows: candidates, starts } = bucketRows({ ids: ids.subarray(left.size), count });
  const matchCounts = ids.slice(0, left.size).map((id) => starts[id + 1] - starts[id]);
  for (const [key, , nullsMatch] of pairs) {
    if (nullsMatch) continue;
    for (const row of rowsWhere(leftScope.vector(key), (value) => value === null)) matchCounts[row] = 0;
  }
  const keepsLeftOnly = kind === "semi" || kind === "anti";
  if (condition !== undefined || !keepsLeftOnly) {
    const size = matchCounts.reduce((sum, matches) => sum + matches, 0);
    requireSize(size);
    let [leftRows, rightRows] = [new Int32Array(size), new Int32Array(size)];
    let next = 0;
    matchCounts.forEach((matches, row) => {
      for (let i = 0; i < matches; i++) {
        leftRows[next] = row;
        rightRows[next++] = candidates[starts[ids[row]] + i];
      }
    });
    if (condition !== undefined) {
      const kept = rowsWhere(scopeOf(sideBySide(left.take(leftRows), right.take(rightRows))).vector(condition));
      [leftRows, rightRows] = [gather(leftRows, kept), gather(rightRows, kept)];
      matchCounts.fill(0);
      for (const row of leftRows) matchCounts[row]++;
    }
    if (!keepsLeftOnly) return withUnmatchedRows(kind, left, right, leftRows, rightRows);
  }
  return left.take(sequence(left.size).filter((row) => matchCounts[row] > 0 === (kind === "semi")));
}

/**
 * Returns the result of a join from its matches. The right side's unmatched rows come last.
 * @param {string} kind
 * @param {Table} left
 * @param {Table} right
 * @param {Int32Array} leftRows
 * @param {Int32Array} rightRows
 */
function withUnmatchedRows(kind, left, right, leftRows, rightRows) {
  if (kind === "inner") return sideBySide(left.take(leftRows), right.take(rightRows));
  /** @type {number[][]} */
  const [lefts, rights] = [[], []];
  /** @type {(a: number, b: number) => void} */
  const addPair = (a, b) => void (rights[lefts.push(a) - 1] = b);
  const isMatched = new Uint8Array(right.size);
  for (let row = 0, match = 0; row < left.size; row++) {
    if (leftRows[match] !== row && kind !== "right") addPair(row, right.size);
    for (; leftRows[match] === row; isMatched[rightRows[match++]] = 1) addPair(row, rightRows[match]);
  }
  for (let row = 0; kind !== "left" && row < right.size; row++) if (!isMatched[row]) addPair(left.size, row);
  return sideBySide(withNullRow(left).take(Int32Array.from(lefts)), withNullRow(right).take(Int32Array.from(rights)));
}

/** @param {Table} table */
function withNullRow(table) {
  return new Table(table.size + 1, table.width, (position) => concatenate([table.column(position), constant(null, 1)]));
}

/**
 * @param {Table} left
 * @param {Table} right
 */
function sideBySide(left, right) {
  return new Table(left.size, left.width + right.width, (position) =>
    (position < left.width ? left.column(position) : right.column(position - left.width)));
}

/** @type {StepFunction} */
function explode({ columns: [list] }, [table], scopeOf) {
  const lists = toValues(scopeOf(table).vector(list)).map((items) => items ?? []);
  requireSize(lists.reduce((sum, items) => sum + items.length, 0));
  const rows = Int32Array.from(lists.flatMap((items, row) => items.map(() => row)));
  return sideBySide(table.take(rows), new Table(rows.length, 1, () => fromValues(lists.flat())));
}

/** @type {StepFunction} */
function requireUnique({ keys, nullsMatch }, [table], scopeOf) {
  const scope = scopeOf(table);
  /** @type {Vector[]} */
  let vectors = keys.map((id) => scope.vector(id));
  for (const position of nullsMatch ? [] : keys.keys()) {
    const rows = rowsWhere(vectors[position], (value) => value !== null);
    vectors = vectors.map((vector) => take(vector, rows));
  }
  const size = vectors[0].codes.length;
  if (lastRows(groupRows(vectors, size)).filter((row) => row >= 0).length === size) return table;
  const problem = nullsMatch ? "a pivot has several rows for one cell" : "a lookup repeats a key";
  throw new QueryError(`With these filters, ${problem}.`);
}

/** @type {Record<string, StepFunction>} */
export const STEPS = {
  one_row: () => new Table(1, 1, () => constant(null, 1)),
  filter: ({ conditions: [condition] }, [table], scopeOf) => table.take(rowsWhere(scopeOf(table).vector(condition))),
  project: ({ columns }, [table], scopeOf) => {
    const scope = scopeOf(table);
    return new Table(table.size, columns.length, (position) => scope.vector(columns[position]));
  },
  aggregate,
  sort: ({ order }, [table], scopeOf) => table.take(sortRows(scopeOf(table).sortKeys(order), table.size)),
  slice: ({ start, stop }, [table]) => table.take(sequence(table.size).subarray(start, stop)),
  explode,
  require_unique: requireUnique,
  join,
  union: (_, tables) => new Table(
    tables.reduce((sum, { size }) => sum + size, 0),
    tables[0].width,
    (position) => concatenate(tables.map((table) => table.column(position))),
  ),
};
