// Arranges a grid's rows in groups that fold. dmgen/views/grid_outline.py does the same for the first view of them.

import { groupBy } from "./arrays.js";

/** @import { Line, Outline, Row } from "../types.js" */

/**
 * @typedef {object} Arrangement What the viewer has made of a grid's groups.
 * @property {(key: string, depth: number) => boolean} isOpen
 * @property {(groups: Row[][], depth: number) => Row[][]} sortGroups It gets them in the order of their first rows.
 * @property {Row[]} [unsearched] All the rows, if a search leaves some out.
 * @property {boolean} keepsOrder Whether the rows are all there and in the author's order, as a `Subtotal` needs.
 */

/**
 * @param {Row[]} rows
 * @param {Outline} outline
 * @param {Arrangement} arrangement
 * @returns {Line[]}
 */
export function outlineLines(rows, { levels, isBelow, subtotals }, { isOpen, sortGroups, unsearched, keepsOrder }) {
  /** @type {(row: Row, depth: number) => string} */
  const keyOf = (row, depth) => JSON.stringify(row.slice(0, depth + 1));
  const wholeGroups = Array.from({ length: unsearched ? levels : 0 }, (_, depth) =>
    groupBy(unsearched ?? [], (row) => keyOf(row, depth)));
  /** @type {(members: Row[], depth: number) => Row[][]} */
  const blocks = (members, depth) => (depth === levels
    ? members.map((row) => [row])
    : sortGroups([...groupBy(members, (row) => keyOf(row, depth)).values()], depth));
  /** @type {(block: Row[], depth: number) => Line[]} */
  const lines = (block, depth) => {
    const [row] = block;
    if (depth === levels) return [{ kind: "row", row, depth }];
    const key = keyOf(row, depth);
    // A subtotal covers the whole group, so it is shown only with all of its rows.
    const isWhole = !unsearched || wholeGroups[depth].get(key)?.length === block.length;
    const scope = isWhole ? `level ${depth + 1}` : undefined;
    if (!isOpen(key, depth)) return [{ kind: "group", row, depth, key, scope, isOpen: false }];
    return [
      { kind: "group", row, depth, key, scope: isBelow ? undefined : scope, isOpen: true },
      ...blocks(block, depth + 1).flatMap((inner) => lines(inner, depth + 1)),
      ...(isBelow && scope ? [/** @type {Line} */ ({ kind: "subtotal", row, depth, scope })] : []),
    ];
  };

  const outermost = blocks(rows, 0);
  const laidOut = outermost.map((block) => lines(block, 0));
  (keepsOrder ? subtotals : []).forEach(([title, flag], index) => {
    const last = outermost.map((block) => block.some((row) => row[flag])).lastIndexOf(true);
    laidOut[last]?.push({ kind: "result", row: [], depth: 0, scope: `subtotal ${index}`, title });
  });
  return laidOut.flat();
}

/**
 * Returns one page of the lines. If it starts inside some groups, their headings are repeated before it.
 * @param {Line[]} lines
 * @param {number} start
 * @param {number} size
 * @returns {Line[]}
 */
export function pageOfLines(lines, start, size) {
  const shown = lines.slice(start, start + size).map((line, offset) => ({ ...line, index: start + offset }));
  let depth = shown.length ? shown[0].depth + Number(shown[0].kind === "subtotal") : 0;
  for (let index = start - 1; depth > 0; index--) {
    if (lines[index].kind === "group" && lines[index].depth < depth) {
      shown.unshift({ ...lines[index], index });
      depth--;
    }
  }
  return shown;
}
