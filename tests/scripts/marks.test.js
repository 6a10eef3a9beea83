import assert from "node:assert/strict";
import { test } from "node:test";

import { assignColors, layerMarks } from "../../templates/scripts/page/logic/marks.js";
import { added, ENGLISH, intColumn, textColumn, timeColumn } from "./fixtures.js";

const NULL_LABEL = "(none)\u200b";
const COLUMNS = [textColumn(), intColumn("wins"), intColumn("losses")];
const mapping = (series, position) => ({ series, fields: { y: [position, "number"], x: [0, "label"] } });

function marksOf(mappings, rows, { columns = COLUMNS, incomplete = [], isSelected = null } = {}) {
  const chart = { layers: [{ mappings, axis: 0 }], datasets: [{ columns }] };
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

test("a new series takes its color from another chart, or else from the palette", () => {
  const chart = { script: "chart", isCustom: false, colors: [["absent", "red"], ["a", "green"]] };
  chart.datasets = [{ columns: COLUMNS }];
  const views = [{ script: "grid" }, chart, { script: "chart", colors: [["b", "blue"]] }];
  const model = { colors: 3, views, locale: ENGLISH };
  const marks = ["b", "c", NULL_LABEL, "a", null].map((series) => ({ series }));
  const colors = [["a", "green"], ["b", "blue"], ["c", "var(--series-1)"], [NULL_LABEL, "#9aa1ad"]];
  assert.deepEqual(assignColors(chart, marks, model), colors);
  assert.deepEqual(assignColors(chart, [{ series: "c" }], model), [["c", "var(--series-1)"]]);
});

test("an author's spec without series colors gets none", () => {
  assert.deepEqual(assignColors({ isCustom: true, colors: [] }, [{ series: "a" }], { colors: 3, views: [] }), []);
});
