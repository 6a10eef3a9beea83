import assert from "node:assert/strict";
import { test } from "node:test";

import { hoveredPoints, tooltipHtml } from "../../templates/scripts/page/logic/hover.js";
import { ENGLISH, intColumn, textColumn } from "./fixtures.js";

const point = (x, y, mark, rest) => ({ layer: 0, mapping: 0, x, y, mark: { $: { layer: 0 }, x, ...mark }, ...rest });

test("hovering by x gives every series at the nearest x of the nearest facet, nearest first", () => {
  const [high, low] = [point(10, 0, { facet: "a" }), point(10, 50, { facet: "a" })];
  const points = [high, low, point(40, 45, { facet: "a" }), point(10, 200, { facet: "b" })];
  assert.deepEqual(hoveredPoints(points, [{ hover: "x" }], { x: 20, y: 45 }), [low, high]);
});

test("the nearest point counts only if it is close, and an annotation is not snapped to", () => {
  const layers = [{ hover: "nearest" }, { hover: "nearest", isAnnotation: true }];
  const points = [point(0, 0), point(20, 0, {}, { layer: 1 })];
  assert.deepEqual(hoveredPoints(points, layers, { x: 20, y: 0 }), [points[0]]);
  assert.deepEqual(hoveredPoints(points, layers, { x: 40, y: 0 }), []);
});

test("any other mark must be under the pointer", () => {
  const points = [point(0, 0), point(90, 90)];
  assert.deepEqual(hoveredPoints(points, [{ hover: "mark" }], { x: 0, y: 0, target: points[1].mark.$ }), [points[1]]);
  assert.deepEqual(hoveredPoints(points, [{ hover: "mark" }], { x: 0, y: 0 }), []);
});

test("a tooltip lists one point's columns, or several series from the top down", () => {
  const chart = {
    datasets: [{ columns: [textColumn(), intColumn()] }],
    layers: [{ mappings: [{ fields: { x: [0], y: [1] } }] }],
    legend: [["low", "red"]],
  };
  const low = point(0, 90, { series: "low" }, { row: ["<a>", 1] });
  const high = point(0, 10, { series: null }, { row: ["<a>", 2000] });
  const texts = (points) => tooltipHtml(chart, points, ENGLISH).split(/<[^>]+>/).filter(Boolean);
  assert.deepEqual(texts([high]), ["Name", "&lt;a&gt;", "Count", "2,000"]);
  assert.deepEqual(texts([low, high]), ["&lt;a&gt;", "Count", "2,000", "low", "1"]);
  assert.match(tooltipHtml(chart, [low, high], ENGLISH), /<i style="background:red"><\/i>low/);
});
