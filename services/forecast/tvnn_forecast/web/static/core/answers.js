// What the service says about the chosen subject and model, each asked for once.

import { post } from "./api.js";
import { reference, remembered, state } from "./state.js";

export const LEVELS = [0.025, 0.1, 0.9, 0.975];
const LEAST_ROWS_SENT = 2048;

/** Only what the model reads: its own columns and, if given, the newest rows. */
export function forModel(series, rows = series.values.length) {
  const place = new Map(series.columns.map((name, at) => [name, at]));
  const places = state.model.columns.map((name) => place.get(name));
  const start = Math.max(0, series.values.length - rows);
  const time = series.time?.slice(start) ?? series.values.slice(start).map((_, row) => start + row);
  return {
    id: series.id,
    columns: state.model.columns,
    values: series.values.slice(start).map((row) => places.map((at) => row[at])),
    time: series.time || start > 0 ? time : null,
  };
}

export const forecastRequest = (series, quantiles = LEVELS) => ({
  model: reference(state.model),
  // Twice what the model reads, so that the cut changes nothing about a gap or the time grid.
  series: forModel(series, Math.max(2 * state.model.context, LEAST_ROWS_SENT)),
  horizon: state.horizon,
  quantiles,
});

const wholeSeries = () => ({ model: reference(state.model), series: forModel(state.subject) });

export const forecast = remembered(["model", "subject", "horizon"], () =>
  post("forecast", forecastRequest(state.subject)),
);

export const dynamics = remembered(["model", "subject"], () => post("dynamics", wholeSeries()));

export const regimes = remembered(["model", "subject"], () => post("regimes", wholeSeries()));
