// The table of periods and growth rates.

import { inUnit, number, percent } from "../core/format.js";
import { hint, table } from "../core/parts.js";
import { state } from "../core/state.js";

const STRONGEST = 3;

export function modes({ modes: found, time_unit: unit }) {
  if (found.length === 0) return hint("No rhythm or trend runs through the whole series.");
  const span = state.subject.values.length * state.reading.step.size;
  const rows = found.map((mode) => [
    mode.period == null ? "None: a trend" : inUnit(mode.period, unit, 3),
    number(mode.growth_rate, 2),
    outlook(mode.growth_rate, unit, span),
    percent(mode.share),
    mode.loadings
      .slice(0, STRONGEST)
      .map((loading) => loading.column)
      .join(", "),
  ]);
  const header = [
    "Period",
    unit ? `Growth per ${unit}` : "Growth rate",
    "Over time",
    "Share of variance",
    "Strongest in",
  ];
  return table("Rhythms and trends", header, rows, { worded: true });
}

function outlook(rate, unit, span) {
  const time = Math.LN2 / Math.abs(rate);
  if (time > 2 * span) return "Steady";
  return `${rate > 0 ? "Doubles" : "Halves"} in ${inUnit(time, unit, 2)}`;
}
