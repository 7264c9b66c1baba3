// Keys are { label, stroke, dash } for a line or { label, fill } for an area.

import { el, svg } from "../core/dom.js";

export function legend(keys) {
  const items = keys.map((key) => el("li", {}, swatch(key), key.label));
  return el("ul", { class: "legend", "aria-label": "Legend" }, items);
}

function swatch({ stroke, dash, fill }) {
  const dashes = dash?.join(" ");
  const mark = fill
    ? svg("rect", { width: 22, height: 12, rx: 2, fill })
    : svg("path", { d: "M0 6h22", stroke, "stroke-width": 2, "stroke-dasharray": dashes });
  return svg("svg", { width: 22, height: 12, "aria-hidden": true }, mark);
}
