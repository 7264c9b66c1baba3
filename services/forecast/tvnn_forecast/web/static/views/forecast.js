// The forecast of the chosen variables, after their history.

import { charts } from "../charts/charts.js";
import { FORECAST_KEYS, forecastPlot, recent } from "../charts/forecast.js";
import * as answers from "../core/answers.js";
import { el } from "../core/dom.js";
import { duration, number } from "../core/format.js";
import { folded, hint, notices, stack, table } from "../core/parts.js";
import { reference, state } from "../core/state.js";
import { timesOf, writeTime } from "../core/time.js";
import { NEEDS, missing, noVariables, ofSubject, unsaid } from "./needs.js";

export const forecast = {
  keys: [...NEEDS, "horizon", "variables"],
  render: () => missing() ?? render(),
};

export function forecastTitle() {
  const { horizon, reading } = state;
  return ofSubject(`Forecast, ${duration(horizon, reading.step)} ahead`);
}

async function render() {
  const { variables, model, trained } = state;
  if (variables.length === 0) return noVariables();
  const answer = await answers.forecast();
  const plots = variables.map((name) => forecastPlot(answer, name));
  const ofTraining =
    trained && reference(trained.model) === reference(model) ? trained.notices : [];
  return [
    stack(
      el("h2", {}, forecastTitle()),
      hint("Drag across a plot to zoom; point at it to read values."),
    ),
    charts(plots, { keys: FORECAST_KEYS, focus: recent(plots[0]) }).node,
    notices(unsaid([...answer.notices, ...ofTraining])),
    folded("The forecast as a table", () => values(answer, variables)),
    folded("About this model", () => hint(model.summary)),
  ];
}

function values({ forecast, quantiles }, variables) {
  const places = variables.map((name) => forecast.columns.indexOf(name));
  const rows = timesOf(forecast).map((time, row) => [
    writeTime(time),
    ...places.flatMap((at) => [
      number(forecast.values[row][at]),
      `${number(quantiles["0.1"][row][at])} to ${number(quantiles["0.9"][row][at])}`,
    ]),
  ]);
  return table(
    "The forecast",
    ["Time", ...variables.flatMap((name) => [name, "80% interval"])],
    rows,
  );
}
