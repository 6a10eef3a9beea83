// The buttons in a figure's corner, such as the one that downloads its rows as CSV.

import { visibleTables } from "./data.js";
import { create } from "./dom.js";
import { toCsv } from "./logic/csv.js";
import { translate } from "./logic/words.js";
import { handlerOf } from "./scripts.js";
import { ready } from "./url.js";

/** @import { View } from "./types.js" */

const DOWNLOAD_URL_LIFETIME_MILLISECONDS = 60000;

/**
 * Adds a button to a figure's corner, and returns it.
 * @param {View} view
 * @param {string} className
 * @param {string} label
 * @param {() => void} onclick
 */
export function addAction({ element }, className, label, onclick) {
  const actions = element.querySelector(":scope > .actions")
    ?? element.appendChild(create("div", { className: "actions" }));
  return actions.appendChild(create("button", { type: "button", className, title: label, ariaLabel: label, onclick }));
}

/** @param {View} view */
export function addCsvAction(view) {
  addAction(view, "icon csv", translate("Download CSV"), async () => {
    await ready();
    const tables = await (handlerOf(view)?.downloadedTables?.(view) ?? visibleTables(view));
    download(`${view.element.dataset.viz}.csv`, new Blob([toCsv(tables)], { type: "text/csv" }));
  });
}

/**
 * @param {string} fileName
 * @param {Blob} content
 */
export function download(fileName, content) {
  const href = URL.createObjectURL(content);
  create("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_URL_LIFETIME_MILLISECONDS);
}
