// A segment's eigenvalues beside the unit circle.

import { el, svg } from "../core/dom.js";
import { number } from "../core/format.js";
import { collapsible, hint, table } from "../core/parts.js";
import { BLUE, GRID, MUTED, VERMILION } from "./palette.js";

const HALF = 144;

export function eigenvalues({ eigenvalues: values, spectral_radius: radius }) {
  const unit = HALF / Math.max(1.25, radius * 1.1);
  const marks = values.map(([real, imaginary]) => {
    const [x, y] = [real * unit, -imaginary * unit];
    const title = svg("title", {}, complexText(real, imaginary));
    return Math.hypot(real, imaginary) > 1.0005
      ? svg("path", { d: `M${x} ${y - 6}l6 10h-12z`, fill: VERMILION, stroke: "#fff" }, title)
      : svg("circle", { cx: x, cy: y, r: 5, fill: BLUE, stroke: "#fff" }, title);
  });
  const rows = () =>
    values.map(([real, imaginary]) => [
      complexText(real, imaginary),
      number(Math.hypot(real, imaginary), 3),
    ]);
  return el(
    "figure",
    { class: "square" },
    el("figcaption", {}, el("h3", {}, "Eigenvalues")),
    svg(
      "svg",
      {
        viewBox: `${-HALF} ${-HALF} ${2 * HALF} ${2 * HALF}`,
        role: "img",
        "aria-label": "Eigenvalues and the unit circle",
      },
      svg("path", {
        d: `M${-HALF} 0H${HALF}M0 ${-HALF}V${HALF}`,
        stroke: GRID,
        "stroke-width": 1.5,
      }),
      svg("circle", { r: unit, fill: "none", stroke: MUTED, "stroke-dasharray": "3 3" }),
      svg("text", { x: -unit - 3, y: 13, "text-anchor": "end" }, "−1"),
      svg("text", { x: -unit + 6, y: -5 }, "real"),
      svg("text", { x: 5, y: -HALF + 12 }, "imaginary"),
      marks,
    ),
    hint(`Largest magnitude: ${number(radius, 3)}`),
    hint(
      "Inside the circle (●) a pattern dies away; outside (▲) it grows. A pair off the real axis oscillates.",
    ),
    collapsible("The eigenvalues as numbers", () =>
      table("Eigenvalues", ["Eigenvalue", "Magnitude"], rows()),
    ),
  );
}

function complexText(real, imaginary) {
  const rest = imaginary ? ` ${imaginary < 0 ? "−" : "+"} ${number(Math.abs(imaginary), 3)}i` : "";
  return number(real, 3) + rest;
}
