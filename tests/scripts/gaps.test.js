import assert from "node:assert/strict";
import { test } from "node:test";

import { fillGaps } from "../../templates/scripts/page/logic/gaps.js";
import { incompletePeriods, periodEnd } from "../../templates/scripts/page/logic/periods.js";
import { added } from "./fixtures.js";

const BY_NUMBER = { axis: 0, order: "number", step: "number", series: [], blank: [null, 0], carried: [], zone: "UTC" };
const BY_SERIES = { ...BY_NUMBER, series: [1], blank: [null, null, 0] };

const filledAxis = (values, step, zone = "UTC") =>
  fillGaps(values.map((value) => [value, 1]), { ...BY_NUMBER, order: "moment", step, zone }).map(([value]) => value);

test("rows without a gap are returned as they are", () => {
  for (const rows of [[], [[null, 1]], [[2, 1], [1, 1]]]) assert.equal(fillGaps(rows, BY_NUMBER), rows);
});

test("added rows are marked, and rows without a position come last", () => {
  assert.deepEqual(fillGaps([[null, 9], [3, 7], [1, 5]], BY_NUMBER), [[1, 5], added([2, 0]), [3, 7], [null, 9]]);
});

test("each series is filled along the whole axis, or only between its own ends", () => {
  const rows = [[1, "a", 1], [3, "a", 1], [2, "b", 1]];
  const addedKeys = (filling) => fillGaps(rows, filling).filter((row) => row.isAdded).map((row) => row[1] + row[0]);
  assert.deepEqual(addedKeys(BY_SERIES), ["b1", "a2", "b3"]);
  assert.deepEqual(addedKeys({ ...BY_SERIES, ownSpan: true }), ["a2"]);
});

test("categories keep their order, and gain none", () => {
  const filled = fillGaps([["z", "a", 1], ["y", "b", 1]], { ...BY_SERIES, order: null, step: null });
  assert.deepEqual(filled, [["z", "a", 1], added(["z", "b", 0]), added(["y", "a", 0]), ["y", "b", 1]]);
});

test("a running total keeps its last value", () => {
  const filled = fillGaps([[1, 5], [4, 8]], { ...BY_NUMBER, carried: [1] });
  assert.deepEqual(filled.map(([, total]) => total), [5, 5, 5, 8]);
});

test("dates step by the calendar", () => {
  assert.deepEqual(filledAxis(["2016-02-28", "2016-03-01"], "day"), ["2016-02-28", "2016-02-29", "2016-03-01"]);
  assert.deepEqual(filledAxis(["2015-10-01", "2016-04-01"], "quarter"), ["2015-10-01", "2016-01-01", "2016-04-01"]);
});

test("hours follow the project's time zone, where one may repeat", () => {
  const hours = filledAxis(["2016-10-30T01:00:00+02:00", "2016-10-30T03:00:00+01:00"], "hour", "Europe/Berlin");
  assert.deepEqual(hours.slice(1, -1), ["2016-10-30T02:00:00+02:00", "2016-10-30T02:00:00+01:00"]);
  assert.equal(filledAxis(["2016-01-01T00:00:00Z", "2016-01-01T02:00:00Z"], "hour")[1], "2016-01-01T01:00:00Z");
});

test("a very long gap gets only its ends", () => {
  assert.deepEqual(fillGaps([[0, 1], [1e9, 1]], BY_NUMBER).map(([x]) => x), [0, 1, 1e9 - 1, 1e9]);
});

test("a period ends where the next one starts", () => {
  assert.equal(periodEnd(Date.UTC(2016, 1), "month"), Date.UTC(2016, 2));
  assert.equal(periodEnd(Date.UTC(2016, 1), "week"), Date.UTC(2016, 1, 8));
  for (const number of [0, -5, 1e18]) assert.ok(periodEnd(number) > number);
});

test("a period is incomplete if it is not the first or last complete one", () => {
  assert.deepEqual(incompletePeriods([["jan", "feb", "jun", "jun"]]), new Set(["jan"]));
  assert.deepEqual(incompletePeriods([["jan", null, "jun", null]]), new Set(["jan", "jun"]));
  for (const edges of [[], undefined]) assert.equal(incompletePeriods(edges).size, 0);
});
