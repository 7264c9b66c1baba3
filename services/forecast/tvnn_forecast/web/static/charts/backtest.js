// Held-out forecasts over the truth, and errors by horizon.

import { count, number } from "../core/format.js";
import { FORECAST } from "./forecast.js";
import { OBSERVED, history, historyPlot, newest, recordings } from "./history.js";
import { BLUE, GREEN, INNER_BAND, PURPLE, VERMILION } from "./palette.js";

export const HELD_OUT_KEYS = [
  OBSERVED,
  { ...FORECAST, label: "Held-out forecast" },
  { label: "80% interval", fill: INNER_BAND },
];

export const METHODS = {
  tvnn: { stroke: BLUE, width: 2.25 },
  last_value: { label: "Repeat the last value", stroke: VERMILION, dash: [6, 3], width: 1.75 },
  seasonal: { label: "Repeat the last season", stroke: GREEN, dash: [2, 3], width: 1.75 },
  base: { label: "Pretrained model", stroke: PURPLE, dash: [8, 3, 2, 3], width: 1.75 },
};

/** Forecasts that do not overlap, each with the place of its first row, so that each can be read. */
export function nonOverlapping(forecasts) {
  const { axis, x, stride } = history();
  const kept = [];
  let free = 1;
  for (const forecast of forecasts) {
    const start = axis.position(forecast.time[0]);
    const first = x.findIndex((position) => Math.abs(position - start) < stride / 2);
    if (first < free) continue;
    kept.push({ ...forecast, first });
    free = first + forecast.time.length + 1;
  }
  return kept;
}

export function heldOutPlot(forecasts, name, column) {
  const past = historyPlot(name);
  const [values, lower, upper, ahead] = [0, 0, 0, 0].map(() => past.x.map(() => null));
  for (const forecast of forecasts) {
    forecast.time.forEach((_, row) => {
      const at = forecast.first + row;
      [values[at], lower[at], upper[at]] = [forecast.values, forecast.lower, forecast.upper].map(
        (table) => table[row][column],
      );
      ahead[at] = row + 1;
    });
  }
  const predicted = (at) =>
    `; forecast ${number(values[at])}, made ${count(ahead[at], "row")} earlier (80%: ${number(lower[at])} to ${number(upper[at])})`;
  return {
    ...past,
    lines: [{ ...FORECAST, values }, ...past.lines],
    bands: [{ lower, upper, fill: INNER_BAND }],
    describe: (at) => past.describe(at) + (ahead[at] ? predicted(at) : ""),
  };
}

export function heldOutRows(forecasts) {
  const { x } = history();
  const lead = Math.max(10, (x.length - forecasts[0].first) >> 2);
  return [newest("Held-out rows", x, Math.max(0, forecasts[0].first - lead)), ...recordings()];
}

export function errorPlot({ methods, horizon }, keys) {
  const x = Array.from({ length: horizon }, (_, at) => at + 1);
  const lines = methods.map(({ by_horizon }, at) => ({
    ...keys[at],
    values: by_horizon.map((scores) => scores && 100 * scores.rmse),
    points: horizon <= 24,
  }));
  return {
    title: "Error (RMSE), as a share of each variable’s range",
    axis: {
      dates: false,
      title: "Rows ahead",
      tick: String,
      steps: [1, 2, 5, 10, 20, 50, 100, 200, 500],
    },
    x,
    lines,
    fromZero: true,
    tick: (value) => `${number(value)}%`,
    describe: (at) =>
      `${count(x[at], "row")} ahead: ${lines.map((line) => `${number(line.values[at], 3)}%`).join(" · ")}`,
  };
}
