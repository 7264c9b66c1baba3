// A plate, the groups' means, and rhythms folded at their period.

import { el, svg } from "../core/dom.js";
import { number } from "../core/format.js";
import { BLUE, GRID, INK, MUTED } from "./palette.js";

const WELL = /^(?:well[ _]?)?([A-P])[ _-]?0?([1-9]|1\d|2[0-4])$/i;
const [WIDE, HIGH, EDGE] = [76, 54, 18];
const MOST_POINTS = 600;

const figure = (title, width, height, ...marks) =>
  el(
    "figure",
    { class: "drawing" },
    el("figcaption", {}, el("h3", {}, title)),
    svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title }, marks),
  );

const text = (x, y, words, anchor = "middle") =>
  svg("text", { x, y, "text-anchor": anchor }, words);

const short = (name, most) => (name.length > most ? `${name.slice(0, most - 1)}…` : name);

const thinned = (points) =>
  points.filter((_, at) => at % Math.ceil(points.length / MOST_POINTS) === 0);

const line = (points, stroke, more) =>
  svg("polyline", { points: points.join(" "), fill: "none", stroke, ...more });

/** A function from the range of `values` to the range from `from` to `to`. */
function scale(values, from, to) {
  const known = values.filter((value) => value != null);
  const [low, high] = [Math.min, Math.max].map((pick) =>
    known.reduce((a, b) => pick(a, b), known[0]),
  );
  return Object.assign((value) => from + ((value - low) / (high - low || 1)) * (to - from), {
    low,
    high,
  });
}

/** [row, column] from 0, or null for a name that is no well. */
export function wellPlace(name) {
  const [, row, column] = WELL.exec(name ?? "") ?? [];
  return row ? [row.toUpperCase().charCodeAt(0) - 65, column - 1] : null;
}

/** A well is { place, points, rate, label, title }. All share one scale. */
export function plate(wells) {
  const [rows, columns] = [0, 1].map((at) => 1 + Math.max(...wells.map(({ place }) => place[at])));
  const every = (at) => wells.flatMap(({ points }) => points.map((point) => point[at]));
  const [x, y] = [scale(every(0), 3, WIDE - 3), scale(every(1), HIGH - 3, 13)];
  const fastest = Math.max(...wells.map(({ rate }) => rate ?? 0));
  const cells = wells.map(({ place: [row, column], points, rate, label, title }) =>
    svg(
      "g",
      { class: "well", transform: `translate(${EDGE + column * WIDE} ${EDGE + row * HIGH})` },
      svg("title", {}, title),
      svg("rect", {
        width: WIDE,
        height: HIGH,
        stroke: GRID,
        fill: BLUE,
        "fill-opacity": rate ? (0.5 * rate) / fastest : 0,
      }),
      line(
        thinned(points).map(([time, value]) => [x(time), y(value)]),
        INK,
      ),
      text(3, 9, short(label, 17), "start"),
    ),
  );
  return figure(
    `Each well’s readings, from ${number(y.low, 3)} to ${number(y.high, 3)}. Darker wells grow faster`,
    EDGE + columns * WIDE,
    EDGE + rows * HIGH,
    Array.from({ length: columns }, (_, at) => text(EDGE + (at + 0.5) * WIDE, 12, at + 1)),
    Array.from({ length: rows }, (_, at) =>
      text(8, EDGE + (at + 0.6) * HIGH, String.fromCharCode(65 + at)),
    ),
    cells,
  );
}

/** A group is { label, colour, mean, low, high }. */
export function means(title, groups) {
  const x = scale(
    groups.flatMap(({ mean, low, high }) => [mean, low, high]),
    190,
    400,
  );
  const bottom = 16 * groups.length + 6;
  const rows = groups.map(({ label, colour, mean, low, high }, at) => {
    const y = 16 * at + 10;
    return [
      text(180, y + 4, short(label, 28), "end"),
      low != null &&
        line(
          [
            [x(low), y],
            [x(high), y],
          ],
          colour,
          { "stroke-width": 2 },
        ),
      mean != null && svg("circle", { cx: x(mean), cy: y, r: 4, fill: colour }),
    ];
  });
  const ticks = [x.low, (x.low + x.high) / 2, x.high].map((value) => [
    line(
      [
        [x(value), 0],
        [x(value), bottom],
      ],
      GRID,
    ),
    text(x(value), bottom + 13, number(value, 2)),
  ]);
  return figure(title, 420, bottom + 18, ticks, rows);
}

/** A trace is { rhythm, points, colour, found }. A cosine that is not a rhythm is dashed. */
export function folded(title, traces) {
  const x = scale([0, ...traces.map(({ rhythm }) => rhythm.cycle)], 44, 300);
  const levels = traces.flatMap(({ points, rhythm: { mesor, amplitude } }) => [
    ...points.map(([, value]) => value),
    mesor - amplitude,
    mesor + amplitude,
  ]);
  const y = scale(levels, 140, 8);
  const marks = traces.map(
    ({ rhythm: { cycle, peak, mesor, amplitude }, points, colour, found }) => {
      const wave = Array.from({ length: 49 }, (_, at) => (at * cycle) / 48).map((time) => [
        x(time),
        y(mesor + amplitude * Math.cos((2 * Math.PI * (time - peak)) / cycle)),
      ]);
      const dots = thinned(points).map(([time, value]) =>
        svg("circle", {
          cx: x(((time % cycle) + cycle) % cycle),
          cy: y(value),
          r: 2,
          fill: colour,
        }),
      );
      return [dots, line(wave, colour, { "stroke-width": 2, "stroke-dasharray": !found && "4 4" })];
    },
  );
  return figure(
    title,
    312,
    164,
    line(
      [
        [40, 4],
        [40, 146],
        [304, 146],
      ],
      MUTED,
    ),
    [0, 0.25, 0.5, 0.75, 1].map((share) => text(x(share * x.high), 160, number(share * x.high, 3))),
    [y.low, y.high].map((value) => text(36, y(value) + 4, number(value, 3), "end")),
    marks,
  );
}
