// The chosen subject's rows, arranged for plotting.

import { number } from "../core/format.js";
import { memoized, sampling, state } from "../core/state.js";
import { timeAxis, timesOf, writeTime } from "../core/time.js";
import { INK } from "./palette.js";

export const OBSERVED = { label: "Observed", stroke: INK, width: 1.25 };
const MOST_RECORDINGS = 6;
// A month can be 11% longer than another and a weekend triples a working day. Long gaps are longer.
const GAP_IN_STEPS = 5;

/** { axis, x, times, column(name) }. Each long gap gets one empty point, which breaks the line. */
export const history = memoized(["subject"], () => {
  const { subject, reading } = state;
  const written = timesOf(subject);
  const [{ layout }, { step, uneven }] = [reading, sampling()];
  const unnamed = step.kind === "rows" ? "Row" : step.unit ? `Time (${step.unit}s)` : "Time";
  const name = (!layout.transposed && layout.time_columns.join(", ")) || unnamed;
  const axis = timeAxis(written.at(-1), step, name);
  const positions = written.map(axis.position);
  const strides = Float64Array.from(positions.slice(1), (x, at) => x - positions[at]).sort();
  const stride = strides[strides.length >> 1] ?? 1;
  const x = [];
  const rows = [];
  positions.forEach((position, row) => {
    if (!uneven && position - positions[row - 1] > GAP_IN_STEPS * stride) {
      x.push(positions[row - 1] + stride);
      rows.push(null);
    }
    x.push(position);
    rows.push(row);
  });
  return {
    axis,
    x,
    stride,
    times: rows.map((row) => (row == null ? "No data" : writeTime(written[row]))),
    column(column) {
      const at = subject.columns.indexOf(column);
      return rows.map((row) => subject.values[row]?.[at] ?? null);
    },
  };
});

/** Views of the stretches between gaps that are longer than all the data, newest first. */
export function recordings() {
  const { x, stride } = history();
  const starts = [...x.keys()].filter((at) => at > 0 && x[at] - x[at - 1] > x.length * stride);
  if (starts.length === 0 || sampling().uneven) return [];
  const views = [0, ...starts].map((start, at) => ({
    label: `Recording ${at + 1}`,
    min: x[start],
    max: x[(starts[at] ?? x.length) - 1],
  }));
  return views.slice(-MOST_RECORDINGS).reverse();
}

/** A view from `x[first]` to the end, but from no earlier than the newest recording. */
export function newest(label, x, first) {
  return { label, min: Math.max(x[first], recordings()[0]?.min ?? -Infinity), max: x.at(-1) };
}

export function historyPlot(name) {
  const { axis, x, times, column } = history();
  const values = column(name);
  const points = sampling().uneven; // The line alone would not show when each value was taken.
  const describe = (at) => `${times[at]}: ${number(values[at])}`;
  return { title: name, axis, x, lines: [{ ...OBSERVED, values, points }], describe };
}
