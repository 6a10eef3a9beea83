// Draws a chart as an image to download. This script is loaded by the first download.

import { create, findAll } from "../dom.js";

/** @import { ChartView } from "../types.js" */

// In CSS pixels.
const MARGIN = 20;
const GAP = 10;
// Marks and their outlines may reach this far beyond the SVG.
const BLEED = 16;
const PIXEL_RATIO = 2;
// Browsers refuse a canvas with a longer side.
const MAX_CANVAS_PIXELS = 16000;
const INLINED_STYLES = ["fill", "stroke", "stop-color", "font-family", "font-size", "font-weight"];

/**
 * Draws a chart with its title, subtitle and notes as a PNG, as they are on screen. Returns null if it is empty.
 * @param {ChartView} chart
 * @returns {Promise<Blob | null>}
 */
export async function chartImage({ element, plot }) {
  const svg = plot.querySelector("svg");
  const canvas = create("canvas");
  const context = canvas.getContext("2d");
  if (!svg || !context) return null;
  const area = drawnArea(svg);
  const linesOf = (/** @type {string} */ selector) =>
    findAll(element, selector).flatMap((each) => textLines(context, each, area.width));
  const [above, below] = [linesOf("figcaption > *"), linesOf(".chart-note:not([hidden])")];
  const top = MARGIN + blockHeight(above);
  const [width, height] = [area.width + 2 * MARGIN, top + area.height + blockHeight(below) + MARGIN];
  const ratio = Math.min(PIXEL_RATIO, MAX_CANVAS_PIXELS / height);
  const picture = await svgPicture(svg, area, ratio);

  canvas.width = width * ratio;
  canvas.height = height * ratio;
  context.scale(ratio, ratio);
  // A project's style may make its cards translucent.
  for (const backdrop of [document.body, element]) {
    context.fillStyle = getComputedStyle(backdrop).backgroundColor;
    context.fillRect(0, 0, width, height);
  }
  drawLines(context, above, MARGIN);
  drawLines(context, below, top + area.height + GAP);
  context.translate(MARGIN - area.x, top - area.y);
  context.drawImage(picture, area.x - BLEED, area.y - BLEED, area.width + 2 * BLEED, area.height + 2 * BLEED);
  const { x, y } = svg.getBoundingClientRect();
  for (const brush of findAll(plot, ".brush")) drawBrush(context, brush, x, y);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

/**
 * Returns the rectangle that holds an SVG and the labels that overflow it, from the SVG's corner.
 * @param {SVGSVGElement} svg
 */
function drawnArea(svg) {
  const frame = svg.getBoundingClientRect();
  let { left, top, right, bottom } = frame;
  for (const label of findAll(svg, 'text:not([opacity="0"], [clip-path] *)')) {
    const box = label.getBoundingClientRect();
    if (!box.width) continue;
    [left, top] = [Math.min(left, box.left), Math.min(top, box.top)];
    [right, bottom] = [Math.max(right, box.right), Math.max(bottom, box.bottom)];
  }
  const [x, y] = [Math.floor(left - frame.x), Math.floor(top - frame.y)];
  return new DOMRect(x, y, Math.ceil(right - frame.x) - x, Math.ceil(bottom - frame.y) - y);
}

/**
 * Returns an area of an SVG as an image. An image cannot see the page's CSS, so it gets the computed styles.
 * @param {SVGSVGElement} svg
 * @param {DOMRect} area
 * @param {number} ratio
 */
async function svgPicture(svg, area, ratio) {
  const copy = /** @type {SVGSVGElement} */ (svg.cloneNode(true));
  const copies = findAll(copy, "*");
  findAll(svg, "*").forEach((original, index) => {
    const computed = getComputedStyle(original);
    for (const name of INLINED_STYLES) {
      // Vega refers to a gradient by the page's whole URL.
      copies[index].style.setProperty(name, computed.getPropertyValue(name).replace(/^url\(".*#/, 'url("#'));
    }
  });
  const { width, height } = svg.getBoundingClientRect();
  copy.setAttribute("width", String(width));
  copy.setAttribute("height", String(height));
  copy.setAttribute("overflow", "visible");
  const size = [area.width + 2 * BLEED, area.height + 2 * BLEED];
  const source = `<svg xmlns="http://www.w3.org/2000/svg" width="${size[0] * ratio}" height="${size[1] * ratio}"
    viewBox="${[area.x - BLEED, area.y - BLEED, ...size]}">${new XMLSerializer().serializeToString(copy)}</svg>`;
  // XML cannot hold most control characters, which a label may have.
  const valid = source.replace(/[^\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu, "\ufffd");
  const image = create("img", { src: `data:image/svg+xml,${encodeURIComponent(valid)}` });
  await image.decode();
  return image;
}

/** @typedef {{ text: string, font: string, color: string, height: number }} Line */

/**
 * Breaks an element's text into lines of at most this width.
 * @param {CanvasRenderingContext2D} context
 * @param {HTMLElement} element
 * @param {number} width
 * @returns {Line[]}
 */
function textLines(context, element, width) {
  const { fontWeight, fontSize, fontFamily, color } = getComputedStyle(element);
  const font = (context.font = `${fontWeight} ${fontSize} ${fontFamily}`);
  const fits = (/** @type {string} */ text) => context.measureText(text.trimEnd()).width <= width;
  const lines = [""];
  for (const word of element.innerText.split(/(?<=\s)/)) {
    // A word that fills a line, or a text without spaces such as Japanese, breaks at any character.
    for (const piece of fits(word) ? [word] : word) {
      if (fits(lines.at(-1) + piece)) lines[lines.length - 1] += piece;
      else lines.push(piece);
    }
  }
  return lines.filter(Boolean).map((text) => ({ text, font, color, height: Math.round(parseFloat(fontSize) * 1.5) }));
}

/**
 * Returns the height of some lines, with the gap between them and the chart.
 * @param {Line[]} lines
 */
function blockHeight(lines) {
  return lines.length && lines.reduce((sum, line) => sum + line.height, GAP);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Line[]} lines
 * @param {number} top
 */
function drawLines(context, lines, top) {
  context.textBaseline = "middle";
  for (const { text, font, color, height } of lines) {
    context.font = font;
    context.fillStyle = color;
    context.fillText(text, MARGIN, top + height / 2);
    top += height;
  }
}

/**
 * Draws the band that marks a chart's selection.
 * @param {CanvasRenderingContext2D} context
 * @param {HTMLElement} brush
 * @param {number} originX The position on screen of the context's origin.
 * @param {number} originY
 */
function drawBrush(context, brush, originX, originY) {
  const { left, right, top, width, height } = brush.getBoundingClientRect();
  const { backgroundColor, borderLeftColor } = getComputedStyle(brush);
  context.fillStyle = backgroundColor;
  context.fillRect(left - originX, top - originY, width, height);
  context.fillStyle = borderLeftColor;
  for (const edge of [left, right - 1]) context.fillRect(edge - originX, top - originY, 1, height);
}
