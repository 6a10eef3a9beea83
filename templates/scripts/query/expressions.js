// Evaluates a program's expressions over the rows of a table.

import { AGGREGATES, KEEPS_NULLS } from "./aggregates.js";
import { fromStored } from "./conversions.js";
import { SCALARS } from "./scalars.js";
import { sortRows } from "./tables.js";
import {
  compact, concatenate, constant, gather, hasNull, mapRows, ranked, rowsWhere, sequence, take,
} from "./vectors.js";
import { evaluateWindow } from "./windows.js";

/** @import { Table } from "./tables.js" */
/** @import { Expression, Groups, OrderBy, Program, Query, Signature, SortKey, Vector } from "./types.js" */

/** The rows that a step's expressions read, in one state of the inputs. Each expression is evaluated once. */
export class Scope {
  /** @type {Vector[]} */
  #vectors = [];

  /**
   * @param {Program} program
   * @param {Query["choices"]} choices
   * @param {Map<number, Table>} subqueries The result of each subquery that the expressions contain.
   * @param {Table} table
   */
  constructor(program, choices, subqueries, table) {
    this.program = program;
    this.choices = choices;
    this.subqueries = subqueries;
    this.table = table;
  }

  /** @param {number} id */
  expression(id) {
    return /** @type {Expression} */ (this.program.nodes[id]);
  }

  /**
   * @param {number} id
   * @returns {Vector}
   */
  vector(id) {
    return (this.#vectors[id] ??= this.#evaluate(this.expression(id)));
  }

  /**
   * @param {OrderBy} order
   * @returns {SortKey[]}
   */
  sortKeys(order = []) {
    return order.map(([id, descending]) => ({ vector: this.vector(id), descending }));
  }

  /**
   * @param {Expression} expression
   * @returns {Signature}
   */
  signature({ type, args, detail }) {
    const { zone, locale } = this.program;
    return { type, operandTypes: args.map((id) => this.expression(id).type), detail, zone, locale };
  }

  /**
   * Returns the positions of the rows that an aggregate reads.
   * @param {Expression} aggregate
   */
  includedRows({ op, args, where }) {
    let rows = where === undefined ? sequence(this.table.size) : rowsWhere(this.vector(where));
    for (const operand of KEEPS_NULLS.includes(op) ? [] : args.map((id) => this.vector(id))) {
      if (hasNull(operand.values)) rows = gather(rows, rowsWhere(take(operand, rows), (value) => value !== null));
    }
    return rows;
  }

  /**
   * Returns an aggregate's value for each group's id.
   * @param {Expression} aggregate
   * @param {Groups} groups
   */
  aggregate(aggregate, groups) {
    let operands = aggregate.args.map((id) => this.vector(id));
    let rows = this.includedRows(aggregate);
    if (aggregate.order) {
      const keys = this.sortKeys(aggregate.order).map((key) => ({ ...key, vector: take(key.vector, rows) }));
      rows = gather(rows, sortRows(keys, rows.length));
    }
    if (aggregate.order || rows.length < this.table.size) {
      operands = operands.map((operand) => take(operand, rows));
      groups = { ...groups, ids: gather(groups.ids, rows) };
    }
    return AGGREGATES[aggregate.op](operands, groups, this.signature(aggregate));
  }

  /**
   * @param {Expression} expression
   * @returns {Vector}
   */
  #evaluate(expression) {
    const { op, args, detail, type } = expression;
    const { size } = this.table;
    if (expression.frame) return evaluateWindow(expression, this);
    switch (op) {
      case "column":
        return this.table.column(detail);
      case "literal":
        return constant(fromStored(detail, type), size);
      case "is_all":
        return constant(!this.choices[detail].length, size);
      case "chosen": {
        const chosen = new Set(this.choices[detail]);
        if (!chosen.size) return constant(true, size);
        return mapRows([this.vector(args[0])], size, (option) => chosen.has(option));
      }
      case "typed":
        return constant(String.fromCodePoint(...this.choices[detail]), size);
      case "has_text": {
        const typed = foldCase(String.fromCodePoint(...this.choices[detail]));
        return mapRows([this.vector(args[0])], size, (text) => foldCase(text ?? "").includes(typed));
      }
      case "cell": {
        const { codes, values } = this.#subquery(detail);
        return constant(codes.length ? values[codes[0]] : null, size);
      }
      case "in_table":
        return isAmong(compact(this.vector(args[0])), this.#subquery(detail));
    }
    return mapRows(args.map((id) => this.vector(id)), size, SCALARS[op](this.signature(expression)));
  }

  /** @param {number} id */
  #subquery(id) {
    return /** @type {Table} */ (this.subqueries.get(id)).column(0);
  }
}

/**
 * Returns text as a search compares it, as in dmgen/plan/text_search.py.
 * @param {string} text
 */
function foldCase(text) {
  return text.toLowerCase().replaceAll("\u03c2", "\u03c3").replaceAll("i\u0307", "i");
}

/**
 * Returns whether each row's value is one of the candidates. Null matches null.
 * @param {Vector} vector
 * @param {Vector} candidates
 * @returns {Vector}
 */
function isAmong({ codes, values }, candidates) {
  const both = ranked(concatenate([{ codes: sequence(values.length), values, isRanked: false }, candidates]));
  const isCandidate = new Uint8Array(both.values.length);
  for (const code of both.codes.subarray(values.length)) isCandidate[code] = 1;
  return { codes, values: Array.from(values, (_, code) => isCandidate[both.codes[code]] > 0), isRanked: false };
}
