import assert from "node:assert/strict";
import { test } from "node:test";

import { searchPages } from "../../templates/scripts/page/logic/page_search.js";
import { foldText } from "../../templates/scripts/page/logic/search.js";

const titles = (pages, query) => searchPages(pages, foldText(query)).map(([title]) => title);

test("exact titles come first, then prefixes, then other matches", () => {
  const pages = [["Old ships", "", "Fleet"], ["Ships by age", "", "Fleet"], ["Crew", "", "Ships"], ["Ships", "", ""]];
  assert.deepEqual(titles(pages, "ships"), ["Ships", "Ships by age", "Old ships", "Crew"]);
  assert.deepEqual(titles(pages, "fleet old"), ["Old ships"]);
  assert.deepEqual(titles(pages, ""), []);
});

test("case and accents do not matter, and URLs are not searched", () => {
  assert.deepEqual(titles([["Köln", "a", "Cities"], ["Bonn", "koln", "Cities"]], "KOLN"), ["Köln"]);
});

test("every match is returned, with the best one first", () => {
  const pages = [...Array.from({ length: 30 }, (_, number) => [`Ship ${number}`, "", ""]), ["Ship", "", ""]];
  const found = titles(pages, "ship");
  assert.deepEqual([found.length, found[0]], [31, "Ship"]);
});
