// The table of periods and envelopes.

import { inUnit, number, percent } from "../core/format.js";
import { hint, table } from "../core/parts.js";
import { sampling, state } from "../core/state.js";

const STRONGEST = 3;

export function modes({ modes: found, time_unit }) {
  const unit = time_unit || sampling().step.unit; // The file's header may name it: time_h.
  if (found.length === 0) return hint("No cycle or trend runs through the whole series.");
  const span = state.subject.values.length * sampling().step.size;
  const rows = found.map((mode) => [
    mode.period == null ? "None: a trend" : inUnit(mode.period, unit, 3),
    number(mode.growth_rate, 2),
    describeEnvelope(mode.growth_rate, unit, span),
    percent(mode.share),
    mode.loadings
      .slice(0, STRONGEST)
      .map((loading) => loading.column)
      .join(", "),
  ]);
  const header = [
    "Period",
    unit ? `Envelope’s rate per ${unit}` : "Envelope’s rate",
    "Its envelope",
    "Share of variance",
    "Strongest in",
  ];
  const levelling = found.some((mode) => mode.period == null && mode.growth_rate < 0);
  return [
    table("Cycles and trends", header, rows, { textLast: true }),
    hint("An envelope is the size of a mode over the whole series, not how fast a variable grows."),
    levelling && hint("A trend that fades is a curve levelling off, whether it rises or falls."),
  ];
}

function describeEnvelope(rate, unit, span) {
  const time = Math.LN2 / Math.abs(rate);
  if (time > 2 * span) return "Steady";
  return `${rate > 0 ? "Doubles" : "Fades by half"} in ${inUnit(time, unit, 2)}`;
}
