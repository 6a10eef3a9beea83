import assert from "node:assert/strict";
import { test } from "node:test";

import { changeHtml } from "../../templates/scripts/page/logic/change.js";
import { textHtml } from "../../templates/scripts/page/logic/html.js";
import { valueHtml } from "../../templates/scripts/page/logic/value_html.js";
import { dateColumn, ENGLISH, intColumn, textColumn } from "./fixtures.js";

/** Renders a value with the number 1, and returns only the part that has this role. */
function render(role, columns, rows, edges = []) {
  const number = role === "data" ? { columns, rows } : { columns: [intColumn()], rows: [[1]] };
  const value = {
    datasets: [number, { columns }, { columns: [] }],
    magnitudes: [],
    comparisons: role === "compare" ? [{ values: 1, downIsGood: false, versus: null }] : [],
    trend: role === "trend" ? 1 : null,
    edges: 2,
  };
  const html = valueHtml(value, [number.rows, rows, edges], ENGLISH);
  return role === "data" ? html : html.replace(/^.*?<\/p>/, "");
}

const paths = (html) => [...html.matchAll(/ d="([^"]+)"/g)].map(([, path]) => path);

test("a text escapes its values, and leaves out an unsafe link", () => {
  const link = { attribute: "href", link: { kind: "value", path: [], rest: [0] } };
  const text = { parts: ["<a", link, ">", 0, "</a>"], datasets: [{ columns: [textColumn()] }] };
  assert.equal(textHtml(text, ["tel:1&2"], ENGLISH, ""), '<a href="tel:1&amp;2">tel:1&amp;2</a>');
  assert.equal(textHtml(text, [`<'">`], ENGLISH, ""), "<a>&lt;&#39;&#34;&gt;</a>");
  assert.equal(textHtml(text, [], ENGLISH, ""), "<a>–</a>");
});

test("a change has classes for its direction and for whether that is good", () => {
  const classes = (amount, downIsGood) => /class="change ([^"]+)"/.exec(changeHtml(amount, "", downIsGood))[1];
  assert.deepEqual([1, -1, 0, null].map((each) => classes(each, false)), ["up good", "down bad", "neutral", "missing"]);
  assert.deepEqual([1, "-1.5"].map((each) => classes(each, true)), ["up bad", "down good"]);
});

test("a number says how long it is", () => {
  assert.equal(render("data", [intColumn()], [[1234]]), '<p class="number" style="--length:5">1,234</p>');
  assert.equal(render("data", [intColumn()], []), '<p class="number" style="--length:1">–</p>');
});

test("a comparison shows the ratio, or the difference if there is no ratio", () => {
  const text = (rows) => render("compare", [intColumn(), intColumn(), intColumn()], rows).replace(/<[^>]+>/g, "");
  assert.equal(text([[10, 20, 2]]), "▲ 2 from 10");
  assert.equal(text([[0, -5, null]]), "▼ -5 from 0");
  assert.equal(text([]), "No earlier value");
});

test("a trend needs two points, and a flat one is drawn in the middle", () => {
  assert.deepEqual(paths(render("trend", [intColumn()], [[1], [null]])), []);
  assert.equal(paths(render("trend", [intColumn()], [[1], [1]]))[1], "M0,50L1000,50");
});

test("a trend is spaced by its periods, and dashed next to an incomplete one", () => {
  const rows = [["2016-01-05", 10], ["2016-01-01", 0], ["2016-01-02", 5]];
  const edges = [["2016-01-01", "2016-01-01", "2016-01-05", "2016-01-04"]];
  assert.deepEqual(paths(render("trend", [dateColumn(), intColumn()], rows, edges)), [
    "M0,95L250,50L1000,5V100H0Z",
    "M0,95L250,50",
    "M250,50L1000,5",
  ]);
});
