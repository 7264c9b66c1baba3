// Each variable's period, peak and amplitude, and how they differ between groups.

import { folded } from "../charts/experiment.js";
import { legend } from "../charts/legend.js";
import { category } from "../charts/palette.js";
import * as answers from "../core/answers.js";
import { el } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { hint, section, stack, verdict } from "../core/parts.js";
import { state } from "../core/state.js";
import { writeTime } from "../core/time.js";
import {
  answerTable,
  estimate,
  experimentView,
  explanations,
  isFound,
  markedPlots,
  pointsOf,
  saveButton,
  saveTable,
  surestFirst,
  titled,
} from "./experiment.js";

const SUREST_PLOTS = 6;

const download = async () => {
  const answer = await answers.rhythms();
  return saveTable(answer, answer.rhythms, "rhythms");
};

const period = { key: "period", label: "Period to test", placeholder: "any, or such as 24h" };

export const rhythms = experimentView("Rhythms", period, download, render);

async function render() {
  const answer = await answers.rhythms();
  const { rhythms: all, comparisons, time_unit: unit } = answer;
  const tested = all.filter((each) => each.q != null);
  const found = tested.filter(isFound);
  const why = await explanations(all, answer.notices);
  if (tested.length === 0) return [verdict("rhythms-found", "No series could be tested."), why];
  const time = unit && `${unit}s`;
  const chances = { p: ({ p }) => number(p, 2), q: ({ q }) => number(q, 2) };
  const differing = comparisons.filter(isFound).length;
  return [
    verdict(
      "rhythms-found",
      `A rhythm was found in ${number(found.length)} of ${number(tested.length)} series tested (q < ${state.platform.found_at}).`,
      comparisons.length > 0 &&
        ` It differs between groups in ${number(differing)} of ${count(comparisons.length, "comparison")}.`,
    ),
    comparisons.length > 0 &&
      section(
        "Differences between groups",
        answerTable("Differences", surestFirst(comparisons), {
          Rhythm: (each) => (isFound(each) ? el("strong", {}, each.change) : each.change),
          Amplitude: (each) => estimate(each, "amplitude_difference"),
          [titled("Peak", time)]: (each) => estimate(each, "peak_difference"),
          [titled("Period", time)]: (each) => estimate(each, "period_difference"),
          Mesor: (each) => estimate(each, "mesor_difference"),
          ...chances,
        }),
        saveButton(answer, "comparisons", "rhythms"),
      ),
    await groupPlots(answer),
    stack(
      answerTable("Rhythms", surestFirst(all), {
        Rhythm: (each) =>
          each.q == null ? null : isFound(each) ? el("strong", {}, "Yes") : "Not found",
        [titled("Period", time)]: (each) => estimate(each, "period"),
        [titled("Peak", time)]: (each) => estimate(each, "peak"),
        "First peak": (each) => (each.first_peak == null ? null : writeTime(each.first_peak)),
        Amplitude: (each) => estimate(each, "amplitude"),
        Mesor: (each) => estimate(each, "mesor"),
        ...chances,
      }),
      hint(
        "The peak is its place within the period, on the file’s own clock. The amplitude is half the swing, and the mesor is the level. q is p, corrected for testing many series. Small figures are 95% intervals.",
      ),
    ),
    why,
    answer.by.length === 0 && markedPlots(found, "first_peak", "First peak"),
  ];
}

/** The surest differences and then the ticked variables, with each group's samples and cosine. */
async function groupPlots({ rhythms: all, comparisons, members }) {
  const [read, groups] = [await answers.experiment(), Object.keys(members)];
  const surest = surestFirst(comparisons.length ? comparisons : all).map(({ column }) => column);
  const names = new Set([...[...new Set(surest)].slice(0, SUREST_PLOTS), ...state.variables]);
  const samples = ({ group, column }) =>
    read.series.flatMap(({ id, columns }, at) =>
      members[group].includes(id)
        ? pointsOf(read, at, column)
        : columns
            .filter((name) => members[group].includes(name))
            .flatMap((name) => pointsOf(read, at, name)),
    );
  const plots = [...(groups.length ? names : [])].map((name) => {
    const traces = all
      .filter(({ column, q }) => column === name && q != null)
      .map((rhythm) => ({
        rhythm,
        // Dates count from a midnight, which only a whole day folds onto.
        points: read.dated && rhythm.cycle !== 24 ? [] : samples(rhythm),
        colour: category(groups.indexOf(rhythm.group)),
        found: isFound(rhythm),
      }));
    return traces.length > 0 && folded(name, traces);
  });
  const keys = groups.map((label, at) => ({ label, stroke: category(at) }));
  return plots.length > 0 && stack(legend(keys), el("div", { class: "cards" }, plots));
}
