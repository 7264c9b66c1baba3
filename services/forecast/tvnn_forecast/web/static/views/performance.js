// How the chosen model did on rows that it had not seen, beside the baselines.

import {
  HELD_OUT_KEYS,
  METHODS,
  nonOverlapping,
  errorPlot,
  heldOutPlot,
  heldOutRows,
} from "../charts/backtest.js";
import { charts } from "../charts/charts.js";
import { action } from "../controls/action.js";
import * as answers from "../core/answers.js";
import { el } from "../core/dom.js";
import { saveRecords } from "../core/files.js";
import { count, number, percent } from "../core/format.js";
import { hint, notices, section, stack, table, verdict } from "../core/parts.js";
import { BASE, state, update } from "../core/state.js";
import { describeGain } from "./about.js";
import { copyOffer, copyScores, testCopy } from "./copy.js";
import { ofSubject, withData } from "./common.js";

const TERMS = {
  RMSE: "Root mean squared error: the usual size of a miss, with large misses counting more.",
  MAE: "Mean absolute error: the average miss.",
  WIS: "Weighted interval score: like MAE, but it also marks down intervals that are too wide or too narrow.",
  "In 80% interval":
    "How often the truth fell in that interval. The nearer to 80%, the better; likewise for 95%.",
};

export const performance = withData([
  [[], title],
  [["model", "horizon", "variables", "testRound", "jobs", "nowcast"], render],
]);

function title() {
  const save = action("Download CSV", download, { class: "small" });
  return el("div", { class: "spread" }, el("h2", {}, "Performance on held-out rows"), save);
}

/** { scores, ofCopy, shorter }. A copy's scores stand in where the model's own give no verdict. */
async function test() {
  const { scores, shorter_horizon: shorter } = await answers.scores();
  const copy = !scores?.conclusive && (await copyScores());
  return { scores: copy || scores, ofCopy: Boolean(copy), shorter };
}

async function download() {
  const { scores } = await test();
  const records = (scores?.methods ?? []).flatMap(({ method, overall, by_horizon, by_column }) =>
    [
      [null, null, overall],
      ...by_horizon.map((own, at) => [at + 1, null, own]),
      ...Object.entries(by_column).map(([column, own]) => [null, column, own]),
    ].flatMap(([horizon, column, own]) => (own ? [{ method, horizon, column, ...own }] : [])),
  );
  await saveRecords(records, "scores.csv");
}

async function render() {
  const { model, ownModel, reading } = state;
  const { scores, ofCopy, shorter } = await test();
  if (!scores) {
    return [
      verdict(
        "verdict",
        `The model “${model.name}” was trained on these rows, so they cannot test it. `,
        shorter && `The newest ones could, with a horizon of ${count(shorter, "row")}. `,
        describeGain(model),
      ),
      copyOffer(),
    ];
  }
  const { methods, horizon, conclusive } = scores;
  const own = ofCopy
    ? `A copy of “${model.name}”`
    : model.name === BASE
      ? "Pretrained model"
      : `“${model.name}”`;
  const keys = methods.map(({ method }) => ({ label: own, ...METHODS[method] }));
  const how = ofCopy
    ? `These scores are of a copy of “${model.name}”, trained with the same settings on the older rows only.`
    : "Each of these forecasts was made from a past time, and saw only the rows before it.";
  const several = reading.series.length > 1;
  return [
    stack(verdict("verdict", scores.verdict), hint(how)),
    // A copy learns from this file, and so says nothing about a model of another.
    (ofCopy ? horizon !== state.horizon : !conclusive && model === ownModel) && copyOffer(),
    section(ofSubject("Past forecasts beside what happened"), heldOut(scores, ofCopy)),
    section(
      `Over all variables${several ? ` and ${count(scores.series, "subject")}` : ""}`,
      overall(methods, keys),
      hint("Errors are shares of each variable’s range. Lower is better."),
      el(
        "dl",
        { class: "terms hint" },
        Object.entries(TERMS).map(([term, text]) => [el("dt", {}, term), el("dd", {}, text)]),
      ),
    ),
    byVariable(scores, keys),
    horizon > 1 &&
      section(
        "Errors by horizon",
        charts([errorPlot(scores, keys)], { keys, height: 230, zoomable: false }).node,
      ),
    notices(scores.notices),
  ];
}

function heldOut({ forecasts, forecast_columns: columns }, ofCopy) {
  const own = forecasts.filter((forecast) => forecast.id === state.subject.id);
  const drawn = nonOverlapping(own);
  if (drawn.length === 0) return hint("There are no held-out forecasts to show for this subject.");
  const present = state.variables.filter((name) => columns.includes(name));
  const plots = present.map((name) => heldOutPlot(drawn, name, columns.indexOf(name)));
  const again = ofCopy ? testCopy : async () => update({ testRound: state.testRound + 1 });
  return [
    plots.length > 0 &&
      charts(plots, { keys: HELD_OUT_KEYS, views: heldOutRows(drawn), height: 170 }).node,
    present.length < state.variables.length &&
      el(
        "div",
        { class: "row" },
        hint("Some ticked variables were scored, but not kept for plotting."),
        action("Test again with them", again, { class: "small" }),
      ),
    drawn.length < own.length &&
      hint(
        `${number(drawn.length)} of ${count(own.length, "forecast")} are drawn, since the others overlap them. All are scored.`,
      ),
  ];
}

function overall(methods, keys) {
  const share = (value) => `${number(100 * value, 3)}%`;
  const rows = methods.map(({ overall: { rmse, mae, wis, coverage_80, coverage_95 } }, at) => [
    keys[at].label,
    ...[rmse, mae, wis].map(share),
    ...[coverage_80, coverage_95].map(percent),
  ]);
  return table("Scores", ["Method", ...Object.keys(TERMS), "In 95% interval"], rows);
}

function byVariable({ methods, by_series: all }, keys) {
  const rows = state.variables.flatMap((name) => {
    const own = all.filter(({ id, column }) => id === state.subject.id && column === name);
    const rmse = ({ method }) =>
      number(own.find((each) => each.method === method)?.overall.rmse, 3);
    return own.length ? [[name, ...methods.map(rmse)]] : [];
  });
  const header = ["Variable", ...keys.map(({ label }) => label)];
  return (
    rows.length > 0 &&
    section(
      ofSubject("RMSE in the variables’ own units"),
      table("Errors by variable", header, rows),
    )
  );
}
