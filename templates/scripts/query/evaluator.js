// Runs the queries of a page's program. It uses no DOM, so it works in a worker and in Node.

import { toJson } from "./conversions.js";
import { Scope } from "./expressions.js";
import { gridPage } from "./grid.js";
import { STEPS } from "./steps.js";
import { StoredTable } from "./stored_table.js";
import { Table } from "./tables.js";
import { cachedByArray, gather, rowsWhere, sequence, take } from "./vectors.js";

/** @import { Expression, GridPage, Loader, Program, ProgramNode, Query, QueryResult, Step } from "./types.js" */

// Enough for a span and the one before it, with and without the input that each chart sets.
const MAX_CACHED_SELECTIONS = 8;

export class Evaluator {
  /**
   * The latest result of each step, with a key for the state that it is for.
   * @type {Map<number, { key: string, table: Promise<Table> }>}
   */
  #results = new Map();
  /** @type {Map<string, Promise<StoredTable>>} */
  #storedTables = new Map();
  /**
   * Rows of stored tables by the conditions that select them. Views that share a filter share its rows.
   * @type {Map<string, Promise<Table>>}
   */
  #selections = new Map();
  #program;
  #load;

  /**
   * @param {Program} program
   * @param {Loader} load
   */
  constructor(program, load) {
    this.#program = program;
    this.#load = load;
  }

  /**
   * @param {Query} query
   * @returns {Promise<QueryResult | GridPage>}
   */
  async run(query) {
    const { from: [source], types } = this.#step(query.root);
    const table = await this.#table(source, query);
    const total = table.size;
    if (total > (query.maxRows ?? Infinity)) return { rows: [], total };
    const { positions, ...page } = query.grid
      ? gridPage(table, types, query.grid, this.#program)
      : { positions: sequence(total) };
    const columns = types.map((type, position) => {
      const { codes, values } = take(table.column(position), positions);
      const converted = new Map();
      return Array.from(codes, (code) => {
        if (!converted.has(code)) converted.set(code, toJson(values[code], type, this.#program.zone));
        return converted.get(code);
      });
    });
    return { rows: Array.from(positions, (_, row) => columns.map((column) => column[row])), total, ...page };
  }

  /** @param {number} id */
  #step(id) {
    return /** @type {Step} */ (this.#program.nodes[id]);
  }

  /**
   * @param {number} id
   * @param {Query} query
   * @returns {Promise<Table>}
   */
  #table(id, query) {
    const key = stateKey(this.#step(id), query);
    const known = this.#results.get(id);
    if (known?.key === key) return known.table;
    const table = this.#compute(this.#step(id), query);
    this.#results.set(id, { key, table });
    table.catch(() => this.#results.delete(id));
    return table;
  }

  /**
   * @param {Step} step
   * @param {Query} query
   */
  async #compute(step, query) {
    const results = await Promise.all([...step.subqueries, ...step.from].map((id) => this.#table(id, query)));
    const subqueries = new Map(step.subqueries.map((id, position) => [id, results[position]]));
    const scopeOf = (/** @type {Table} */ table) => new Scope(this.#program, query.choices, subqueries, table);
    if (step.step !== "read") return STEPS[step.step](step, results.slice(step.subqueries.length), scopeOf);

    const conditions = step.conditions.filter((id) => {
      const { op, detail } = /** @type {Expression} */ (this.#program.nodes[id]);
      return op !== "chosen" || query.choices[detail].length;
    });
    const source = query.tables[step.table];
    const tableKey = jsonOf(source);
    const key = [tableKey, ...conditions.map((id) => `${id}:${stateKey(this.#program.nodes[id], query)}`)].join();
    const rows = await cached(this.#selections, key, MAX_CACHED_SELECTIONS, async () => {
      const open = async () => StoredTable.open(await this.#load(source), this.#load);
      return this.#select(await cached(this.#storedTables, tableKey, Infinity, open), conditions, scopeOf);
    });
    return new Table(rows.size, step.columns.length, (position) => rows.column(step.columns[position]));
  }

  /**
   * Returns the rows of a stored table that meet some conditions. It loads only the files that may have any.
   * @param {StoredTable} stored
   * @param {number[]} conditions
   * @param {(table: Table) => Scope} scopeOf
   */
  async #select(stored, conditions, scopeOf) {
    /** @type {(id: number) => boolean} */
    const followsRuns = (id) => {
      const { op, detail, args } = /** @type {Expression} */ (this.#program.nodes[id]);
      return op === "column" ? stored.followsRuns(detail) : args.every(followsRuns);
    };
    /** @type {(table: Table, ids: number[]) => Int32Array} */
    const rowsMeeting = (table, ids) => ids.reduce((rows, id) => {
      const isWhole = rows.length === table.size;
      const kept = rowsWhere(scopeOf(isWhole ? table : table.take(rows)).vector(id));
      return isWhole ? kept : gather(rows, kept);
    }, sequence(table.size));

    const table = await stored.readRuns(rowsMeeting(stored.runTable(), conditions.filter(followsRuns)));
    const rows = rowsMeeting(table, conditions.filter((id) => !followsRuns(id)));
    return rows.length === table.size ? table : table.take(rows);
  }
}

/**
 * Returns a path as it is, and anything else as JSON. Every step of a query asks for the same few values.
 * @param {any} value
 */
const jsonOf = (value) => (typeof value === "string" ? value : cachedJson(value));
const cachedJson = cachedByArray(JSON.stringify);

/**
 * Returns a key for all that a node's value depends on.
 * @param {ProgramNode} node
 * @param {Query} query
 */
function stateKey({ inputs = [], tables = [] }, query) {
  const values = [...inputs.map((name) => query.choices[name]), ...tables.map((table) => query.tables[table])];
  return values.map(jsonOf).join();
}

/**
 * Returns the cached promise for a key, or starts it. The least recently used ones, and any that fail, are dropped.
 * @template T
 * @param {Map<string, Promise<T>>} cache
 * @param {string} key
 * @param {number} maxSize
 * @param {() => Promise<T>} start
 */
function cached(cache, key, maxSize, start) {
  const promise = cache.get(key) ?? start();
  cache.delete(key);
  cache.set(key, promise);
  if (cache.size > maxSize) cache.delete([...cache.keys()][0]);
  promise.catch(() => cache.delete(key));
  return promise;
}
