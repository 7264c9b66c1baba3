// What the service says about the data, each asked for once.

import { form, post } from "./api.js";
import { BASE, drivers, reference, memoized, state, targets } from "./state.js";

export const LEVELS = [0.025, 0.1, 0.9, 0.975];
const LEAST_ROWS_SENT = 2048;
const MOST_VALUES_JUDGED = 3000;
const NAMED_UNITS = ["year", "month", "week", "day", "hour", "minute", "second", "millisecond"];

/** Only these columns and, if given, the newest rows. */
function partOf(series, columns, rows = series.values.length) {
  const place = new Map(series.columns.map((name, at) => [name, at]));
  const places = columns.map((name) => place.get(name));
  const start = Math.max(0, series.values.length - rows);
  const pick = (row) => places.map((at) => row[at]);
  const { versions } = series;
  const time = series.time?.slice(start) ?? series.values.slice(start).map((_, row) => start + row);
  return {
    id: series.id,
    columns,
    values: series.values.slice(start).map(pick),
    time: series.time || start > 0 ? time : null,
    ...(versions && { versions: { ...versions, values: versions.values.map(pick) } }),
  };
}

const forModel = (series, rows) => partOf(series, [...targets(), ...drivers()], rows);

export function forecastRequest(series) {
  const { model, horizon, threshold, nowcast } = state;
  const known = drivers();
  // Twice what the model reads, so that the cut changes nothing about a gap or the time grid.
  const rows = known.length ? Infinity : Math.max(2 * model.context, LEAST_ROWS_SENT);
  return {
    model: reference(model),
    series: forModel(series, rows),
    horizon,
    quantiles: LEVELS,
    ...(known.length > 0 && { known }),
    ...(!nowcast && { nowcast }),
    ...(threshold && { thresholds: [threshold] }),
  };
}

/** The subjects that tables and downloads cover. */
export const inScope = () => (state.onlySubject ? [state.subject] : state.reading.series);

const scope = () => (state.onlySubject ? state.subject : state.reading);

const onlyId = () => (state.onlySubject ? state.subject?.id : undefined);

/** Whose matrices describe the series. A stored model has them only for its own columns. */
function dynamicsModel() {
  const present = new Set(state.subject.columns);
  return state.model.columns.every((name) => present.has(name)) ? reference(state.model) : BASE;
}

export const labelsRequest = (series, classifier) => ({
  model: dynamicsModel(),
  series,
  classifier,
  window: state.window,
});

/** Plain numbers as times do not carry their unit. */
export function seriesRequest(series) {
  const { unit } = state.reading.step;
  return { series, time_unit: NAMED_UNITS.includes(unit) ? unit : null };
}

const answer = (path, keys, request) => memoized(keys, (signal) => post(path, request(), signal));

export const forecast = answer(
  "forecast",
  ["model", "subject", "horizon", "threshold", "nowcast"],
  () => forecastRequest(state.subject),
);

const BACKTEST_KEYS = ["model", "reading", "horizon", "testRound", "nowcast"];
export const scores = answer("backtest", BACKTEST_KEYS, () => ({
  model: reference(state.model),
  series: state.reading.series.map((series) => forModel(series)),
  horizon: state.horizon,
  known: drivers(),
  nowcast: state.nowcast,
  shown_columns: state.variables,
}));

/** Each value takes a forecast, so only the newest rows of a large file are judged. */
export function anomaliesStart() {
  const rows = Math.ceil(MOST_VALUES_JUDGED / (inScope().length * state.variables.length));
  const { time, values } = state.subject;
  return rows < values.length ? (time?.at(-rows) ?? values.length - rows) : null;
}

export const anomalies = answer("anomalies", [scope, "variables", "level", "nowcast"], () => ({
  series: inScope().map((series) => partOf(series, state.variables)),
  start: anomaliesStart(),
  level: state.level,
  nowcast: state.nowcast,
}));

export const EXPERIMENT = ["file", "options", "design", "by"];

/** The file as it was sampled, with its design. Replicates are averaged only for other tabs. */
export const experiment = memoized(EXPERIMENT, (signal) => {
  const { file, options, design, by } = state;
  const repeats = options.repeats === "mean" ? null : options.repeats;
  return post("inspect/experiment", form(file, { ...options, repeats, design, by }), signal);
});

const analysis = (path, ...settings) =>
  memoized([...EXPERIMENT, onlyId, "control", ...settings], async (signal) => {
    const id = onlyId();
    const chosen = Object.fromEntries(["control", ...settings].map((key) => [key, state[key]]));
    const { series, time_unit, design, by } = await experiment();
    const own = series.filter((each) => each.id === id);
    const request = { series: own.length ? own : series, time_unit, design, by };
    return post(path, { ...request, ...chosen }, signal);
  });

export const growth = analysis("growth", "blank", "nowcast");

export const rhythms = analysis("rhythms", "period");

export const regimes = answer("regimes/find", ["subject"], () => seriesRequest([state.subject]));

export const labels = answer("regimes", ["model", "subject", "variables", "classifier", "window"], () => ({
  ...labelsRequest(state.subject, state.classifier),
  columns: state.variables,
}));

export const dynamics = answer("dynamics", ["model", "subject"], () => ({
  model: dynamicsModel(),
  ...seriesRequest(partOf(state.subject, targets())),
}));
