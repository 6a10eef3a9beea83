// The types of drill-down.

import type { GridView, Match, Row } from "../types.js";

/** How a grid in a dialog finds the rows behind a mark or a cell of the figure before it. */
export interface Drill {
  /** The figure's dataset that it is for. */
  layer: number;
  /** For each of that dataset's columns that identify a row, the position of the grid's column with the same value. */
  keys: Record<string, number>;
  /** For each of its aggregates, the further values that a row must have to count in it. */
  cells: Record<string, Match>;
}

export interface DrillView extends GridView {
  drill?: Drill;
}

/** The detail of a "drill" event. A chart sends `layer` and `mapping`, and a grid the `position` of the column. */
export interface DrillTarget {
  row: Row;
  layer?: number;
  mapping?: number;
  position?: number;
}
