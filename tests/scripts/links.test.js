import assert from "node:assert/strict";
import { test } from "node:test";

import { linkUrl, slug } from "../../templates/scripts/page/logic/links.js";
import { dateColumn, intColumn, textColumn } from "./fixtures.js";

const url = (link, value) => linkUrl({ path: [], rest: [], nulls: false, ...link }, [value], [textColumn()], "../");

test("a clean value is its own slug", () => {
  assert.equal(slug("ship-0731", textColumn()), "ship-0731");
  assert.equal(slug(1234, intColumn()), "1234");
  assert.equal(slug("2016-03-01", dateColumn("month")), "2016-03");
});

test("any other value gains a checksum, which is longer if the words lose much", () => {
  assert.equal(slug("Köln", textColumn()), "koln--2f6835fb51dae8bd");
  assert.match(slug("Human male", textColumn()), /^human-male--[0-9a-f]{8}$/);
  assert.match(slug("con", textColumn()), /^con--[0-9a-f]{8}$/);
  assert.match(slug("A".repeat(41), textColumn()), /^a{40}--[0-9a-f]{16}$/);
  assert.equal(slug("", textColumn()), "x--00000000");
  assert.equal(slug(null, textColumn()), "none--0");
});

test("a link within the site has slugs in its path and encoded values after it", () => {
  const link = { kind: "site", path: ["my ships/", 0, "/index.html"], rest: ["?name=", 0] };
  assert.match(url(link, "a&b"), /^\.\.\/my%20ships\/a-b--[0-9a-f]{8}\/index\.html\?name=a%26b$/);
});

test("null has a link only if it has a page", () => {
  assert.equal(url({ kind: "site", path: [0] }, null), null);
  assert.equal(url({ kind: "site", path: [0], nulls: true }, null), "../none--0");
  assert.equal(url({ kind: "url", rest: ["https://example.org/?q=", 0] }, null), "https://example.org/?q=");
});

test("a value is a URL only with a safe scheme", () => {
  const link = { kind: "value", rest: [0] };
  for (const safe of ["https://example.org", "MAILTO:a@example.org", "tel:1"]) assert.equal(url(link, safe), safe);
  for (const unsafe of ["javascript:x()", " https://example.org", "//example.org", 1, null]) {
    assert.equal(url(link, unsafe), null);
  }
  assert.equal(url({ kind: "none" }, "x"), null);
});

test("a value may name an image, which stays within the site", () => {
  assert.equal(url({ kind: "value", path: ["ships/"], rest: [0] }, "a b.png"), "../ships/a%20b.png");
  assert.equal(url({ kind: "value", path: [""], rest: [0] }, "//example.org/a.png"), "../example.org/a.png");
  assert.equal(url({ kind: "value", path: [""], rest: [0] }, "javascript:x"), "../javascript%3Ax");
});
