// The types of values.

import type { BaseModel, Mounted } from "../types.js";

export interface ValueModel extends BaseModel {
  script: "value";
  /** What each dataset is for. */
  roles: ("data" | "compare" | "trend" | "edges")[];
  downIsGood: boolean;
  versus: string | null;
}

export interface ValueView extends ValueModel, Mounted {}
