import assert from "node:assert/strict";
import { test } from "node:test";

import { extent } from "../../templates/scripts/page/logic/arrays.js";
import { filterOrder, nextSort, searchTexts, sortOrder } from "../../templates/scripts/page/logic/grid_order.js";
import { cellRenderer, headingRowsHtml, totalsRowHtml } from "../../templates/scripts/page/logic/grid_rows.js";
import { parseSearch } from "../../templates/scripts/page/logic/grid_search.js";
import { dateColumn, durationColumn, ENGLISH, floatColumn, GERMAN, intColumn, textColumn } from "./fixtures.js";

function sorted(values, column, direction = 1) {
  const order = sortOrder(values.map((value) => [value]), [column], { column: 0, direction }, ENGLISH);
  return order.map((position) => values[position]);
}

function search(rows, columns, query, locale = ENGLISH, visible = [...columns.keys()]) {
  const parsed = parseSearch(query, columns, visible, locale);
  return filterOrder([...rows.keys()], searchTexts(rows, parsed.columns, visible, locale), parsed);
}

function cells(cell, column, values) {
  const rows = values.map((value) => [value]);
  const grid = { cells: [{ align: "x", downIsGood: false, ...cell }], datasets: [{ columns: [column] }] };
  return rows.map(cellRenderer(grid, 0, ["bar", "scale"].includes(cell.kind) ? extent(values) : undefined, ENGLISH, "../"));
}

test("clicks on a heading sort ascending, then descending, then not at all", () => {
  const ascending = nextSort(undefined, "a");
  const descending = nextSort(ascending, "a");
  assert.deepEqual([ascending, descending], [{ name: "a", direction: 1 }, { name: "a", direction: -1 }]);
  assert.equal(nextSort(descending, "a"), undefined);
  assert.deepEqual(nextSort(descending, "b"), { name: "b", direction: 1 });
});

test("nulls come last in either direction, and ties keep their order", () => {
  const order = (direction) => sortOrder([[2], [null], [10], [2]], [intColumn()], { column: 0, direction }, ENGLISH);
  assert.deepEqual([order(1), order(-1)], [[0, 3, 2, 1], [2, 0, 3, 1]]);
});

test("large whole numbers sort exactly, and durations by their length", () => {
  const [smaller, larger] = ["9007199254740992", "9007199254740993"];
  assert.deepEqual(sorted([larger, smaller, 5], intColumn()), [5, smaller, larger]);
  assert.deepEqual(sorted(["P1D", "PT90M", "PT2H"], durationColumn()), ["PT90M", "PT2H", "P1D"]);
});

test("text sorts by the locale's rules, with its numbers in order", () => {
  assert.deepEqual(sorted(["Zoo", null, "b10", "Äpfel", "b9"], textColumn()), ["Äpfel", "b9", "b10", "Zoo", null]);
});

test("a search needs every word, in any visible column", () => {
  const rows = [["Köln", "Dom"], ["Bonn", "Dom"], [null, "Köln"]];
  const columns = [textColumn(), textColumn()];
  assert.deepEqual(search(rows, columns, "dom koln"), [0]);
  assert.deepEqual(search(rows, columns, "koln", ENGLISH, [1]), [2]);
  assert.deepEqual(search(rows, columns, "null"), []);
});

test("a number is found with or without the locale's separators", () => {
  const rows = [[1234.5], [99]];
  for (const query of ["1234", "1,234.5"]) assert.deepEqual(search(rows, [floatColumn()], query), [0]);
  assert.deepEqual(search(rows, [floatColumn()], "1.234,5", GERMAN), [0]);
});

test("a number is found as its cell displays it", () => {
  const formatted = (column, format) => ({ ...column, number: { ...column.number, style: "plain", ...format } });
  const money = formatted(floatColumn(), { decimals: 2, prefix: "$" });
  for (const [column, value, queries, locale] of [
    [money, 1185.396, ["185.40", "$1,185.40", "1185.40", "$1,", "1185.396"]],
    [formatted(floatColumn(), { decimals: 2, suffix: "\u00a0€" }), 1185.4, ["1.185,40 €", "185,40"], GERMAN],
    [formatted(money, { negative: { ...money.number, prefix: "(", suffix: ")" } }), -1200, ["(1,200.00)"]],
    [formatted(floatColumn(), { style: "percent", decimals: 1 }), 0.125, ["12.5%"]],
    [formatted(intColumn(), { style: "compact", decimals: 1 }), 1234567, ["1.2M", "1,234,567"]],
    [formatted(intColumn(), { digits: 5, grouped: false }), 42, ["00042"]],
    [floatColumn(), 185.396, ["185.4"]],
  ]) {
    for (const query of queries) {
      assert.deepEqual(search([[7], [value]], [column], query, locale), [1], query);
      const { words } = parseSearch(query, [column], [0], locale ?? ENGLISH);
      assert.ok(words.every(({ positions }) => positions.length), query);
    }
  }
});

test("a date or a percentage that is typed as displayed finds only its own rows", () => {
  const days = ["2024-03-05", "2024-03-15", "2024-05-03", "2025-03-05"].map((day) => [day, 5]);
  const withPattern = (pattern) => [{ ...dateColumn("day"), pattern }, intColumn()];
  for (const [pattern, query, found] of [
    ["%b %-d, %Y", "Mar 5, 2024", [0]],
    ["%b %-d, %Y", "mar 5", [0, 3]],
    ["%b %-d, %Y", "mar 2024", [0, 1]],
    ["%b %-d, %Y", "Mar 6, 2024", []],
    ["%-d %b %Y", "5 Mar 2024", [0]],
    ["%-d.%-m.%Y", "5.3.2024", [0]],
    ["%a, %b %-d", "Tue, Mar 5", [0]],
  ]) assert.deepEqual(search(days, withPattern(pattern), query), found, query);

  const percent = { ...floatColumn(), number: { ...floatColumn().number, style: "percent", decimals: 1 } };
  const shares = [[0.125], [1.125], [0.025], [0.05]];
  assert.deepEqual(search(shares, [percent], "12.5%"), [0]);
  assert.deepEqual(search(shares, [percent], "2.5%"), [2]);
  assert.deepEqual(search(shares, [percent], "12,5 %", { ...GERMAN, percent: "\u00a0%" }), [0]);
});

test("words in quotes are one phrase, and no character is special", () => {
  const rows = [["New York"], ["York, new"], ["a.*(b"]];
  assert.deepEqual(search(rows, [textColumn()], '"new york"'), [0]);
  assert.deepEqual(search(rows, [textColumn()], ".*("), [2]);
});

test("a word that no number can have is looked for only in the other columns", () => {
  assert.deepEqual(parseSearch("north", [floatColumn(), textColumn()], [0, 1], ENGLISH).words[0].positions, [1]);
});

test("a date is found as its own column shows it, and in ISO form", () => {
  const columns = [dateColumn("year"), dateColumn("month")];
  for (const query of ["jan", "2016-01"]) assert.deepEqual(search([["2016-01-01", "2016-01-01"]], columns, query), [0]);
});

test("a bar's length is relative to the largest size, and a scale's color to the range", () => {
  assert.deepEqual(cells({ kind: "bar" }, intColumn(), [5, -10, null]), [
    '<td class="x bar" style="--share:50%">5</td>',
    '<td class="x bar below" style="--share:100%">-10</td>',
    '<td class="x">–</td>',
  ]);
  const shares = cells({ kind: "scale" }, intColumn(), [10, 15, 30]).map((html) => /\d+%/.exec(html)[0]);
  assert.deepEqual(shares, ["0%", "25%", "100%"]);
});

test("links and images escape their values", () => {
  const link = { kind: "value", path: [], rest: [0] };
  assert.deepEqual(cells({ kind: "link", link }, textColumn(), ['tel:"1', "<b>"]), [
    '<td class="x"><a href="tel:&#34;1">tel:&#34;1</a></td>',
    '<td class="x">&lt;b&gt;</td>',
  ]);
  assert.deepEqual(cells({ kind: "image", link: { ...link, path: [""] } }, textColumn(), ['".png']), [
    '<td class="x"><img src="../%22.png" alt="&#34;.png" loading="lazy"></td>',
  ]);
});

test("where signs are mixed, a shade grows from zero in both directions", () => {
  assert.deepEqual(cells({ kind: "scale" }, intColumn(), [-20, 0, 10]), [
    '<td class="x scale below" style="--share:100%">-20</td>',
    '<td class="x scale" style="--share:0%">0</td>',
    '<td class="x scale" style="--share:50%">10</td>',
  ]);
});

test("headings and totals cover the displayed columns", () => {
  const columns = [textColumn("<a>"), intColumn("hidden"), { ...intColumn(), title: "" }];
  const grid = { cells: [{ align: "x" }, { align: "x" }, { align: "x", heading: "<b>" }], datasets: [{ columns }] };
  const texts = (html) => html.split(/<[^>]+>/).filter(Boolean);
  assert.deepEqual(texts(headingRowsHtml(grid, [0, 2])), ["&lt;b&gt;", "&lt;a&gt;", "(no name)"]);
  assert.deepEqual(texts(totalsRowHtml(grid, [0, 2], new Map([[1, "<td>1</td>"], [2, "<td>2</td>"]]))), ["Total", "2"]);
});
