// Finds where a tall chart can continue on another sheet.

import { minBy } from "../logic/arrays.js";

/** @import { SceneMark, VegaView } from "../types.js" */

// Short strips fill a sheet well, but each one is a copy of the whole drawing.
const MIN_STRIP_HEIGHT = 260;
const USUAL_STRIP_COUNT = 12;

/**
 * Returns the top of each strip of a drawing, and its bottom. Where they can, they lie between labels, bars and facets.
 * @param {VegaView} view
 * @param {number} height
 * @param {number} maxStripHeight
 */
export function stripEdges(view, height, maxStripHeight) {
  const usual = Math.min(maxStripHeight, Math.max(MIN_STRIP_HEIGHT, height / USUAL_STRIP_COUNT));
  const origin = view.origin()[1] + view.padding().top;
  const gaps = gapsBetween(occupiedBands(view.scenegraph().root, origin, maxStripHeight));
  const edges = [0];
  for (let top = 0; height - top > usual * 1.5 || height - top > maxStripHeight; edges.push(top)) {
    const [lowest, highest] = [top + usual / 2, top + maxStripHeight];
    const near = gaps.filter(({ middle }) => middle > lowest && middle < Math.min(highest, height - usual / 4));
    // A wider gap is worth a strip that is further from the usual height.
    const best = minBy(near, ({ middle, size }) => Math.abs(middle - top - usual) - 20 * size);
    if (!best && height <= highest) break;
    top = best?.middle ?? highest;
  }
  return [...edges, height];
}

/**
 * Returns the top and bottom of each item that should stay in one piece and can.
 * @param {SceneMark} mark
 * @param {number} top
 * @param {number} maxHeight
 * @returns {number[][]}
 */
function occupiedBands({ marktype, role, items }, top, maxHeight) {
  return items.flatMap((item) => {
    const { y1, y2 } = item.bounds;
    const isWhole = y2 - y1 < maxHeight && (marktype !== "group" || role === "scope") && role !== "axis-title";
    if (isWhole) return [[top + y1, top + y2]];
    return (item.items ?? []).flatMap((child) => occupiedBands(child, top + (item.y || 0), maxHeight));
  });
}

/** @param {number[][]} bands */
function gapsBetween(bands) {
  const gaps = [];
  let reached = 0;
  for (const [top, bottom] of bands.filter(([start, end]) => end >= start).sort((a, b) => a[0] - b[0])) {
    if (top > reached) gaps.push({ middle: (top + reached) / 2, size: top - reached });
    reached = Math.max(reached, bottom);
  }
  return gaps;
}
