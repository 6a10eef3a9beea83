// The types of inputs.

import type { BaseModel, Column, Mounted, Row, Value } from "../types.js";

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
