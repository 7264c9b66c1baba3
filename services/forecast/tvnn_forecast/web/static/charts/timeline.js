// The first chosen variable, over its regimes and change points.

import { percent } from "../core/format.js";
import { state } from "../core/state.js";
import { OBSERVED, history, historyPlot } from "./history.js";
import { INK, category } from "./palette.js";
import { rule, shade } from "./plot.js";

const CHANGE = { label: "Change point", stroke: "#000", dash: [5, 3] };
const CHOSEN = { label: "Chosen segment", fill: `${INK}55` };
const UNFAMILIAR = "Unfamiliar";
const STRIP = 0.05;

export function timeline({ matrices, change_points: changes }, named, segment) {
  const patterns = named.patterns.map((each) =>
    each.unfamiliar ? { ...each, label: UNFAMILIAR } : each,
  );
  const labels = [...named.labels, ...(patterns.some((each) => each.unfamiliar) ? [UNFAMILIAR] : [])];
  const colourOf = (label) => (label === UNFAMILIAR ? INK : category(labels.indexOf(label)));
  const { axis, stride } = history();
  const span = ({ start, end }) => [
    axis.position(start) - stride / 2,
    axis.position(end) + stride / 2,
  ];
  const segments = matrices.map(span);
  const stretches = patterns.map(span);
  const regimes = joined(patterns, stretches, stride);
  const past = historyPlot(state.variables[0]);

  function regimeAtPosition(x) {
    const pattern = patterns[stretches.findIndex(([from, to]) => from <= x && x <= to)];
    if (pattern?.unfamiliar) return ` · ${UNFAMILIAR}: unlike anything that was tuned on`;
    return pattern ? ` · ${pattern.label} (${percent(pattern.probabilities[pattern.label])})` : "";
  }

  function behind(u) {
    for (const { from, to, label } of regimes) {
      const colour = colourOf(label);
      shade(u, from, to, `${colour}38`);
      shade(u, from, to, colour, STRIP);
    }
    if (segments.length) shade(u, ...segments[segment.chosen()], CHOSEN.fill);
    for (const time of changes) rule(u, axis.position(time), CHANGE.stroke, CHANGE.dash);
  }

  const share = (label) =>
    percent(patterns.filter((pattern) => pattern.label === label).length / patterns.length);
  return {
    plot: {
      ...past,
      behind,
      describe: (at) => past.describe(at) + regimeAtPosition(past.x[at]),
      onPick(at) {
        const found = segments.findLastIndex(([from]) => from <= past.x[at]);
        if (segments.length) segment.choose(Math.max(0, found));
      },
    },
    keys: [
      OBSERVED,
      ...labels.map((label) => ({ label: `${label} (${share(label)})`, fill: colourOf(label) })),
      ...(changes.length ? [CHANGE] : []),
      CHOSEN,
    ],
    regimeAt: (time) => regimeAtPosition(axis.position(time)),
  };
}

/** Neighbouring segments with one label as one stretch, so that no seam shows between them. */
function joined(patterns, stretches, stride) {
  const regimes = [];
  patterns.forEach(({ label }, at) => {
    const [from, to] = stretches[at];
    const last = regimes.at(-1);
    if (last?.label === label && from - last.to < stride) last.to = to;
    else regimes.push({ from, to, label });
  });
  return regimes;
}
