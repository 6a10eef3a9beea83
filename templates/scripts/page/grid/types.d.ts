// The types of grids.

import type { BaseModel, Column, Link, Mounted, Row, Value } from "../types.js";

/** How the cells of a column are rendered. */
export interface GridCell {
  kind: string;
  /** The classes of its cells. */
  align: string;
  downIsGood: boolean;
  link?: Link;
  /** Whether its cells are buttons that dispatch a "drill" event. */
  drills?: boolean;
  /** The heading that it shares with its neighbours. */
  heading?: string;
  /** Columns with the same number here share the range of their bars or shades. */
  scale?: number;
  /** The text in the last row, in place of "Total". */
  totalLabel?: string;
  /** Whether its sparklines come from a summary. Its own values are then null. */
  hasTrend?: boolean;
  /** The format of the numbers in its lists, if those are drawn as sparklines. */
  item?: Column;
}

/** A dataset of totals or of the points of sparklines. Its rows start with the keys. */
export interface GridSummary {
  /** The lines that it is for: "rows", "level N" for the groups with N keys, or "subtotal N". */
  scope: string;
  /** The positions in the grid of its keys, and of its totals or its sparklines. */
  keys: number[];
  positions: number[];
  /** Set if a period and a value follow the keys. `edges` is the dataset that tells the incomplete periods. */
  trend?: { fillsZeros: boolean; edges: number | null };
}

/** How the rows are grouped. */
export interface Outline {
  /** The number of levels of groups, whose keys are the first columns. */
  levels: number;
  /** The first column on display, which also has the names of the groups. */
  label: number;
  /** The number of levels that are open at first. */
  open: number;
  /** Whether an open group has its subtotal below its rows, and not in its heading. */
  isBelow: boolean;
  /** The table's own sort, if the subtotals of its column order the groups. */
  sort: Sort | null;
  /** For each `Subtotal`, the column that says whether it covers a row. */
  subtotals: [title: string, flag: number][];
}

/** A row of the table on display: one of the grid's own, a group's heading or its subtotal, or a `Subtotal`. */
export interface Line {
  kind: "row" | "group" | "subtotal" | "result";
  /** For a group, its first row. */
  row: Row;
  depth: number;
  /** The scope of the totals that it shows, if any. */
  scope?: string;
  /** For a group's heading: what identifies it, and its position among all the lines. */
  key?: string;
  index?: number;
  isOpen?: boolean;
  title?: string;
}

export interface GridModel extends BaseModel {
  script: "grid";
  /** One for each column that may be shown. Further columns only serve links. */
  cells: GridCell[];
  /** The lines on one page. */
  size: number;
  /** One for each dataset after the first. */
  summaries: GridSummary[];
  outline?: Outline;
  /** With true, the headings stay in view too. With false, not even the first column does. */
  freeze?: boolean;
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
  /** Whether all groups are open, and the keys of those that differ from that, or else from how they are at first. */
  areOpen?: boolean;
  toggled?: string[];
}

export interface GridView extends GridModel, Mounted {
  /** It is replaced on each change. */
  settings?: GridSettings;
  /** If set, the grid has only the rows that have these values at these positions. */
  match?: Match;
  /** A key for the headings that it shows. */
  headingsKey?: string;
  /** The rows that the search has found, and all the rows. */
  counts?: [matches: number, total: number];
  /** The key of the group that the viewer has just opened or folded. */
  focusedKey?: string;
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
