// The types that the page's modules share. JSDoc comments import them, and they add nothing to the bundle.

import type { ChartModel, ChartView, Vega } from "./chart/types.js";
import type { GridModel, GridView } from "./grid/types.js";
import type { InputModel, InputView } from "./input/types.js";
import type { ValueModel, ValueView } from "./value/types.js";

export type * from "./chart/types.js";
export type * from "./grid/types.js";
export type * from "./input/types.js";
export type * from "./value/types.js";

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
  /** Whether its values are days that are only displayed by `grain`. */
  isDay?: boolean;
  /** The decimal places of an exact decimal. */
  scale?: number;
  /** Set for numbers. */
  number?: NumberFormat;
  /** A strftime pattern. */
  pattern?: string;
  /** Whether its values are formatted as the labels of categories. */
  label?: boolean;
  /** What stands for null, if not a dash. */
  missing?: string;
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
  /** The style of slug that the pages at `path` have chosen. */
  slug?: "lower" | "keep case";
}

// The page's data

/** Data that is in the page, or the path of the file that holds it. */
export type Loadable<T> = T | string;

/** A slice is the rows of one dataset for one state of its inputs. The key is "dataset:states". */
export type Slices = Record<string, Loadable<Row[]>>;

export type SearchEntry = [title: string, url: string, place: string];

/** The content of the `#dmgen-page` element. The home page has no model, and none of the fields after it. */
export interface PageData {
  /** The relative path from this page to the site's root. */
  root: string;
  /** A digest of the style, script and theme. A page can be refreshed in place while it stays the same. */
  assetsDigest: string;
  search: Loadable<SearchEntry[]>;
  vega: string | null;
  /** The paths of the further scripts that this page may need, by name. A single file holds them itself. */
  scripts: Record<string, string | null>;
  /** The page's own words in the site's language, by their English text. */
  words?: Record<string, string>;
  model?: Loadable<Model>;
  /** The folder of the program's pages. */
  folder?: string;
  /** The folders inside it that belong to other programs, as URLs from the site's root. */
  otherFolders?: string[];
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

export interface BaseModel {
  datasets: Dataset[];
  /** One entry for each dataset. */
  gaps?: (GapFilling | null)[];
}

export interface TextModel extends BaseModel {
  script: "text";
  /** Literal HTML, the position of a column, or an attribute that holds a link or the text's nth anchor. */
  parts: (string | number | { link: Link; attribute: string } | { anchor: number; attribute: string })[];
}

/** A branch of an `if` or an iteration of a `for` ("switch"), or a console, which needs no script. */
export interface OtherModel extends BaseModel {
  script: "switch" | "console";
}

export type ViewModel = InputModel | TextModel | ValueModel | GridModel | ChartModel | OtherModel;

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

export type View = InputView | GridView | ChartView | ValueView | ((TextModel | OtherModel) & Mounted);

/** The exports of the script for one kind of view, such as grid/index.js. */
export interface ViewHandler<Kind extends View = View> {
  /** Runs once, when the script has loaded. */
  start?(): void;
  /** Connects a view to its element. */
  mount?(view: Kind): void;
  /** Runs in each render of the page, after the inputs and branches and before any other view changes. */
  prepare?(view: Kind): void;
  /** Returns a key for what the view's content depends on besides its datasets. It is empty for the build's content. */
  stateKey?(view: Kind): string;
  render(view: Kind): Promise<void>;
  /** Returns the tables for `dmgen.data`. By default that is the first dataset. */
  tables?(view: Kind): Promise<Table[]>;
  /** Returns the tables for the CSV download, if they differ from those. */
  downloadedTables?(view: Kind): Promise<Table[]>;
  /** Runs before printing, and may add elements of the class `on-paper`. The browser waits for no promise. */
  print?(view: Kind): void;
  /** Runs before a refresh removes a view. */
  unmount?(view: Kind): void;
  /** Runs after a refresh, and carries what the viewer has set up over to a view's successor. */
  restore?(old: Kind, successor: Kind | undefined): void;
}

/** The function that a script passes to `dmgen.define`. It is a CommonJS module. */
export type ScriptFactory = (require: (path: string) => unknown, module: { exports: object }) => void;

// Globals

/** The page's public API, which docs/pages.md describes. */
export interface Dmgen {
  ready(): Promise<void>;
  data(id: string): Promise<Record<string, Value | bigint>[]>;
  set(values: Record<string, Value>): Promise<void>;
  refresh(html?: string): Promise<void>;
  /** Each data file calls this with its content. */
  receive(content: unknown): void;
  /** Each further script calls this with its code. */
  define(name: string, factory: ScriptFactory): void;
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
