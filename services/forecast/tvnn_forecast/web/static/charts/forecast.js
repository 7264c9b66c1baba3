// History, forecast and bands for one variable.

import { number } from "../core/format.js";
import { state } from "../core/state.js";
import { writeTime } from "../core/time.js";
import { OBSERVED, historyPlot, newest, recordings } from "./history.js";
import { BLUE, GREEN, INNER_BAND, MUTED, OUTER_BAND, VERMILION } from "./palette.js";
import { rule } from "./plot.js";

export const FORECAST = { label: "Forecast", stroke: BLUE, width: 2.25 };
const THRESHOLD = { label: "Threshold", stroke: VERMILION, dash: [6, 3] };
const NOWCAST = { label: "Expected (nowcast)", stroke: GREEN, width: 2 };
export const forecastKeys = ({ nowcast, thresholds }) => [
  ...(nowcast ? [{ ...OBSERVED, label: "Reported so far" }, NOWCAST] : [OBSERVED]),
  FORECAST,
  { label: "80% interval", fill: "#0072b255" }, // The inner band lies over the outer one.
  { label: "95% interval", fill: OUTER_BAND },
  ...(thresholds ? [THRESHOLD] : []),
];
const LEAST_RECENT_ROWS = 120;

export function forecastPlot({ forecast, quantiles, nowcast, thresholds = [] }, name) {
  const past = historyPlot(name);
  const rows = past.x.length;
  const at = forecast.columns.indexOf(name);
  const observed = past.lines[0].values;
  const times = forecast.time ?? forecast.values.map((_, row) => rows + row);
  // Where a variable ends before the others, the forecast's rows begin within the history.
  const positions = times.map(past.axis.position);
  const first = past.x.findLastIndex((x) => x < positions[0]) + 1;
  const x = [...past.x.slice(0, first), ...positions];
  // Each curve starts at the last observation, so that a forecast of one row can be seen too.
  const origin = observed.findLastIndex((value) => value != null);
  const revised = nowcast?.columns.indexOf(name) ?? -1;
  const unsettled = new Map(nowcast?.time.map((time, row) => [past.axis.position(time), row]));
  const nowcastAt = (table, row) => table?.[unsettled.get(x[row])]?.[revised] ?? null;
  const curve = (ahead, before) =>
    x.map((_, row) =>
      row > origin
        ? (ahead[row - first]?.[at] ?? null)
        : (nowcastAt(before, row) ?? (row === origin ? observed[row] : null)),
    );
  const expected = x.map((_, row) => nowcastAt(nowcast?.values, row));
  const values = curve(forecast.values, nowcast?.values);
  const [low95, low80, high80, high95] = ["0.025", "0.1", "0.9", "0.975"].map((level) =>
    curve(quantiles[level], nowcast?.quantiles[level]),
  );
  const withBands = (row) =>
    `${number(values[row])} (80%: ${number(low80[row])} to ${number(high80[row])}; ` +
    `95%: ${number(low95[row])} to ${number(high95[row])})`;
  return {
    ...past,
    title: at < 0 ? `${name}: no recent values, so no forecast` : name,
    x,
    lines: [
      { ...OBSERVED, values: x.map((_, row) => observed[row] ?? null) },
      ...(revised < 0 ? [] : [{ ...NOWCAST, values: expected }]),
      { ...FORECAST, values: values.map((value, row) => (row < origin ? null : value)) },
      ...thresholds
        .filter(({ column }) => column === name)
        .map(({ above, below }) => ({ ...THRESHOLD, values: x.map(() => above ?? below) })),
    ],
    bands: [
      { lower: low95, upper: high95, fill: OUTER_BAND },
      { lower: low80, upper: high80, fill: INNER_BAND },
    ],
    behind: (u) => rule(u, x[origin], MUTED),
    describe: (row) =>
      row < Math.max(first, origin + 1)
        ? past.describe(row) + (expected[row] == null ? "" : ` so far; expected ${withBands(row)}`)
        : `${writeTime(times[row - first])}: forecast ${withBands(row)}`,
  };
}

/** The forecast with enough of the past to judge it by. */
export function recent(plot) {
  const shown = Math.max(LEAST_RECENT_ROWS, 5 * state.horizon) + state.horizon;
  return [newest("Recent", plot.x, Math.max(0, plot.x.length - shown)), ...recordings().slice(1)];
}
