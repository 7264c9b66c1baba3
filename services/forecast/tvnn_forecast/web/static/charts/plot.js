// A description of a plot, as uPlot's options and data. The screen and the PNG both use it.
//
// { title, axis, x, lines: [{ values, stroke, dash, width, points }],
//   bands: [{ lower, upper, fill }], describe(index), behind(u), onPick(index) }

import { number } from "../core/format.js";
import uPlot from "../vendor/uPlot.esm.js";
import { FONT, GRID, MUTED } from "./palette.js";

const DAY = 86400;
// For each spacing of ticks: their format, then what to add at a new year, month, day and so on.
const DATE_TICKS = [
  [365 * DAY, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * DAY, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [DAY, "{D} {MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
  [1, "{HH}:{mm}:{ss}", "\n{D} {MMM} {YYYY}", null, "\n{D} {MMM}", null, null, null, 1],
  [0.001, ":{ss}.{fff}", "\n{HH}:{mm}", null, null, null, null, "\n{HH}:{mm}", 1],
];
const AXIS = {
  font: FONT,
  labelFont: FONT,
  stroke: MUTED,
  grid: { stroke: GRID, width: 1 },
  ticks: { stroke: GRID, width: 1, size: 4 },
};

export function draw(target, plot, { width, height, range, cursor, hooks, axisWidth = 60 }) {
  const { axis, lines, bands = [] } = plot;
  const edges = bands.flatMap((band) => [band.upper, band.lower]);
  const options = {
    width,
    height,
    cursor: cursor ?? { show: false },
    legend: { show: false },
    padding: [10, 18, 0, 0],
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "UTC"),
    scales: {
      x: { time: axis.dates, ...range },
      y: { range: (_, low, high) => padded(low, high, plot.fromZero) },
    },
    axes: [
      {
        ...AXIS,
        space: 70,
        size: axis.dates ? 40 : 26,
        label: axis.dates ? null : axis.title,
        labelSize: 18,
        incrs: axis.steps,
        values: axis.dates ? DATE_TICKS : (_, ticks) => ticks.map(axis.tick),
      },
      {
        ...AXIS,
        size: axisWidth,
        values: (_, ticks) => ticks.map(plot.tick ?? ((y) => number(y, 9))),
      },
    ],
    series: [{}, ...edges.map(() => ({ width: 0, points: { show: false } })), ...lines.map(series)],
    bands: bands.map((band, at) => ({ series: [2 * at + 1, 2 * at + 2], fill: band.fill })),
    hooks: { ...hooks, drawAxes: plot.behind ? [plot.behind] : [] },
  };
  return new uPlot(options, [plot.x, ...edges, ...lines.map((line) => line.values)], target);
}

function series({ values, stroke, dash, width = 1.5, points = false }) {
  const isAlone = (_, at) => values[at] != null && values[at - 1] == null && values[at + 1] == null;
  // A value between two gaps has no line to be seen by.
  const alone = values.flatMap((value, at) => (isAlone(value, at) ? [at] : []));
  return {
    stroke,
    width,
    dash: dash?.map((length) => length * devicePixelRatio),
    points: {
      show: points,
      size: 5,
      fill: stroke,
      filter: points ? undefined : () => (alone.length ? alone : null),
    },
  };
}

function padded(low, high, fromZero) {
  if (low == null) return [0, 1];
  const margin = (high - low || Math.abs(high) || 1) * 0.07;
  return [fromZero || (low >= 0 && low < margin) ? 0 : low - margin, high + margin];
}

/** Room for the longest number on the vertical axes, so that stacked plots line up. */
export function widthOfAxes(plots) {
  let longest = 4;
  for (const { lines } of plots) {
    const known = lines.flatMap((line) => line.values.filter((value) => value != null));
    const low = known.reduce((least, value) => Math.min(least, value), known[0] ?? 0);
    const high = known.reduce((most, value) => Math.max(most, value), low);
    const size = Math.max(-low, high) || 1;
    // The ticks of a nearly constant variable need more digits.
    const digits = Math.min(9, 2 + Math.max(0, Math.ceil(Math.log10(size / (high - low || size)))));
    longest = Math.max(longest, number(-size * 1.111111111, digits).length);
  }
  return 14 + 7 * longest;
}

/** A dashed vertical line, for use in `behind`. */
export function rule(u, x, stroke, dash = [4, 4]) {
  const at = Math.round(u.valToPos(x, "x", true));
  const { ctx, bbox } = u;
  if (at < bbox.left || at > bbox.left + bbox.width) return;
  ctx.save();
  ctx.strokeStyle = stroke;
  ctx.lineWidth = 1.25 * devicePixelRatio;
  ctx.setLineDash(dash.map((length) => length * devicePixelRatio));
  ctx.stroke(new Path2D(`M${at} ${bbox.top}v${bbox.height}`));
  ctx.restore();
}

/** A stretch of time, filled from the top down by `share` of the height. */
export function shade(u, from, to, fill, share = 1) {
  const { ctx, bbox } = u;
  const left = Math.max(bbox.left, Math.round(u.valToPos(from, "x", true)));
  const right = Math.min(bbox.left + bbox.width, Math.round(u.valToPos(to, "x", true)));
  if (right < left) return;
  ctx.save();
  ctx.fillStyle = fill;
  ctx.fillRect(left, bbox.top, Math.max(right - left, 1), bbox.height * share);
  ctx.restore();
}
