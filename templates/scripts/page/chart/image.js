// Draws a chart as an image to download.

import { create } from "../dom.js";

/** @import { ChartView } from "../types.js" */

// The layout of a downloaded image, in CSS pixels.
const MARGIN = 20;
const TITLE_BASELINE = 32;
const TITLE_HEIGHT = 48;
const NOTE_HEIGHT = 18;
const PIXEL_RATIO = 2;

/**
 * Draws a chart with its title and notes as a PNG. Returns null if the chart is empty.
 * @param {ChartView} chart
 * @returns {Promise<Blob | null>}
 */
export async function chartImage({ element, plot, notes = [] }) {
  const svg = plot.querySelector("svg");
  if (!svg) return null;
  const style = getComputedStyle(element);
  /**
   * An image cannot see the page's CSS variables.
   * @type {(css: string) => string}
   */
  const inlineVariables = (css) =>
    css.replace(/var\((--[\w-]+)\)/g, (_, name) => inlineVariables(style.getPropertyValue(name)));
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(inlineVariables(new XMLSerializer().serializeToString(svg)))}`;
  await image.decode();

  const title = element.querySelector("h2")?.textContent ?? "";
  const top = title ? TITLE_HEIGHT : MARGIN;
  const bottom = top + image.height;
  const canvas = create("canvas", {
    width: (image.width + 2 * MARGIN) * PIXEL_RATIO,
    height: (bottom + notes.length * NOTE_HEIGHT + MARGIN) * PIXEL_RATIO,
  });
  const context = canvas.getContext("2d");
  if (!context) return null;
  context.fillStyle = inlineVariables("var(--surface)");
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.scale(PIXEL_RATIO, PIXEL_RATIO);
  context.drawImage(image, MARGIN, top);
  context.fillStyle = style.color;
  context.font = `600 15px ${style.fontFamily}`;
  context.fillText(title, MARGIN, TITLE_BASELINE, image.width);
  context.font = `12.5px ${style.fontFamily}`;
  notes.forEach((note, index) => context.fillText(note, MARGIN, bottom + (index + 1) * NOTE_HEIGHT, image.width));
  return new Promise((resolve) => canvas.toBlob(resolve));
}
