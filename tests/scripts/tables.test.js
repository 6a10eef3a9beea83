import assert from "node:assert/strict";
import { test } from "node:test";

import { packFile, toObjects } from "../../templates/scripts/page/logic/tables.js";
import { intColumn, textColumn } from "./fixtures.js";

test("a state's file follows from the hash that the build uses", () => {
  const files = ["a", "b", "c", "d", "e", "f", "g"];
  assert.deepEqual([[-1], [0], [7], [2, 3]].map((state) => packFile(files, state)), ["a", "b", "b", "a"]);
  assert.equal(packFile(files, [999, 999, 999]), "c");
});

test("only a whole number past 2^53 becomes a BigInt", () => {
  const table = { columns: [textColumn("a"), intColumn("b")], rows: [["1", "9007199254740993"], [null, 2]] };
  assert.deepEqual(toObjects(table), [{ a: "1", b: 9007199254740993n }, { a: null, b: 2 }]);
});
