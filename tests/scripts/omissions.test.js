import assert from "node:assert/strict";
import { test } from "node:test";

import { layerRows } from "../../templates/scripts/page/logic/omissions.js";
import { added, dateColumn, ENGLISH, floatColumn, intColumn, textColumn } from "./fixtures.js";

function apply(layer, tables, columns = [textColumn(), floatColumn()]) {
  const defaults = {
    omissions: [], markCounts: ["1 box", "{count} boxes"], count: intColumn(), totals: [], dropped: [], edges: null,
    axis: 0, incomplete: ["Incomplete month: {first}.", "Incomplete months: {first} and {last}."],
  };
  return layerRows({ layers: [{ ...defaults, ...layer }], datasets: [{ columns }] }, 0, tables, ENGLISH);
}

const rule = (test, column, rest) =>
  ({ test, column, drops: true, sentence: "Not shown: {marks} {title}{details}.", title: test, ...rest });

test("dropped rows are counted and added up", () => {
  const layer = { omissions: [rule("missing", 0)], totals: [1] };
  const { rows, notes } = apply(layer, [[["a", 1], [null, 0.1], [null, 0.2]]]);
  assert.deepEqual(rows, [["a", 1]]);
  assert.deepEqual(notes, ["Not shown: 2 boxes missing (Size: 0.3)."]);
});

test("a dropped row is counted once, by the first rule", () => {
  const { notes } = apply({ omissions: [rule("missing", 0), rule("negative", 1)] }, [[[null, -1], ["a", null]]]);
  assert.deepEqual(notes, ["Not shown: 1 box missing."]);
});

test("a stack is cut off where its running height leaves the axis", () => {
  const outside = rule("outside", 1, {
    drops: false, sentence: "Cut off: {marks} outside.", bounds: [0, 0.3], stack: [0],
  });
  const { rows, notes } = apply({ omissions: [outside] }, [[["a", 0.1], ["a", 0.2], ["b", 0.2], ["b", 0.2]]]);
  assert.equal(rows.length, 4);
  assert.deepEqual(notes, ["Cut off: 1 box outside."]);
});

test("a bin is outside only if it does not overlap the axis", () => {
  const outside = rule("outside", 0, { bounds: [10, 20], end: 1 });
  const { rows } = apply({ omissions: [outside] }, [[[0, 10], [5, 15], [20, 30]]], [intColumn(), intColumn()]);
  assert.deepEqual(rows, [[5, 15]]);
});

test("an added row is reported only as a zero on a log scale", () => {
  assert.deepEqual(apply({ omissions: [rule("missing", 1)] }, [[added(["a", null])]]).notes, []);
  assert.equal(apply({ omissions: [rule("not positive", 1)] }, [[added(["a", 0])]]).notes.length, 1);
});

test("the first five unknown labels are named", () => {
  const rows = ["known", "a", "b", "c", "d", "constructor", "f"].map((name) => [name, 1]);
  const { notes } = apply({ omissions: [rule("unknown", 0, { known: { known: 0 }, valueColumn: 1 })] }, [rows]);
  assert.deepEqual(notes, ["Not shown: 6 boxes unknown: a (1), b (1), c (1), d (1), constructor (1) and 1 more."]);
});

test("the note counts the rows that a summary left out", () => {
  const dropped = [[1, "Date"], [2, "Price"], [3, "Name"]];
  assert.deepEqual(apply({ dropped }, [[], [[1200]], [[0]], []]).notes, ["Not shown: 1,200 rows with no Date."]);
});

test("the note names the incomplete periods drawn", () => {
  const edges = [["2016-01-01", "2016-02-01", "2016-06-01", "2016-05-01"]];
  const notes = (...months) => apply({ edges: 1 }, [months.map((each) => [each]), edges], [dateColumn("month")]).notes;
  assert.deepEqual(notes("2016-01-01", "2016-06-01"), ["Incomplete months: Jan 2016 and Jun 2016."]);
  assert.deepEqual(notes("2016-05-01", "2016-06-01"), ["Incomplete month: Jun 2016."]);
  assert.deepEqual(notes("2016-05-01"), []);
});
