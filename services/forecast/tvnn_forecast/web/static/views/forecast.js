// The forecast of the chosen variables, after their history.

import { charts } from "../charts/charts.js";
import { forecastKeys, forecastPlot, recent } from "../charts/forecast.js";
import { OBSERVED, historyPlot } from "../charts/history.js";
import * as answers from "../core/answers.js";
import { byId, el } from "../core/dom.js";
import { saveForecasts } from "../core/files.js";
import { chance, count, duration, number } from "../core/format.js";
import { button, collapsible, failure, hint, notices, stack, table } from "../core/parts.js";
import { drivers, sampling, state, update } from "../core/state.js";
import { timesOf, writeTime } from "../core/time.js";
import { aboutModel, origin } from "./about.js";
import { heading, noVariables, ofSubject, newNotices, withData } from "./common.js";
import { passing, thresholdForm, thresholdVerdict } from "./threshold.js";

export const forecast = withData(
  [
    [["model", "horizon", "onlySubject"], title],
    [["model", "variables"], () => !sampling().uneven && thresholdForm()],
    [["model", "horizon", "variables", "threshold", "nowcast"], render],
  ],
  () => byId("welcome").content.cloneNode(true),
);

export function forecastTitle() {
  return ofSubject(`Forecast, ${duration(state.horizon, sampling().step)} ahead`);
}

function title() {
  const notes = state.reading.notices.length;
  const showData = () => update({ tab: "data" });
  if (sampling().uneven) {
    const toOptions = button("The Data tab can even them out", showData, { class: "link" });
    return stack(el("h2", {}, ofSubject("As measured, at uneven times")), hint(toOptions));
  }
  return stack(
    heading(forecastTitle(), saveForecasts),
    hint(
      origin(),
      drivers().length > 0 && ` It uses the coming values of ${drivers().join(", ")}.`,
      " ",
      notes > 0 &&
        button(`${count(notes, "note")} on how the file was read`, showData, { class: "link" }),
    ),
  );
}

async function render({ meanwhile, part }) {
  const { variables, model } = state;
  if (variables.length === 0) return noVariables();
  const asked = answers.forecast();
  const past = variables.map(historyPlot);
  const views = recent(past[0]);
  const measured = () => charts(past, { keys: [OBSERVED], views }).node;
  if (!part.querySelector(".plot")) meanwhile(measured());
  const answer = await asked.catch((error) => (error.isFinal ? error : Promise.reject(error)));
  if (answer.isFinal) return [failure(answer), measured()];
  const plots = variables.map((name) => forecastPlot(answer, name));
  return [
    answer.thresholds?.map(thresholdVerdict),
    charts(plots, { keys: forecastKeys(answer), views: recent(plots[0]) }).node,
    hint("Drag across a plot to zoom; point at it to read values."),
    notices(newNotices([...answer.notices, ...(model.notices ?? [])])),
    collapsible("The forecast as a table", () => values(answer, variables)),
    collapsible("About this model", aboutModel),
  ];
}

function values({ forecast, quantiles, thresholds = [] }, variables) {
  const shown = variables.filter((name) => forecast.columns.includes(name));
  const places = shown.map((name) => forecast.columns.indexOf(name));
  const between = (low, high, row, at) =>
    `${number(quantiles[low][row][at])} to ${number(quantiles[high][row][at])}`;
  const rows = timesOf(forecast).map((time, row) => [
    writeTime(time),
    ...thresholds.map(({ by_step }) => (by_step[row] == null ? "measured" : chance(by_step[row]))),
    ...places.flatMap((at) => [
      number(forecast.values[row][at]),
      between("0.1", "0.9", row, at),
      between("0.025", "0.975", row, at),
    ]),
  ]);
  const header = [
    "Time",
    ...thresholds.map((each) => `${each.column} ${passing(each)}`),
    ...shown.flatMap((name) => [name, "80% interval", "95% interval"]),
  ];
  return table("The forecast", header, rows);
}
