// How the file was read: a summary, each repair, the options, and the rows themselves.

import { charts } from "../charts/charts.js";
import { OBSERVED, historyPlot } from "../charts/history.js";
import { submitTraining } from "../controls/training.js";
import { byId, el } from "../core/dom.js";
import { count, duration, number } from "../core/format.js";
import { button, failure, hint, notices, section, stack, table, waiting } from "../core/parts.js";
import { state, update } from "../core/state.js";
import { timesOf, writeTime } from "../core/time.js";
import { NEEDS, ofSubject, trainButton } from "./needs.js";
import { readingOptions } from "./options.js";

const ROWS_AT_EACH_END = 4;
const MOST_COLUMNS = 20;

export const data = { keys: [...NEEDS, "file", "layout", "variables"], render };

function render() {
  const { file, reading, isReading, layout, readError, variables } = state;
  if (!file) return byId("welcome").content.cloneNode(true);
  if (isReading && !layout) return waiting("Reading the file…");
  if (isReading) return [el("h2", {}, `Reading ${file.name} again…`), readingOptions()];
  if (!reading) {
    const advice = layout
      ? "Set an option here, or mend the file and choose it again."
      : "Choose another file.";
    return [
      el("h2", {}, `${file.name} ${layout ? "needs your help" : "could not be read"}`),
      failure(readError),
      hint(advice),
      layout && readingOptions(),
    ];
  }
  return [
    el(
      "div",
      { class: "lead" },
      stack(el("h2", {}, file.name), el("p", { id: "summary" }, summary())),
      nextStep(),
    ),
    storedModel(),
    reading.notices.length
      ? section("What was repaired or assumed", notices(reading.notices))
      : hint("Nothing needed repair."),
    section("Not right? Correct it here", readingOptions()),
    variables.length > 0 &&
      charts(variables.map(historyPlot), { keys: [OBSERVED], height: 170 }).node,
    section(ofSubject("First and last rows"), preview()),
  ];
}

function summary() {
  const { reading, subject, example } = state;
  const { series, rows, step } = reading;
  const times = timesOf(subject);
  const apart =
    step.kind === "rows"
      ? ""
      : step.unit
        ? `, ${duration(1, step)} apart`
        : `, in steps of ${number(step.size)}`;
  const size = `${count(subject.columns.length, "variable")} in ${count(rows, "row")}${apart}`;
  const span = `from ${writeTime(times[0])} to ${writeTime(times.at(-1))}`;
  if (series.length > 1)
    return `${count(series.length, "subject")}; ${size}. ${subject.id} runs ${span}.`;
  return `${example ? `Simulated: ${example.description}. ` : ""}${size}, ${span}.`;
}

function nextStep() {
  if (state.model)
    return button("See the forecast", () => update({ tab: "forecast" }), { class: "primary" });
  return !state.platform.cannot_train && !state.training && trainButton();
}

/** Equal column names do not make two files one experiment, so the user must know of the choice. */
function storedModel() {
  const { model, example, trained, platform } = state;
  if (!model || example || trained?.model.name === model.name) return null;
  const text = `The stored model “${model.name}” has these columns and this time step, so it is chosen.`;
  const fresh = button(
    "Train on this file instead",
    () => (update({ model: null }), submitTraining()),
    {
      class: "small",
    },
  );
  return el("div", { class: "message spread" }, el("p", {}, text), !platform.cannot_train && fresh);
}

function preview() {
  const { subject } = state;
  const times = timesOf(subject);
  const columns = subject.columns.slice(0, MOST_COLUMNS);
  const row = (at) => [
    writeTime(times[at]),
    ...columns.map((_, column) => number(subject.values[at][column], 6)),
  ];
  const first = [...Array(Math.min(times.length, ROWS_AT_EACH_END)).keys()];
  const last = first
    .map((at) => times.length - first.length + at)
    .filter((at) => at >= first.length);
  const between = last[0] > first.length ? [["⋮", ...columns.map(() => "")]] : [];
  const hidden = subject.columns.length - columns.length;
  return [
    table(
      "First and last rows",
      ["Time", ...columns],
      [...first.map(row), ...between, ...last.map(row)],
    ),
    hidden > 0 && hint(`And ${number(hidden)} more variables.`),
  ];
}
