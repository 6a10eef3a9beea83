// The types of inputs.

import type { BaseModel, Column, Mounted, Row, Value } from "../types.js";

export interface InputModel extends BaseModel {
  script: "input";
  name: string;
  label: string;
  kind: "one" | "one or all" | "set" | "span" | "text";
  column: Column;
  /** The presets of a DateRange, and the name of its default. That is "" for All, and null for a range. */
  presets?: [name: string, label: string][];
  defaultPreset?: string | null;
  /** The step of a Slider. */
  step?: string;
  /** Whether a Range shows the end that it excludes, as its steps have no last value. */
  excludesEnd?: boolean;
  /** If the page computes the options: the values of the default, or a span's start and end. */
  defaultValues?: Value[];
}

/** An option of an input. Only the steps of a span have an end. */
export interface InputOption {
  isDefault: boolean;
  /** Its text in URLs. */
  key: string;
  label: string;
  endKey: string;
  endLabel: string;
  /** The positions of the presets that include a step. The one after the last marks a step before the data. */
  presets?: number[];
  /** The start and the end of a step as numbers, cached on first use. */
  bounds?: number[];
}

/**
 * An input's options and choice. A choice is a sorted list of positions in `options`, or the code points of a search's
 * text. An empty one means All.
 */
export interface InputState extends Pick<InputModel, "kind" | "column" | "presets"> {
  options: InputOption[];
  defaults: number[];
  chosen: number[];
}

export interface InputView extends InputModel, InputState, Mounted {
  /** The rows that `options` were decoded from. They are absent until they have loaded. */
  optionRows?: Row[];
  /** The label that queries give the chosen span and that of the picked preset, if they differ. */
  synonyms?: [queried: string, picked: string];
  /** The query string of its latest render, and the values there, if they were all options. */
  valid?: { query: URLSearchParams; texts: string };
  /** The warning that the URL names no existing option. */
  warning?: HTMLElement;
  picker?: HTMLDetailsElement;
}
