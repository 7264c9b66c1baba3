// A Koopman matrix as a heat map (the paper's Figure 5).

import { el } from "../core/dom.js";
import { number } from "../core/format.js";
import { collapsible, hint, table } from "../core/parts.js";
import { diverging } from "./palette.js";

const MOST_TICKS = 10;

/** `limit` is the size at which a colour is full. One limit serves all segments, for comparison. */
export function heatmap(matrix, limit) {
  const size = matrix.length;
  const canvas = el("canvas", {
    width: size,
    height: size,
    role: "img",
    "aria-label": "Heat map of the matrix",
  });
  const pixels = matrix.flat().flatMap((value) => [...diverging(value / limit), 255]);
  canvas.getContext("2d").putImageData(new ImageData(Uint8ClampedArray.from(pixels), size), 0, 0);

  const readout = el("output", { class: "hint" });
  const cell = (offset, length) =>
    Math.max(0, Math.min(size - 1, Math.floor((offset / length) * size)));
  canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
    const [row, column] = [cell(offsetY, canvas.clientHeight), cell(offsetX, canvas.clientWidth)];
    readout.textContent = `From part ${column + 1} to part ${row + 1}: ${number(matrix[row][column], 3)}`;
  });

  const every = Math.ceil(size / MOST_TICKS);
  const ticks = (side) =>
    el(
      "div",
      { class: `ticks ${side}` },
      matrix.map((_, at) => el("span", {}, at % every === 0 && at + 1)),
    );
  const ramp = el("span", { class: "ramp" });
  ramp.style.background = `linear-gradient(90deg, ${[-1, 0, 1].map((end) => `rgb(${diverging(end)})`)})`;
  const header = ["To, from", ...matrix.map((_, at) => `${at + 1}`)];
  const numbers = () => matrix.map((row, at) => [at + 1, ...row.map((value) => number(value, 3))]);
  return el(
    "figure",
    { class: "square" },
    el("figcaption", {}, el("h3", {}, "Koopman matrix")),
    el(
      "div",
      { class: "heatmap hint" },
      el("span", { class: "upright" }, "To: part of the state, one step on"),
      ticks("rows"),
      canvas,
      ticks("across"),
      el("span", { class: "below" }, "From: part of the state now"),
    ),
    el("div", { class: "scale hint" }, number(-limit, 2), ramp, number(limit, 2)),
    readout,
    hint(
      "The model sums up the recent rows in a few numbers, its state. This matrix carries that state one step on. Segments that move alike look alike.",
    ),
    collapsible("The matrix as numbers", () => table("The matrix", header, numbers())),
  );
}
