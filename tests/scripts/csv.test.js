import assert from "node:assert/strict";
import { test } from "node:test";

import { csvField, toCsv } from "../../templates/scripts/page/logic/csv.js";
import { FORMAT_CASES, intColumn, textColumn } from "./fixtures.js";

for (const { expression, format, value, column, csv } of FORMAT_CASES.cases) {
  test(`the field of ${expression} with the format ${format}`, () => assert.equal(csvField(value, column), csv));
}

test("tables share the columns that have the same name", () => {
  const first = { columns: [textColumn("a"), intColumn("b")], rows: [["x", 1000]] };
  const second = { columns: [intColumn("b"), textColumn("c")], rows: [[-2, "y"]] };
  assert.equal(toCsv([first, second]), "a,b,c\r\nx,1000,\r\n,-2,y\r\n");
});

test("a lone null does not make a blank line", () => {
  assert.equal(toCsv([{ columns: [textColumn("a")], rows: [[null]] }]), 'a\r\n""\r\n');
});

test("a heading is quoted and guarded against formulas too", () => {
  assert.equal(toCsv([{ columns: [intColumn("=1+1"), intColumn("a,b")], rows: [] }]), `'=1+1,"a,b"\r\n`);
});

test("only a file with non-ASCII text gets a byte order mark", () => {
  const file = (text) => toCsv([{ columns: [textColumn("a")], rows: [[text]] }]);
  assert.deepEqual(["x", "ö", "😀"].map((text) => file(text)[0]), ["a", "\ufeff", "\ufeff"]);
});

test("the spaces in JSON leave its strings alone", () => {
  assert.equal(csvField([{ "a:b": "c,d", e: [] }], { kind: "list" }), '"[{""a:b"": ""c,d"", ""e"": []}]"');
});
