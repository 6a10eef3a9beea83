// The types of values.

import type { Magnitude } from "../logic/short_numbers.js";
import type { BaseModel, Column, Mounted } from "../types.js";

/** A comparison. Its numbers are positions among the value's datasets. */
export interface Comparison {
  /** The earlier value, the difference and the ratio. */
  values: number;
  spans: number | null;
  coverage: number | null;
  downIsGood: boolean;
  versus: string | null;
  /** Whether a comparison without `versus` is labelled by its dates, and not by the earlier value. */
  namesSpan: boolean;
}

export interface ValueModel extends BaseModel {
  script: "value";
  /** How to write a value in full, where its own format is compact. */
  exact: Column;
  magnitudes: Magnitude[];
  comparisons: Comparison[];
  /** The positions of these datasets. The first dataset is the number. */
  trend: number | null;
  edges: number | null;
}

export interface ValueView extends ValueModel, Mounted {}
