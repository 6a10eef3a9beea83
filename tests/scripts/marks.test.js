import assert from "node:assert/strict";
import { test } from "node:test";

import { assignColors, layerMarks } from "../../templates/scripts/page/logic/marks.js";
import { added, ENGLISH, intColumn, textColumn, timeColumn } from "./fixtures.js";

const NULL_LABEL = "(none)\u200b";
const COLUMNS = [textColumn(), intColumn("wins"), intColumn("losses")];
const mapping = (series, position) => ({ series, fields: { y: [position, "number"], x: [0, "label"] } });

function marksOf(mappings, rows, { columns = COLUMNS, incomplete = [], isSelected = null } = {}) {
  const chart = { layers: [{ mappings, axis: 0, ordered: [] }], datasets: [{ columns }] };
  return layerMarks(chart, 0, { rows, incomplete }, isSelected, ENGLISH);
}

test("each mapping makes a mark for each row, which is described in the order of the columns", () => {
  const marks = marksOf([mapping("Wins", 1), mapping("Losses", 2)], [["a", 1000, 2], [null, 3, 4]]);
  assert.deepEqual(marks.map(({ key, series, x, y }) => [key, series, x, y]), [
    [0, "Wins", "a", 1000], [1, "Wins", NULL_LABEL, 3], [2, "Losses", "a", 2], [3, "Losses", NULL_LABEL, 4],
  ]);
  assert.equal(marks[0].about, "Name: a; Wins: 1,000");
});

test("marks are not described when there are very many", () => {
  assert.equal(marksOf([mapping(null, 1)], Array(1001).fill(["a", 1]))[0].about, "");
});

test("an added row gets no mark for a value that it lacks", () => {
  const marks = marksOf([mapping("Wins", 1), mapping("Losses", 2)], [added(["a", 0, null])]);
  assert.deepEqual(marks.map(({ series }) => series), ["Wins"]);
});

test("marks say whether they are outside the selection, or in an incomplete period", () => {
  const options = { incomplete: ["a"], isSelected: (row) => row[0] === "a" };
  const marks = marksOf([mapping(null, 1)], [["a", 1], ["b", 2]], options);
  assert.deepEqual(marks.map(({ off, partial }) => [off, partial]), [[false, true], [true, false]]);
});

test("a log scale gets no zero, and an author's spec gets times on the project's clock", () => {
  const fields = { x: [0, "raw"], y: [1, "positive"] };
  const [mark] = marksOf([{ fields }], [["2016-01-01T10:00:00+02:00", 0]], { columns: [timeColumn(), intColumn()] });
  assert.deepEqual([mark.x, mark.y], ["2016-01-01T10:00:00Z", null]);
});

const colorsOf = (names, chart) => assignColors(
  { isCustom: false, colors: [], palette: null, datasets: [{ columns: COLUMNS }], ...chart },
  names.map((series) => ({ series })),
  { colors: 6, locale: ENGLISH },
);

test("the series that the build saw come first, in its order and colors", () => {
  const colors = [["absent", "red"], ["a", "green"], ["b", "blue"]];
  assert.deepEqual(colorsOf([NULL_LABEL, "b", "a", null], { colors }), [...colors.slice(1), [NULL_LABEL, "#9aa1ad"]]);
});

test("a new series has a color that follows from its name, unless another has that", () => {
  const [[, color]] = colorsOf(["c"]);
  assert.deepEqual(colorsOf(["a", "c"], { colors: [["a", "green"]] })[1], ["c", color]);
  assert.equal(new Set(colorsOf([..."abcdef"]).map(([, each]) => each)).size, 6);
  assert.deepEqual(colorsOf(["c"], { palette: ["red"] }), [["c", "red"]]);
});

test("an author's spec without series colors gets none", () => {
  assert.deepEqual(colorsOf(["a"], { isCustom: true }), []);
});

test("listed categories come first, and the others as they appear", () => {
  const layers = [{ mappings: [mapping(null, 1)], axis: 0, ordered: [["x", 0]] }];
  const chart = { layers, datasets: [{ columns: COLUMNS }], orders: { x: ["b", "absent", "a"] } };
  const marks = layerMarks(chart, 0, { rows: [..."zaybz"].map((name) => [name, 1]), incomplete: [] }, null, ENGLISH);
  assert.equal(marks.map(({ x, x_rank: rank }) => x + rank).join(" "), "b0 a2 z3 z3 y4");
});
