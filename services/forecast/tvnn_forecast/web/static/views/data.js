// How the file was read: a summary, each repair, the options, and the rows themselves.

import { charts } from "../charts/charts.js";
import { OBSERVED, historyPlot, recordings } from "../charts/history.js";
import { readAgain } from "../controls/upload.js";
import { el } from "../core/dom.js";
import { count, duration, number } from "../core/format.js";
import { button, failure, hint, notices, section, stack, table, waiting } from "../core/parts.js";
import { sampling, state } from "../core/state.js";
import { timesOf, writeTime } from "../core/time.js";
import { ofSubject, subjectName } from "./common.js";
import { readingOptions } from "./options.js";

const ROWS_AT_EACH_END = 4;
const MOST_COLUMNS = 20;

export const data = [
  { keys: ["file", "reading", "readError", "subject"], render: outcome },
  {
    keys: ["layout", "reading", "options"],
    render: () => state.layout && section("Not right? Correct it here", readingOptions()),
  },
  { keys: ["subject", "variables"], render: () => state.subject && rows() },
];

function outcome() {
  const { file, reading, layout, readError } = state;
  if (!file) return waiting("First choose a file or an example.");
  if (readError) {
    const isTheFile = readError.isFinal;
    const advice = `${layout ? "Set an option below, or mend" : "Mend"} the file and choose it again.`;
    return [
      el("h2", {}, `${file.name} ${isTheFile && layout ? "needs your help" : "could not be read"}`),
      el("div", { id: "file-error", role: "alert" }, failure(readError)),
      isTheFile
        ? hint(advice)
        : el("div", {}, button("Try again", readAgain, { class: "primary" })),
    ];
  }
  if (!reading) return waiting("Reading the file…");
  const where = reading.series.length > 1 ? ", in the whole file" : "";
  return [
    stack(el("h2", {}, file.name), el("p", { id: "summary" }, summary())),
    reading.notices.length
      ? section(`What was repaired or assumed${where}`, notices(reading.notices))
      : hint("Nothing needed repair."),
  ];
}

function summary() {
  const { reading, subject, example } = state;
  const [{ series }, { step, uneven, missing, in_long_gaps: absent }] = [reading, sampling()];
  const times = timesOf(subject);
  const spacing = step.unit ? `, ${duration(1, step)} apart` : `, in steps of ${number(step.size)}`;
  return [
    example && `Simulated: ${example.description}. `,
    series.length > 1 && `${subjectName()}, one of ${count(series.length, "subject")}, has `,
    `${count(subject.columns.length, "variable")} in ${count(times.length, "row")}`,
    uneven ? ", at uneven times" : step.kind !== "rows" && spacing,
    `, from ${writeTime(times[0])} to ${writeTime(times.at(-1))}`,
    missing > 0 && `, with ${count(missing, "value")} missing`,
    absent > 0 && ` (${number(absent)} of them in long gaps)`,
    ".",
  ];
}

function rows() {
  const plots = state.variables.map(historyPlot);
  return [
    plots.length > 0 && charts(plots, { keys: [OBSERVED], views: recordings(), height: 170 }).node,
    section(ofSubject("First and last rows"), preview()),
  ];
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
