// A variable over labelled stretches of time: { start, end, label, note }.

import { history, historyPlot } from "./history.js";
import { INK, category } from "./palette.js";
import { shade } from "./plot.js";

export const UNFAMILIAR = "Unfamiliar";
const STRIP = 0.07;

const colourOf = (label, names) => (names.includes(label) ? category(names.indexOf(label)) : INK);

export function labelKeys(spans, names) {
  const present = new Set(spans.map(({ label }) => label));
  return [...new Set([...names, UNFAMILIAR])]
    .filter((label) => present.has(label))
    .map((label) => ({ label, fill: colourOf(label, names) }));
}

/** Where a stretch begins and ends on the axis. */
export function extent({ start, end }) {
  const { axis, stride } = history();
  return [axis.position(start) - stride / 2, axis.position(end) + stride / 2];
}

/** `names` lists the labels in the order of their colours. */
export function shadedPlot(name, spans, names) {
  const past = historyPlot(name);
  const extents = spans.map(extent);
  const stretches = joined(spans, extents);
  return {
    ...past,
    behind(u) {
      for (const { from, to, label } of stretches) {
        shade(u, from, to, `${colourOf(label, names)}38`);
        shade(u, from, to, colourOf(label, names), STRIP);
      }
    },
    describe(at) {
      const span = spans[extents.findIndex(([from, to]) => from <= past.x[at] && past.x[at] <= to)];
      const note = span?.note ? ` (${span.note})` : "";
      return past.describe(at) + (span ? ` · ${span.label}${note}` : "");
    },
  };
}

/** Neighbours with one label as one stretch, so that no seam shows between them. */
function joined(spans, extents) {
  const { stride } = history();
  const stretches = [];
  spans.forEach(({ label }, at) => {
    const [from, to] = extents[at];
    const last = stretches.at(-1);
    if (last?.label === label && from - last.to < stride) last.to = to;
    else stretches.push({ from, to, label });
  });
  return stretches;
}
