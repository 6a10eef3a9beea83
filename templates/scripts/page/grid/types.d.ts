// The types of grids.

import type { BaseModel, Column, Link, Mounted, Row, Value } from "../types.js";

export interface GridModel extends BaseModel {
  script: "grid";
  /** One for each column that may be shown. Further columns only serve links. */
  cells: { kind: string; align: string; downIsGood: boolean; link?: Link; drills?: boolean }[];
  /** The rows on one page. */
  size: number;
  /** The columns that have a total. The second dataset holds the totals. */
  totalled: number[];
  /** The format of row counts. */
  count: Column;
  /** The columns that a pivot has in some states only. The last dataset lists those of the current state. */
  optional?: string[];
  /** The number of rows from which the page aligns the decimals of floats. Absent if the build has seen all rows. */
  sampleSize?: number;
}

export interface Sort {
  column: number;
  direction: 1 | -1;
}

export type Match = [position: number, value: Value][];

/** What a viewer has set up. It names columns, as their positions may change with a new build. */
export interface GridSettings {
  sort?: { name: string; direction: 1 | -1 };
  search?: string;
  /** The position of the first row of the current page, and a key for the rows that it counts. */
  start?: number;
  rowsKey?: string;
}

export interface GridView extends GridModel, Mounted {
  /** It is replaced on each change. */
  settings?: GridSettings;
  /** If set, the grid has only the rows that have these values at these positions. */
  match?: Match;
  /** A key for the headings that it shows. */
  headingsKey?: string;
  cache?: GridCache;
  /** The first rows of the query's result, and the `rowsKey` that they are for. */
  sample?: { key: string; rows: Row[] };
}

/** The content of a grid's search box. */
export interface Search {
  /** A row must have each word, which is a regular expression. Only the columns at `positions` can have it. */
  words: { pattern: string; positions: number[] }[];
  /** The grid's columns, with the formats in which they are searched. */
  columns: Column[];
}

/** What a grid computes once for one set of rows and visible columns. */
export interface GridCache {
  source: Row[];
  key: string;
  /** Those that the grid's `match` keeps. */
  rows: Row[];
  extents: Record<number, number[]>;
  sorted?: { key: string; order: number[] };
  searchTexts?: string[];
}
