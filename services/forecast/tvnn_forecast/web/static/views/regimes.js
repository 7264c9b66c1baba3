// Regimes that are found with no labels.

import { charts } from "../charts/charts.js";
import { OBSERVED, recordings } from "../charts/history.js";
import { labelKeys, shadedPlot } from "../charts/timeline.js";
import * as answers from "../core/answers.js";
import { post } from "../core/api.js";
import { saveRecords } from "../core/files.js";
import { chance, count, percent } from "../core/format.js";
import { collapsible, notices, table, verdict } from "../core/parts.js";
import { state } from "../core/state.js";
import { writeTime } from "../core/time.js";
import { heading, notSearched, ofSubject, newNotices, withData } from "./common.js";

export const regimes = withData([
  [["onlySubject"], () => heading(ofSubject("Regimes"), download)],
  [["variables"], render],
]);

async function download() {
  const { spans, notices: reported } = await post(
    "regimes/find",
    answers.seriesRequest(answers.inScope()),
  );
  if (spans.length) await saveRecords(spans, "regimes.csv");
  return newNotices(reported);
}

async function render() {
  const { spans, regimes: found, notices: reported } = await answers.regimes();
  if (notSearched(reported)) return verdict("regimes-found", notSearched(reported).message);
  const names = found.map(({ label }) => label);
  const noted = spans.map((span) => ({ ...span, note: span.pattern }));
  const plots = state.variables.map((name) => shadedPlot(name, noted, names));
  const keys = [OBSERVED, ...labelKeys(spans, names)];
  const isNamed = spans.some(({ pattern }) => pattern);
  const named = (cell) => (isNamed ? [cell] : []);
  const patternsOf = (regime) =>
    new Set(spans.flatMap(({ label, pattern }) => (label === regime && pattern) || []));
  const rows = found.map(({ label, share, description }) => [
    label,
    ...named([...patternsOf(label)].join(", ")),
    percent(share),
    description,
  ]);
  const header = ["Regime", ...named("Pattern"), "Share of rows", "What it does"];
  const stretches = () =>
    table(
      "Stretches",
      ["Regime", ...named("Pattern"), "From", "To"],
      spans.map(({ label, pattern, probability, start, end }) => [
        label,
        ...named(pattern && `${pattern} (${chance(probability)})`),
        writeTime(start),
        writeTime(end),
      ]),
    );
  return [
    verdict(
      "regimes-found",
      found.length === 1
        ? "The series behaves in one way throughout."
        : `The series behaves in ${found.length} ways, and switches ${count(spans.length - 1, "time")}.`,
    ),
    table("Regimes", header, rows, { textLast: true }),
    plots.length > 0 && charts(plots, { keys, views: recordings(), height: 170 }).node,
    collapsible("When each holds", stretches),
    notices(newNotices(reported)),
  ];
}
