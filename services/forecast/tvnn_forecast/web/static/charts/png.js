// Plots as one picture, at a size that does not depend on the window.

import { el } from "../core/dom.js";
import { FONT, INK, MUTED } from "./palette.js";
import { draw, widthOfAxes } from "./plot.js";

const WIDTH = 1200;
const MARGIN = 20;
const HEADING = 64;
const TITLE = 22;

export async function picture(plots, { heading, keys, range }) {
  const height = plots.length === 1 ? 480 : 260;
  const scale = devicePixelRatio;
  const canvas = el("canvas", {
    width: (WIDTH + 2 * MARGIN) * scale,
    height: (HEADING + plots.length * (TITLE + height) + MARGIN) * scale,
  });
  const pen = canvas.getContext("2d");
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.scale(scale, scale);
  const write = (text, x, y, font, colour) => {
    Object.assign(pen, { font, fillStyle: colour });
    pen.fillText(text, x, y, WIDTH);
    return pen.measureText(text).width;
  };
  const bold = `600 ${FONT.replace("12px", "15px")}`;
  write(heading, MARGIN, 28, bold, INK);
  let left = MARGIN;
  for (const key of keys) {
    pen.fillStyle = key.fill ?? key.stroke;
    pen.fillRect(left, key.fill ? 40 : 45, 22, key.fill ? 12 : 2);
    left += 48 + write(key.label, left + 28, 50, FONT, MUTED);
  }
  const axisWidth = widthOfAxes(plots);
  for (const [at, plot] of plots.entries()) {
    const top = HEADING + at * (TITLE + height);
    write(plot.title, MARGIN, top + 16, bold, INK);
    const u = draw(el("div"), plot, { width: WIDTH, height, range, axisWidth });
    await new Promise((resolve) => setTimeout(resolve)); // uPlot paints after its constructor returns.
    pen.drawImage(u.ctx.canvas, MARGIN, top + TITLE, WIDTH, height);
    u.destroy();
  }
  return new Promise((resolve) => canvas.toBlob(resolve, "image/png"));
}
