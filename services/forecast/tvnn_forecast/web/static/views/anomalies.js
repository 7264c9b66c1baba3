// The rows that lie outside the band that earlier rows gave for them.

import { charts } from "../charts/charts.js";
import { OBSERVED, history, historyPlot, recordings } from "../charts/history.js";
import { BLUE, INNER_BAND, VERMILION } from "../charts/palette.js";
import * as answers from "../core/answers.js";
import { el } from "../core/dom.js";
import { saveRecords } from "../core/files.js";
import { count, number } from "../core/format.js";
import { hint, notices, select, stack, verdict } from "../core/parts.js";
import { state, update } from "../core/state.js";
import { writeTime } from "../core/time.js";
import { heading, newNotices, noVariables, ofSubject, withData } from "./common.js";
import { answerTable } from "./experiment.js";

const LEVELS = [0.95, 0.99, 0.999];
const ANOMALY = { label: "Anomaly", stroke: VERMILION, width: 2, points: true };
const EXPECTED = { label: "Expected", stroke: BLUE };
const percent = (level) => `${number(100 * level)}%`;

const download = async () => saveRecords((await answers.anomalies()).anomalies, "anomalies.csv");

export const anomalies = withData([
  [["onlySubject"], () => [heading("Anomalies", download), levelForm()]],
  [["onlySubject", "variables", "level", "nowcast"], render],
]);

function levelForm() {
  const onchange = ({ target }) => update({ level: Number(target.value) });
  const choices = LEVELS.map((level) => [level, percent(level)]);
  return el(
    "div",
    { class: "row" },
    el("label", { for: "level" }, "Band"),
    select({ id: "level", class: "small", onchange }, choices, state.level),
  );
}

async function render() {
  if (state.variables.length === 0) return noVariables();
  const { anomalies: found, judged, level, notices: reported } = await answers.anomalies();
  const { position } = history().axis;
  const newestFirst = found.toSorted((one, other) => position(other.time) - position(one.time));
  const start = answers.anomaliesStart();
  const keys = [OBSERVED, ANOMALY, EXPECTED, { label: `${percent(level)} band`, fill: INNER_BAND }];
  const plots = state.variables.map((name) => plot(name, found));
  return [
    stack(
      verdict(
        "anomalies-found",
        `Outside the ${percent(level)} band: ${number(found.length)} of ${count(judged, "value")}`,
        start == null ? "." : ` from ${writeTime(start)} on.`,
      ),
      hint(
        `Chance alone would put about ${number(Math.round(judged * (1 - level)))} there. Each value is compared with a forecast from the rows before it, less any anomalies.`,
      ),
    ),
    charts(plots, { keys, views: recordings() }).node,
    found.length > 0 &&
      answerTable("Anomalies, newest first", newestFirst, {
        Time: ({ time }) => writeTime(time),
        Value: ({ value }) => number(value),
        Expected: ({ expected }) => number(expected),
        Band: ({ low, high }) => `${number(low)} to ${number(high)}`,
      }),
    notices(newNotices(reported)),
  ];
}

function plot(name, found) {
  const past = historyPlot(name);
  const own = found.filter(({ id, column }) => id === state.subject.id && column === name);
  const byPosition = new Map(own.map((each) => [past.axis.position(each.time), each]));
  const [value, expected, lower, upper] = ["value", "expected", "low", "high"].map((field) =>
    past.x.map((x) => byPosition.get(x)?.[field] ?? null),
  );
  return {
    ...past,
    title: ofSubject(name),
    lines: [...past.lines, { ...EXPECTED, values: expected }, { ...ANOMALY, values: value }],
    bands: [{ lower, upper, fill: INNER_BAND }],
    describe: (row) =>
      past.describe(row) +
      (value[row] == null ? "" : `; expected ${number(lower[row])} to ${number(upper[row])}`),
  };
}
