import assert from "node:assert/strict";
import { test } from "node:test";

import {
  formatLabel, formatValue, axisValue, parseWallTime, plainText,
} from "../../templates/scripts/page/logic/format.js";
import { dateColumn, durationColumn, ENGLISH, FORMAT_CASES, intColumn, textColumn, timeColumn } from "./fixtures.js";

for (const { locale, expression, format, value, column, display, plain } of FORMAT_CASES.cases) {
  test(`${expression} with the format ${format} in ${locale}`, () => {
    assert.equal(formatValue(value, column, FORMAT_CASES.locales[locale]), display);
    if (value !== null) assert.equal(plainText(value, column), plain);
  });
}

test("a half rounds away from zero by its decimal digits, also where the float is a little less", () => {
  const column = { ...intColumn(), kind: "float", number: { ...intColumn().number, decimals: 2, grouped: false } };
  const texts = [1.005, -8.345, 1.0049, 9999999999.995, 1e21].map((value) => formatValue(value, column, ENGLISH));
  assert.deepEqual(texts, ["1.01", "-8.35", "1.00", "10000000000.00", "1000000000000000000000.00"]);
});

test("null and the empty string get labels that no text has", () => {
  const labels = [null, "(none)", "", "(empty)"].map((value) => formatLabel(value, textColumn(), ENGLISH));
  assert.deepEqual(labels, ["(none)\u200b", "(none)", "(empty)\u200b", "(empty)"]);
});

test("a label has no digit groups, but a date keeps its format", () => {
  assert.equal(formatValue(2016, { ...intColumn(), label: true }, ENGLISH), "2016");
  assert.equal(formatLabel("2016-03-01", dateColumn("month"), ENGLISH), "Mar 2016");
});

test("an axis value is a number, a time on the project's clock, or seconds", () => {
  assert.equal(axisValue("9007199254740992", intColumn()), 2 ** 53);
  assert.equal(axisValue("1970-01-01T01:00:00+05:00", timeColumn()), 3600000);
  assert.equal(axisValue("-P1DT2M", durationColumn()), -86520);
  assert.equal(axisValue(null, intColumn()), null);
});

test("a partial date means its start", () => {
  assert.equal(parseWallTime("2016"), Date.UTC(2016, 0));
  assert.equal(parseWallTime("2016-03"), Date.UTC(2016, 2));
  assert.equal(parseWallTime("2016-03-04T05"), Date.UTC(2016, 2, 4, 5));
  assert.equal(parseWallTime("soon"), NaN);
});
