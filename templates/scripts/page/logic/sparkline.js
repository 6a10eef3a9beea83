// Draws a small line without axes, as dmgen/views/sparkline.py does at build time.

import { extent } from "./arrays.js";

/**
 * Draws a line through the points that have both coordinates. It is dashed next to those that are `incomplete`.
 * @param {(number | null)[]} xs
 * @param {(number | null)[]} ys
 * @param {boolean[]} [incomplete]
 */
export function sparklineHtml(xs, ys, incomplete = []) {
  const points = xs.flatMap((x, index) => {
    const y = ys[index];
    return x == null || y == null ? [] : { x, y, isIncomplete: incomplete[index] };
  }).sort((a, b) => a.x - b.x || a.y - b.y);

  const [left, right] = extent(xs);
  const [low, high] = extent(points.map(({ y }) => y));
  const vertices = points.map(({ x, y }) => {
    const across = Math.trunc(((x - left) / (right - left || 1)) * 1000);
    return `${across},${high > low ? Math.trunc(95 - ((y - low) / (high - low)) * 90) : 50}`;
  });
  const solid = vertices.filter((_, index) => !points[index].isIncomplete).join("L");
  const dashed = vertices.map((vertex, index) => {
    const isDashed = index > 0 && (points[index - 1].isIncomplete || points[index].isIncomplete);
    return isDashed ? `M${vertices[index - 1]}L${vertex}` : "";
  }).join("");
  const paths = `<path class="tint" d="M${vertices.join("L")}V100H0Z"></path>`
    + (solid && `<path d="M${solid}"></path>`)
    + (dashed && `<path class="incomplete" d="${dashed}"></path>`);
  const attributes = 'class="trend" viewBox="0 0 1000 100" preserveAspectRatio="none" aria-hidden="true"';
  return `<svg ${attributes}>${points.length > 1 ? paths : ""}</svg>`;
}
