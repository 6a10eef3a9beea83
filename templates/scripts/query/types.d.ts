// The types that the evaluator's modules share.

import type { Column, Loadable, Locale, Match, Row, Search, Sort } from "../page/types.js";

// Values

/**
 * A value during evaluation. Which of these it is follows from its `Type`, which the compiler cannot see.
 *
 * Null, booleans, floats and strings are themselves. An integer is a number, or a bigint if a number would round it.
 * A decimal is the integer of its last place, a date that of its days since 1970, and a time that of its microseconds.
 * A duration is a `Duration`. A list is an array, and so is a nested row.
 */
export type Datum = any;

/** An integer of any size. */
export type Integer = number | bigint;

export interface Type {
  kind: string;
  grain?: string;
  scale?: number;
  item?: Type;
  fields?: [name: string, type: Type][];
}

/** A column. Row `i` holds `values[codes[i]]`. Neither array is ever changed. */
export interface Vector {
  codes: Int32Array;
  values: ArrayLike<Datum>;
  /** Whether the values are distinct and ascending, with null last, so that codes compare as their values do. */
  isRanked: boolean;
}

/** The id of each row's group. Ids are below `count`, some may be unused, and they sort as the groups' keys do. */
export interface Groups {
  ids: Int32Array;
  count: number;
}

export interface SortKey {
  vector: Vector;
  descending?: boolean;
}

// The program, as dmgen/plan/passes/page/program.py writes it. Nodes refer to each other by their position.

export interface Program {
  nodes: (Step | Expression)[];
  zone: string;
  locale: Locale;
}

export interface ProgramNode {
  /** The inputs and the stored tables that its value depends on. */
  inputs?: string[];
  tables?: number[];
}

export type OrderBy = [expression: number, descending: boolean][];

export interface Expression extends ProgramNode {
  op: string;
  type: Type;
  args: number[];
  /** A constant of the operation, such as a unit, a literal's value, a column's position or an input's name. */
  detail?: any;
  // The rest are for aggregates and windows.
  where?: number;
  order?: OrderBy;
  per?: number[];
  frame?: "all" | "running" | "moving";
  /** A number of rows, or the months, days and microseconds of a duration. */
  reach?: number | [number, number, number];
}

/** A node whose result is a table. Each kind of step has only some of the optional fields. */
export interface Step extends ProgramNode {
  step: string;
  /** The steps whose rows it reads, and those that its expressions contain. */
  from: number[];
  subqueries: number[];
  table: number;
  columns: number[];
  conditions: number[];
  keys: number[];
  order: OrderBy;
  start: number;
  stop: number;
  kind: string;
  /** The keys of a join, and whether null matches null. */
  pairs: [left: number, right: number, nullsMatch: boolean][];
  nullsMatch: boolean;
  types: Type[];
}

/** What an operation knows besides its operands. */
export interface Signature {
  type: Type;
  operandTypes: Type[];
  detail: any;
  zone: string;
  locale: Locale;
}

// Stored tables, as dmgen/graph/page_tables/encoding.py writes them

/** A table's first file, in base64, and the files that hold its rows. */
export interface Manifest {
  head: string;
  chunks: Loadable<[content: string]>[];
}

/** Integers in byte planes. They are `base` plus the stored number, plus the previous integer if `isDelta`. */
export interface IntegerBlock {
  at: number;
  count: number;
  width: number;
  base: number;
  isDelta: boolean;
  first: number;
}

/** Ascending values in one of three encodings, or only a count where the values are not published. */
export interface Dictionary {
  count: number;
  hasNull: boolean;
  integers?: IntegerBlock;
  floatsAt?: number;
  /** Where the bytes of a JSON array start and end. */
  json?: [start: number, end: number];
}

export interface Head {
  rows: number;
  chunkRows: number;
  /** The column that the rows are sorted by, and the number of rows for each of its codes. */
  sortColumn: number | null;
  runs: IntegerBlock;
  columns: {
    type: Type;
    /** Absent if each chunk has its own. */
    dictionary?: Dictionary;
    /** The column that determines this one, and the code for each of that column's codes. */
    parent?: number;
    byParent: IntegerBlock;
  }[];
}

export type ChunkHeader = ({ codes: IntegerBlock; dictionary?: Dictionary } | null)[];

// Messages between the page and the worker

export interface Query {
  root: number;
  /** The positions of each input's chosen options. An empty list is All. */
  choices: Record<string, number[]>;
  /** By table number. A table that has no rows in this state is still listed. */
  tables: Record<number, Loadable<Manifest>>;
  /** A result with more rows than this is only counted. */
  maxRows?: number;
  grid?: GridRequest;
}

export interface GridRequest {
  columns: Column[];
  visible: number[];
  /** The columns whose least and greatest values are needed, for bars and shades. */
  shaded: number[];
  match: Match;
  sort?: Sort;
  search: Search;
  start: number;
  size: number;
}

export interface QueryResult {
  rows: Row[];
  /** The number of rows in the whole result. */
  total: number;
}

/** One page of a grid. `start` is moved back if the requested page does not exist. */
export interface GridPage extends QueryResult {
  matches: number;
  start: number;
  extents: Record<number, number[]>;
}

/** Loads a file of the site. */
export type Loader = <T>(source: Loadable<T>) => Promise<T>;
