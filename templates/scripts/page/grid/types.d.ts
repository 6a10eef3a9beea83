// The types of grids.

import type { BaseModel, Column, Link, Mounted, Row } from "../types.js";

export interface GridModel extends BaseModel {
  script: "grid";
  /** One for each column that may be shown. Further columns only serve links. */
  cells: { kind: string; align: string; downIsGood: boolean; link?: Link }[];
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

export interface GridView extends GridModel, Mounted {
  sort?: Sort;
  /** The position of the first row of the current page. */
  start?: number;
  /** Keys for the rows and the headings that it shows. */
  rowsKey?: string;
  headingsKey?: string;
  cache?: GridCache;
  /** The first rows of the query's result, and the `rowsKey` that they are for. */
  sample?: { key: string; rows: Row[] };
}

/** The content of a grid's search box. */
export interface Search {
  /** A row must have each word, in any of its forms. Only the columns at `positions` can have it. */
  words: { forms: string[]; positions: number[] }[];
  /** The grid's columns, with the formats in which they are searched. */
  columns: Column[];
}

/** What a grid computes once for one set of rows and visible columns. */
export interface GridCache {
  rows: Row[];
  visible: number[];
  extents: Record<number, number[]>;
  sorted?: { sort?: Sort; order: number[] };
  searchTexts?: string[];
}
