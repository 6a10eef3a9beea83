// Columns and locales for the unit tests, in the form that the build writes.

import { readFileSync } from "node:fs";

/** The table of cases that the Python and SQL formatters are tested with too. */
export const FORMAT_CASES = JSON.parse(readFileSync(new URL("../views/format_cases.json", import.meta.url), "utf8"));

export const ENGLISH = FORMAT_CASES.locales["en-US"];
export const GERMAN = FORMAT_CASES.locales["de-DE"];

const PLAIN = {
  style: "plain", decimals: null, trim: false, grouped: true, signed: false, digits: 1, prefix: "", suffix: "",
  min_decimals: 0, shift: 0, negative: null, zero: null,
};

const column = (name, kind, rest) => ({ name, title: name[0].toUpperCase() + name.slice(1), kind, ...rest });

export const textColumn = (name = "name") => column(name, "text");
export const intColumn = (name = "count") => column(name, "int", { number: { ...PLAIN, decimals: 0 } });
export const floatColumn = (name = "size") => column(name, "float", { number: { ...PLAIN, style: "readable" } });
export const dateColumn = (grain = "day", name = grain) => column(name, "date", { grain });
export const timeColumn = (name = "time") => column(name, "time", { grain: "instant" });
export const durationColumn = (name = "length") => column(name, "duration");

/** Marks a row as one that fills a gap. */
export const added = (row) => Object.assign(row, { isAdded: true });
