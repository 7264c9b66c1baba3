// How the model did on rows that it had not seen, beside the baselines.

import {
  HELD_OUT_KEYS,
  METHODS,
  apart,
  errorPlot,
  heldOutPlot,
  heldOutRows,
} from "../charts/backtest.js";
import { charts } from "../charts/charts.js";
import { el } from "../core/dom.js";
import { count, number, percent } from "../core/format.js";
import { button, folded, hint, notices, section, stack, table, waiting } from "../core/parts.js";
import { scores } from "./scores.js";
import { state, update } from "../core/state.js";
import { NEEDS, missing, ofSubject } from "./needs.js";

const COPY =
  "The model has seen these rows, so the test uses a copy with the same settings, trained on the older rows only.";

export const performance = {
  keys: [...NEEDS, "horizon", "variables", "testRound"],
  render: (view) => missing() ?? render(view),
};

async function render({ meanwhile }) {
  const result = await scores((card) => meanwhile(waiting(COPY, card)));
  if (!result) return untested();
  const { verdict, methods, horizon } = result.scores;
  const keys = methods.map(({ method }) => METHODS[method]);
  return [
    el("h2", {}, "Performance on held-out rows"),
    stack(
      el("p", { id: "verdict", class: "message verdict" }, verdict),
      hint(result.ofCopy ? COPY : "Every row scored here is later than the model’s training data."),
    ),
    section(ofSubject("Past forecasts beside what happened"), heldOut(result.scores)),
    horizon > 1 &&
      section(
        "Errors by horizon",
        charts([errorPlot(result.scores)], { keys, height: 230, zoomable: false }).node,
      ),
    section(
      "Over all variables and horizons",
      overall(methods),
      hint(
        "Errors are shares of each variable’s range; lower is better. WIS also judges the intervals.",
      ),
    ),
    state.variables.length > 0 &&
      folded("Error (RMSE) of the plotted variables, in their own units", () =>
        byVariable(methods),
      ),
    notices(result.scores.notices),
  ];
}

function untested() {
  const skill = state.model.validation?.skill;
  const side = skill >= 0 ? "below" : "above";
  return [
    el("h2", {}, "No fair test is possible here"),
    el(
      "p",
      {},
      "The model may have seen these rows in training, and this service cannot train a copy. A file with later rows can be scored.",
    ),
    skill != null &&
      hint(
        `On rows held out in training, its error was ${percent(Math.abs(skill))} ${side} that of repeating the last value.`,
      ),
  ];
}

function heldOut({ forecasts, forecast_columns: columns }) {
  const own = forecasts.filter((forecast) => forecast.id === state.subject.id);
  const drawn = apart(own);
  if (drawn.length === 0) return hint("There are no held-out forecasts to show for this subject.");
  const present = state.variables.filter((name) => columns.includes(name));
  const plots = present.map((name) => heldOutPlot(drawn, name, columns.indexOf(name)));
  const again = button("Test again with them", () => update({ testRound: state.testRound + 1 }), {
    class: "small",
  });
  return [
    plots.length > 0 &&
      charts(plots, { keys: HELD_OUT_KEYS, focus: heldOutRows(drawn), height: 200 }).node,
    present.length < state.variables.length &&
      el(
        "div",
        { class: "row" },
        hint("Some ticked variables were scored, but not kept for plotting."),
        again,
      ),
    drawn.length < own.length &&
      hint(
        `${number(drawn.length)} of ${count(own.length, "forecast")} are drawn, since the others overlap them. All are scored.`,
      ),
  ];
}

function overall(methods) {
  const share = (value) => `${number(100 * value, 3)}%`;
  const rows = methods.map(({ method, overall: { rmse, mae, wis, coverage_80, coverage_95 } }) => [
    METHODS[method].label,
    ...[rmse, mae, wis].map(share),
    ...[coverage_80, coverage_95].map(percent),
  ]);
  return table(
    "Scores",
    ["Method", "RMSE", "MAE", "WIS", "In 80% interval", "In 95% interval"],
    rows,
  );
}

function byVariable(methods) {
  const rows = state.variables.map((name) => [
    name,
    ...methods.map(({ by_column }) => number(by_column[name]?.rmse, 3)),
  ]);
  return table(
    "Errors by variable",
    ["Variable", ...methods.map(({ method }) => METHODS[method].label)],
    rows,
  );
}
