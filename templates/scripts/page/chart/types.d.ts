// The types of charts.

import type { Magnitude } from "../logic/short_numbers.js";
import type { BaseModel, Column, Link, Mounted, Row } from "../types.js";

export interface ChartModel extends BaseModel {
  script: "chart";
  /** The Vega spec. */
  spec: object;
  /** One for each of the first datasets. */
  layers: Layer[];
  /** The series of this page, in the order of the legend. The chart's element holds these, and `orders`. */
  colors: SeriesColor[];
  /** For each channel whose categories have an explicit order, the labels that come first. */
  orders?: Record<string, string[]>;
  /** The series that were drawn last. */
  legend?: SeriesColor[];
  /** The chart's own colors, if it does not use the theme's. */
  palette: string[] | null;
  /** Whether the author wrote the spec. */
  isCustom: boolean;
}

export type SeriesColor = [series: string, color: string];

/** The form in which a column's values reach Vega. */
export type FieldUse = "label" | "text" | "short" | "number" | "positive" | "raw";

export interface Layer {
  id: string | null;
  /** Each mapping makes one mark for each row. A channel with several columns has a mapping for each. */
  mappings: {
    fields: Record<string, [position: number, use: FieldUse]>;
    series: string | null;
    /** How the fields in the form "short" write large numbers. */
    magnitudes: Magnitude[];
  }[];
  /** The channels that have an explicit order, with their columns. The rows are sorted by the first. */
  ordered: [channel: string, position: number][];
  hover: "mark" | "x" | "nearest";
  select: ChartSelection | null;
  link: Link | null;
  /** Whether activating a mark asks for the rows behind it, with a "drill" event. */
  drill: boolean;
  /** The number of the dataset's columns that are displayed. Any further ones supply values to the link. */
  columnCount: number;
  /** Whether it only annotates other layers, as a rule does. */
  isAnnotation: boolean;
  omissions: OmissionRule[];
  /** What the note calls its marks, such as "1 point" and "{count} points". */
  markCounts: [one: string, several: string];
  /** The format of counts. */
  count: Column;
  /** The columns that the note adds up over the omitted rows. */
  totals: number[];
  /** The datasets that count the rows which a summary left out, with the title of the column that they lack. */
  dropped: [dataset: number, title: string][];
  /** The dataset that has the first and last periods of the data. */
  edges: number | null;
  /** Set if it draws the span that another layer is compared with. */
  overlay: import("../logic/compared_rows.js").Overlay | null;
  /** The column of those periods. */
  axis: number;
  /** The note's sentences for one and for two incomplete periods. */
  incomplete: string[];
}

/** The input that clicks on a layer set, and the columns that hold a mark's value, or its start and end. */
export interface ChartSelection {
  input: string;
  column: number;
  end: number | null;
  along: string;
}

/** A reason why a row is not drawn in full. */
export type OmissionRule = {
  /** The column that is tested. */
  column: number;
  /** Whether the row is removed before the chart is drawn. */
  drops: boolean;
  /** The note's sentence, with the placeholders that dmgen/views/charts/wording.py describes. */
  sentence: string;
  title: string;
} & (
  | { test: "missing" | "not positive" | "negative" }
  // `end` is the column that ends a bin, and `stack` has the columns that identify a stack.
  | { test: "outside"; bounds: number[]; end?: number; stack?: number[] }
  // `known` has the labels that can be drawn, and `valueColumn` is the column that the note quotes for the others.
  | { test: "unknown"; known: Record<string, number>; valueColumn: number }
);

export interface ChartView extends ChartModel, Mounted {
  plot: HTMLElement;
  /** Absent while the chart is hidden. The height is 0 if it follows from the content. */
  size?: [width: number, height: number];
  vegaView?: VegaView;
  /** The size and the colors that `vegaView` was last given, as strings. */
  drawnSize?: string;
  drawnColors?: string;
  /** A key for the choices that its plot is for. It is empty for those of the build. */
  drawnState?: string;
  /** Returns new marks for the current rows of each layer. Absent while there are none. */
  makeMarks?: () => Mark[][];
  /** Cached until the chart is drawn again. */
  points?: Point[];
}

/** Where a mark comes from. */
export interface MarkSource {
  layer: number;
  mapping: number;
  row: Row;
}

/** A row as Vega gets it. It has a further field for each channel. */
export interface Mark {
  [channel: string]: unknown;
  key: number;
  row: number;
  /** Its text for screen readers. */
  about: string;
  series: string | null;
  /** Whether it is outside the chart's selection. */
  off: boolean;
  /** Whether its period is incomplete. */
  partial: boolean;
  /** The odd name avoids those of the author's columns. */
  $: MarkSource;
}

/** A drawn mark, with its position in the plot in pixels. */
export interface Point extends MarkSource {
  mark: Mark;
  x: number;
  y: number;
  halfWidth: number;
}

/** Something that activating a mark can do. */
export interface MarkAction {
  kind: "select" | "link" | "drill";
  /** Its name in the menu of a mark that has several. */
  label: string;
  href?: string;
  run(): void;
}

// The part of Vega's API that the page uses

export type VegaRuntime = object;

export interface Vega {
  parse(spec: object): VegaRuntime;
  View: new (runtime: VegaRuntime, options: { renderer: string; hover?: boolean }) => VegaView;
}

export interface VegaView {
  data(name: string, rows: object[]): VegaView;
  signal(name: string, value: unknown): VegaView;
  width(pixels: number): VegaView;
  height(): number;
  height(pixels: number): VegaView;
  origin(): [left: number, top: number];
  padding(): { left: number; top: number };
  initialize(container: HTMLElement): VegaView;
  container(): HTMLElement;
  resize(): VegaView;
  run(): VegaView;
  runAsync(): Promise<VegaView>;
  scenegraph(): { root: SceneMark };
  finalize(): void;
  /** This is private to Vega. Only printing needs it. */
  _renderer: { render(scene: SceneMark): void };
}

export interface SceneMark {
  marktype: string;
  role: string;
  items: SceneItem[];
}

export interface SceneItem {
  /** The marks of a group. */
  items: SceneMark[];
  datum?: Mark;
  defined?: boolean;
  x: number;
  y: number;
  width: number;
  bounds: { x1: number; x2: number; y1: number; y2: number };
}
