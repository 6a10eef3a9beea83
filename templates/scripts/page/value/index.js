// Values: one big number, with its comparison and trend.

import { allDatasetRows } from "../data.js";
import { find } from "../dom.js";
import { valueHtml } from "../logic/value_html.js";
import { model } from "../state.js";

/** @import { ValueView } from "../types.js" */

/** @param {ValueView} value */
export async function render(value) {
  const tables = await allDatasetRows(value);
  find(value.element, ".body").innerHTML = valueHtml(value, tables, model.locale);
}
