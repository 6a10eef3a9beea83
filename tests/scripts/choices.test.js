import assert from "node:assert/strict";
import { test } from "node:test";

import { decodeOptions } from "../../templates/scripts/page/input/options.js";
import {
  choiceForRows, optionKey, parseChoice, selectionTest, serializeChoice, stateNumber, withSharedInputs,
} from "../../templates/scripts/page/logic/choices.js";
import { dateColumn, intColumn, textColumn } from "./fixtures.js";

const input = (kind, column, rows) => ({ kind, column, options: decodeOptions(rows), defaults: [], chosen: [] });
const keyed = (kind, keys, column = textColumn()) => input(kind, column, keys.map((key) => [false, key, key]));
const span = (column, edges) => input("span", column, edges.slice(1).map((end, i) => [false, edges[i], "", end, ""]));

const MONTHS = span(dateColumn("month"), ["2015-12", "2016-01", "2016-02", "2016-03", "2016-04"]);
const LEVELS = span(intColumn(), ["0", "500", "1000", "1500", "2000"]);
const FIRST_COLUMN = { column: 0, end: null };

test("null and the empty string have keys that no text has", () => {
  const keys = [null, "", "~null", "~", "a~"].map((value) => optionKey(value, textColumn()));
  assert.deepEqual(keys, ["~null", "~", "~~null", "~~", "a~"]);
});

test("an absent or unknown value gives no choice, and an empty one gives All where that exists", () => {
  assert.equal(parseChoice(keyed("set", ["a"]), []), null);
  assert.equal(parseChoice(keyed("set", ["a"]), ["b"]), null);
  assert.deepEqual(parseChoice(keyed("one or all", ["a"]), [""]), []);
  assert.equal(parseChoice(keyed("one", ["a"]), [""]), null);
});

test("only a set takes several values", () => {
  assert.deepEqual(parseChoice(keyed("set", ["a", "b", "c"]), ["c", "gone", "a"]), [0, 2]);
  assert.deepEqual(parseChoice(keyed("one", ["a", "b", "c"]), ["c", "b"]), [1]);
});

test("numbers match by value, unless they are too long to parse exactly", () => {
  const numbers = keyed("set", ["0", "1", "9007199254740992", "9007199254740993"], intColumn());
  assert.deepEqual(parseChoice(numbers, ["1.0", ""]), [1]);
  assert.deepEqual(parseChoice(numbers, ["9007199254740993"]), [3]);
  assert.equal(parseChoice(keyed("set", ["1"]), ["1.0"]), null);
});

test("a span excludes its end, widens to whole steps, and may leave out either end", () => {
  assert.deepEqual(parseChoice(MONTHS, ["2016-01..2016-03"]), [1, 2]);
  assert.deepEqual(parseChoice(MONTHS, ["2016-01-15..2016-03-02"]), [1, 2, 3]);
  assert.deepEqual(parseChoice(MONTHS, ["..2016"]), [0]);
  assert.deepEqual(parseChoice(LEVELS, ["1200.."]), [2, 3]);
  for (const text of ["soon..later", "2017..", "2016-03..2016-01"]) assert.equal(parseChoice(MONTHS, [text]), null);
});

test("a single date means its year, month or step", () => {
  assert.deepEqual(parseChoice(MONTHS, ["2016"]), [1, 2, 3]);
  assert.deepEqual(parseChoice(MONTHS, ["2016-02"]), [2]);
  assert.deepEqual(parseChoice(MONTHS, ["2016-02-01"]), [2]);
});

test("a single number means its step, even if it is as long as a year or a month", () => {
  for (const text of ["1000", "1200", "1200.25"]) assert.deepEqual(parseChoice(LEVELS, [text]), [2]);
  assert.deepEqual(parseChoice(LEVELS, ["500"]), [1]);
});

test("the default is left out of the URL, and any other choice is read back unchanged", () => {
  const letters = { ...keyed("set", ["a", "b", "~"]), defaults: [1] };
  assert.deepEqual(serializeChoice(letters, [1]), []);
  assert.deepEqual(serializeChoice(MONTHS, [1, 2]), ["2016-01..2016-03"]);
  for (const [each, chosen] of [[letters, []], [letters, [0, 2]], [MONTHS, [3]], [LEVELS, [0, 1, 2]]]) {
    assert.deepEqual(parseChoice(each, serializeChoice(each, chosen)), chosen);
  }
});

test("states have the numbers that the build gives them", () => {
  assert.equal(stateNumber({ kind: "one or all", chosen: [] }), -1);
  assert.equal(stateNumber({ kind: "one", chosen: [3] }), 3);
  assert.equal(stateNumber({ kind: "set", chosen: [0, 2, 40] }), 2 ** 40 + 5);
  const spans = [[0], [0, 1], [1], [0, 1, 2], [1, 2], [2]];
  assert.deepEqual(spans.map((chosen) => stateNumber({ kind: "span", chosen })), [0, 1, 2, 3, 4, 5]);
});

test("a link gains the shared inputs that it does not set itself", () => {
  const carry = (href, query) => withSharedInputs(href, ["a", "b"], new URLSearchParams(query));
  assert.equal(carry("page.html", "a=1&a=2&local=3"), "page.html?a=1&a=2");
  assert.equal(carry("page.html?a=9#top", "a=1&b="), "page.html?a=9&b=#top");
  assert.equal(carry("page.html#what?", ""), "page.html#what?");
});

test("a chart's rows are tested by key, or by overlap with a span", () => {
  assert.equal(selectionTest(LEVELS, FIRST_COLUMN, [intColumn()]), null);
  const isNull = selectionTest({ ...keyed("set", ["a", "~null"]), chosen: [1] }, FIRST_COLUMN, [textColumn()]);
  assert.deepEqual([["a"], [null]].map(isNull), [false, true]);
  const inBins = selectionTest({ ...LEVELS, chosen: [1] }, { column: 0, end: 1 }, [intColumn(), intColumn()]);
  assert.deepEqual([[0, 500], [400, 600], [1000, 1100], [null, null]].map(inBins), [false, true, false, false]);
});

test("picking a chosen row again clears it, unless the input needs one value", () => {
  const pick = (kind, chosen, value) =>
    choiceForRows({ ...keyed(kind, ["a", "b"]), chosen }, [[value]], FIRST_COLUMN, [textColumn()]);
  assert.deepEqual(pick("one or all", [0], "b"), [1]);
  assert.deepEqual(pick("one or all", [1], "b"), []);
  assert.deepEqual(pick("one", [1], "b"), [1]);
  assert.deepEqual(pick("set", [1], "a"), [0, 1]);
  assert.deepEqual(pick("set", [0, 1], "a"), [1]);
  assert.equal(pick("set", [0], "gone"), null);
});

test("brushing rows chooses the steps that their periods overlap", () => {
  const brush = (...days) => choiceForRows(MONTHS, days.map((day) => [day]), FIRST_COLUMN, [dateColumn("day")]);
  assert.deepEqual(brush("2016-02-29", null, "2016-01-31"), [1, 2]);
  assert.equal(brush(), null);
});
