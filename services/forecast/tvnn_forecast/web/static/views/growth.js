// Each well's or variable's growth, each group's, and their differences.

import { means, plate, wellPlace } from "../charts/experiment.js";
import { category } from "../charts/palette.js";
import * as answers from "../core/answers.js";
import { el } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { hint, section, stack, verdict } from "../core/parts.js";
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

const FEWEST_WELLS = 13;
const MOST_GROUPS = 60;
const MEASURES = {
  max_rate: "Fastest rate",
  lag: "Lag",
  plateau: "Plateau",
  auc: "Area under the curve",
  rate: "Newest rate",
};

const download = async () => {
  const answer = await answers.growth();
  return saveTable(answer, answer.growth, "growth");
};

const blank = { key: "blank", label: "Blank", placeholder: "wells, a number, or none" };

export const growth = experimentView("Growth", blank, download, render);

async function render() {
  const answer = await answers.growth();
  const { growth: found, groups, time_unit: unit } = answer;
  const [rate, time] = [unit && `per ${unit}`, unit && `${unit}s`];
  const having = (name) => found.filter((each) => each[name] != null);
  const [curves, growing, shrinking] = ["curve", "doubling_time", "halving_time"].map(having);
  const why = await explanations(found, answer.notices);
  if (!having("rate").length && !curves.length)
    return [verdict("growth-found", "No growth rate could be measured."), why];
  const measures = {
    [titled("Doubles in", time)]: (each) => estimate(each, "min_doubling_time"),
    [titled("Fastest rate", rate)]: (each) => estimate(each, "max_rate"),
    [titled("Lag", time)]: (each) => estimate(each, "lag"),
    Plateau: (each) => estimate(each, "plateau"),
    Area: (each) => estimate(each, "auc"),
  };
  const newest = section(
    "The newest growth",
    answerTable("The newest growth", found, {
      [titled("Rate", rate)]: (each) => estimate(each, "rate"),
      Since: (each) => (each.rate_start == null ? null : writeTime(each.rate_start)),
      [titled("Doubles in", time)]: (each) => estimate(each, "doubling_time"),
      [titled("Halves in", time)]: (each) => estimate(each, "halving_time"),
    }),
  );
  const whole =
    curves.length > 0 &&
    section(
      "Whole growth curves",
      answerTable("Growth curves", curves, { ...measures, Blank: (each) => number(each.blank, 3) }),
    );
  const areCultures = having("plateau").length >= Math.max(1, growing.length);
  const doubling = curves.map((each) => each.min_doubling_time).sort((a, b) => a - b);
  const headline = areCultures
    ? `${count(curves.length, "growth curve")}, with a median doubling time of ${count(doubling[doubling.length >> 1], unit, 3)}`
    : `${number(growing.length)} growing now, ${number(shrinking.length)} shrinking`;
  const drawn = await plateOf(found, rate);
  return [
    stack(
      verdict("growth-found", `${number(found.length)} series: ${headline}.`),
      hint(
        "A rate is the slope of the natural logarithm: 0.1 is about 10% more for each unit of time. Small figures are 95% intervals.",
      ),
    ),
    drawn,
    groups.length > 0 && groupSections(answer, measures),
    areCultures ? [whole, newest] : [newest, whole],
    why,
    !drawn && markedPlots(found, "max_rate_time", "Fastest growth"),
  ];
}

/** Of several plates or variables, the first. */
async function plateOf(found, unit) {
  const read = await answers.experiment();
  const byColumn = found.some(({ column }) => wellPlace(column));
  const [name, other] = byColumn ? ["column", "id"] : ["id", "column"];
  const wells = found
    .filter((each) => wellPlace(each[name]) && each[other] === found[0][other])
    .map((each) => ({
      place: wellPlace(each[name]),
      points: pointsOf(
        read,
        read.series.findIndex(({ id }) => id === each.id),
        each.column,
      ),
      rate: each.max_rate,
      label: each.group ?? (each.auc == null && each.blank != null ? "blank" : ""),
      title: `${each[name]} ${each.group ?? ""}: ${each.curve ? `${number(each.max_rate, 3)} ${unit}` : each.reason}`,
    }));
  const rows = new Set(wells.map(({ place: [row] }) => row));
  return wells.length >= FEWEST_WELLS && rows.size > 1 && plate(wells);
}

function groupSections(answer, measures) {
  const { groups, comparisons } = answer;
  const shown = groups.filter(({ column }) => column === groups[0].column).slice(0, MOST_GROUPS);
  const levels = [...new Set(shown.map((each) => each.levels.at(-1)))];
  const plots = [groups.some((each) => each.curves) ? "max_rate" : "rate", "auc"].map((name) =>
    means(
      MEASURES[name],
      shown.map((each) => ({
        label: each.group,
        colour: category(levels.indexOf(each.levels.at(-1))),
        mean: each[name],
        low: each[`${name}_low`],
        high: each[`${name}_high`],
      })),
    ),
  );
  const order = Object.keys(MEASURES);
  const sorted = surestFirst(comparisons).sort(
    (a, b) => isFound(b) - isFound(a) || order.indexOf(a.measure) - order.indexOf(b.measure),
  );
  return [
    section(
      "Groups",
      el("div", { class: "columns" }, plots),
      answerTable("Groups", groups, { Replicates: ({ n }) => n, ...measures }),
      saveButton(answer, "groups", "growth"),
    ),
    comparisons.length > 0 &&
      section(
        "Differences between groups",
        answerTable("Differences", sorted, {
          Measure: ({ measure }) => MEASURES[measure],
          Difference: (each) => estimate(each, "difference"),
          Differs: (each) => (isFound(each) ? el("strong", {}, "Yes") : "Not found"),
          q: ({ q }) => number(q, 2),
        }),
        saveButton(answer, "comparisons", "growth"),
      ),
  ];
}
