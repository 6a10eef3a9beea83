import assert from "node:assert/strict";
import { test } from "node:test";

import {
  commonEnds, formatErrors, offsetAt, patchTokens, splitLines, textOf,
} from "../../dmgen/server/assets/text.js";

test("the common prefix and suffix never overlap", () => {
  assert.deepEqual(commonEnds("abXcd", "abYYcd"), [2, 2]);
  assert.deepEqual(commonEnds("aa", "aaa"), [2, 0]);
  assert.deepEqual(commonEnds(["a", "b"], ["b"]), [0, 1]);
});

test("a token that spans lines is split, and an empty line has no tokens", () => {
  const lines = splitLines([["name", "a"], ["string", '"b\n\nc"'], ["", "\n"]]);
  assert.deepEqual(lines, [[["name", "a"], ["string", '"b']], [], [["string", 'c"']], []]);
});

test("an edit keeps the kinds of the text around it", () => {
  const tokens = [["name", "total"], ["", " = "], ["number", "12"]];
  assert.deepEqual(patchTokens(tokens, "toXal = 12"), [["name", "to"], ["", "X"], ["name", "al"], ...tokens.slice(1)]);
  for (const text of ["", "total", "2", "total = 122", "new"]) assert.equal(textOf(patchTokens(tokens, text)), text);
});

test("columns count code points", () => {
  assert.equal(offsetAt("ab\n😀x", 2, 2), 5);
  assert.equal(offsetAt("ab\ncd", 1, 99), 2);
});

test("an error is followed by its hint", () => {
  assert.equal(formatErrors([{ message: "A.", hint: "do b" }, { message: "C.", hint: null }]), "A.\nHint: do b\nC.");
});
