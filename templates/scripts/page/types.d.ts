// The types that the page's modules share. JSDoc comments import them, and they add nothing to the bundle.

// Values and columns, as the build writes them

/** A value in JSON form. Dates, times, durations and numbers that JavaScript would round are strings. */
export type Value = null | boolean | number | string | Value[] | { [name: string]: Value };

/** One value for each column. `isAdded` marks a row that fills a gap in a series. */
export type Row = Value[] & { isAdded?: boolean };

export interface Column {
  name: string;
  title: string;
  kind: string;
  /** Set for dates and times: "year", "quarter", "month", "week", "day", "hour" or "instant". */
  grain?: string;
  /** The decimal places of an exact decimal. */
  scale?: number;
  /** Set for numbers. */
  number?: NumberFormat;
  /** A strftime pattern. */
  pattern?: string;
  /** Whether its values are formatted as the labels of categories. */
  label?: boolean;
}

export interface Table {
  columns: Column[];
  rows: Row[];
}

export interface NumberFormat {
  /** "readable" picks the decimals by the number's size if `decimals` is null or too few. "literal" is the prefix. */
  style: "plain" | "percent" | "compact" | "readable" | "literal";
  decimals: number | null;
  /** Whether trailing zeros are dropped, down to `min_decimals`. */
  trim: boolean;
  min_decimals: number;
  grouped: boolean;
  /** The fewest digits that get separators. The default is 4. */
  groupFrom?: number;
  signed: boolean;
  /** The fewest digits before the point. */
  digits: number;
  prefix: string;
  suffix: string;
  /** The power of ten that the number is multiplied by. */
  shift: number;
  negative: NumberFormat | null;
  zero: NumberFormat | null;
}

export interface Locale {
  tag: string;
  decimal: string;
  group: string;
  /** The digits in the last group, and in each group before it. */
  grouping: number[];
  percent: string;
  months: string[];
  shortMonths: string[];
  /** From Sunday. */
  days: string[];
  shortDays: string[];
  /** A strftime pattern for each grain. */
  patterns: Record<string, string>;
}

/** A link with placeholders. A string is literal text, and a number is the position of a column. */
export interface Link {
  /** A page of this site, a whole URL, a column that holds a URL or an image's name, or an unsafe link. */
  kind: "site" | "url" | "value" | "none";
  /** Its values become slugs. */
  path: (string | number)[];
  /** Its values are percent-encoded. */
  rest: (string | number)[];
  /** Whether the null value has a page. */
  nulls: boolean;
}

// The page's data

/** Data that is in the page, or the path of the file that holds it. */
export type Loadable<T> = T | string;

/** A slice is the rows of one dataset for one state of its inputs. The key is "dataset:states". */
export type Slices = Record<string, Loadable<Row[]>>;

export type SearchEntry = [title: string, url: string, program: string];

/** The content of the `#dmgen-page` element. The home page has no model, and none of the fields after it. */
export interface PageData {
  /** The relative path from this page to the site's root. */
  root: string;
  /** A digest of the style, script and theme. A page can be refreshed in place while it stays the same. */
  assetsDigest: string;
  search: Loadable<SearchEntry[]>;
  vega: string | null;
  model?: Loadable<Model>;
  /** The folder of the program's pages. */
  folder?: string;
  /** The names of the inputs that the program's pages share. */
  shared?: string[];
  slices?: Slices;
  /** The files that hold the other slices, by the comma-separated names of their inputs. */
  packs?: Record<string, string[]>;
  /** The page's own queries, and the script that evaluates them. */
  program?: Loadable<object>;
  evaluator?: Loadable<[script: string]>;
  /** In a single file, the content of its data files by path. */
  files?: Record<string, unknown>;
}

/** What all the pages of one `page` statement share. */
export interface Model {
  locale: Locale;
  /** The number of colors in the palette. */
  colors: number;
  views: ViewModel[];
}

/** One table of a view. */
export interface Dataset {
  columns: Column[];
  /** The inputs that select its slice. */
  inputs: string[];
  /** Set if the page computes its rows for some inputs, which have too many states to precompute. */
  query?: {
    inputs: string[];
    /** Its last node in the page's program. */
    root: number;
    /** Whether the slices have the rows for the defaults of those inputs. */
    hasDefaults: boolean;
    /** The most rows that the view can show. */
    maxRows?: number;
  };
}

/** How to add the rows that a series lacks. Numbers are the positions of columns. */
export interface GapFilling {
  axis: number;
  /** "moment" or "number", or null for the order of first appearance. */
  order: string | null;
  series: number[];
  /** An added row before its keys are set. */
  blank: Value[];
  /** Running totals, which keep their last value. */
  carried: number[];
  /** A grain, "number", or null to add no new values to the axis. */
  step: string | null;
  /** Whether a series is filled only between its first and last row. */
  ownSpan: boolean;
  zone: string;
}

// Views, as the build describes them

interface BaseModel {
  datasets: Dataset[];
  /** One entry for each dataset. */
  gaps?: (GapFilling | null)[];
}

export interface InputModel extends BaseModel {
  script: "input";
  name: string;
  kind: "one" | "one or all" | "set" | "span";
  column: Column;
  // These are set if the page computes its options.
  /** The chosen values, or a span's start and end. */
  defaultValues?: Value[];
  hasWholeNumbers?: boolean;
  presetLabels?: Record<string, string>;
}

export interface TextModel extends BaseModel {
  script: "text";
  /** Literal HTML, the position of a column, or an attribute that holds a link. */
  parts: (string | number | { link: Link; attribute: string })[];
}

export interface ValueModel extends BaseModel {
  script: "value";
  /** What each dataset is for. */
  roles: ("data" | "compare" | "trend" | "edges")[];
  downIsGood: boolean;
  versus: string | null;
}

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

export interface ChartModel extends BaseModel {
  script: "chart";
  /** The Vega spec. */
  spec: object;
  /** One for each of the first datasets. */
  layers: Layer[];
  colors: SeriesColor[];
  /** Whether the author wrote the spec. */
  isCustom: boolean;
}

/** A branch of an `if` or an iteration of a `for` ("switch"), or a console, which needs no script. */
export interface OtherModel extends BaseModel {
  script: "switch" | "console";
}

export type ViewModel = InputModel | TextModel | ValueModel | GridModel | ChartModel | OtherModel;

export type SeriesColor = [series: string, color: string];

/** The form in which a column's values reach Vega. */
export type FieldUse = "label" | "text" | "number" | "positive" | "raw";

export interface Layer {
  id: string | null;
  /** Each mapping makes one mark for each row. A channel with several columns has a mapping for each. */
  mappings: { fields: Record<string, [position: number, use: FieldUse]>; series: string | null }[];
  hover: "mark" | "x" | "nearest";
  select: ChartSelection | null;
  /** Whether it only annotates other layers, as a rule does. */
  isAnnotation: boolean;
  omissions: OmissionRule[];
  /** What the note calls one mark, such as "point". */
  markName: string;
  /** The format of counts. */
  count: Column;
  /** The columns that the note adds up over the omitted rows. */
  totals: number[];
  /** The datasets that count the rows which a summary left out, with the title of the column that they lack. */
  dropped: [dataset: number, title: string][];
  /** The dataset that has the first and last periods of the data. */
  edges: number | null;
  /** The column of those periods. */
  axis: number;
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
  /** The words before and after the count, as in "Not shown: 2 points with no date". */
  lead: string;
  reason: string;
} & (
  | { test: "missing" | "not positive" | "negative" }
  // `end` is the column that ends a bin, and `stack` has the columns that identify a stack.
  | { test: "outside"; bounds: number[]; end?: number; stack?: number[] }
  // `known` has the labels that can be drawn, and `valueColumn` is the column that the note quotes for the others.
  | { test: "unknown"; known: Record<string, number>; valueColumn: number }
);

// Views in the page: a model, its element and its state

export interface Mounted {
  element: HTMLElement;
  /** The number of its first dataset in the names of slices. */
  firstDataset: number;
  /** The key of the state that it shows, or null if it must be rendered again. */
  renderedKey: string | null;
  /** For each dataset, the latest result of its query, with a key for the choices that it is for. */
  queryResults?: { key: string; rows: Promise<Row[]> }[];
  /** The message that stands in for its content. */
  error?: HTMLElement;
}

/** An option of an input. Only the steps of a span have an end. */
export interface InputOption {
  isDefault: boolean;
  /** Its text in URLs. */
  key: string;
  label: string;
  endKey: string;
  endLabel: string;
  /** The start and the end of a step as numbers, cached on first use. */
  bounds?: number[];
}

/** An input's options and choice. A choice is a sorted list of positions in `options`, and an empty one means All. */
export interface InputState extends Pick<InputModel, "kind" | "column"> {
  options: InputOption[];
  defaults: number[];
  chosen: number[];
}

export interface InputView extends InputModel, InputState, Mounted {
  /** The rows that `options` were decoded from. They are absent until they have loaded. */
  optionRows?: Row[];
  /** The warning that the URL names no existing option. */
  warning?: HTMLElement;
  picker?: HTMLDetailsElement;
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

export interface ChartView extends ChartModel, Mounted {
  plot: HTMLElement;
  /** Absent while the chart is hidden. The height is 0 if it follows from the content. */
  size?: [width: number, height: number];
  vegaView?: VegaView;
  /** The size and the colors that `vegaView` was last given, as strings. */
  drawnSize?: string;
  drawnColors?: string;
  notes?: string[];
  /** Cached until the chart is drawn again. */
  points?: Point[];
}

export type View = InputView | GridView | ChartView | ((TextModel | ValueModel | OtherModel) & Mounted);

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
  runAsync(): Promise<VegaView>;
  scenegraph(): { root: SceneMark };
  finalize(): void;
}

export interface SceneMark {
  marktype: string;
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

// Globals

/** The page's public API, which docs/pages.md describes. */
export interface Dmgen {
  ready(): Promise<void>;
  data(id: string): Promise<Record<string, Value | bigint>[]>;
  set(values: Record<string, Value>): Promise<void>;
  refresh(html?: string): Promise<void>;
  /** Each data file calls this with its content. */
  receive(content: unknown): void;
}

declare global {
  interface Window {
    dmgen?: Dmgen;
    vega?: Vega;
  }
  interface BigInt {
    toJSON?(): unknown;
  }
  interface JSON {
    rawJSON?(text: string): unknown;
  }
}
