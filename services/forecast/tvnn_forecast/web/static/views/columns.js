// What growth and rhythms share: a table with a row for each subject and variable, and plots.

import { charts } from "../charts/charts.js";
import { OBSERVED, history, historyPlot, recordings } from "../charts/history.js";
import { BLUE } from "../charts/palette.js";
import { rule } from "../charts/plot.js";
import { el } from "../core/dom.js";
import { number } from "../core/format.js";
import { hint, table } from "../core/parts.js";
import { state } from "../core/state.js";
import { ofSubject, subjectName } from "./common.js";

const MOST_ROWS = 500;
const ROWS_IN_SIGHT = 8;
const MOST_NAMED = 5;

/** A value over its 95% interval, from the fields `name`, `name_low` and `name_high`. */
export function estimate(answer, name) {
  const [value, low, high] = ["", "_low", "_high"].map((end) => answer[name + end]);
  if (low == null) return number(value, 3);
  const interval = `${number(low, 3)} to ${high == null ? "∞" : number(high, 3)}`;
  return [number(value, 3), el("small", {}, interval)];
}

export const titled = (title, unit) => (unit ? `${title} (${unit})` : title);

/** `cells` maps a heading to a function of one answer. Empty rows and columns are left out. */
export function columnTable(label, all, cells) {
  const hasValue = (cell, answer) => (cell(answer) ?? "–") !== "–";
  const answers = all.filter((each) => Object.values(cells).some((cell) => hasValue(cell, each)));
  const shown = answers.slice(0, MOST_ROWS);
  const columns = Object.entries({
    ...(state.reading.series.length > 1 && { Subject: ({ id }) => id }),
    Variable: ({ column }) => column,
    ...cells,
  }).filter(([, cell]) => shown.some((each) => hasValue(cell, each)));
  const rows = shown.map((each) => columns.map(([, cell]) => cell(each)));
  return [
    table(
      label,
      columns.map(([title]) => title),
      rows,
    ),
    answers.length > ROWS_IN_SIGHT &&
      hint(
        `Scroll the table for ${answers.length > MOST_ROWS ? `the first ${MOST_ROWS} of its` : "all"} ${number(answers.length)} rows.`,
      ),
  ];
}

/** Why values are missing: a notice for each reason. */
export function reasons(answers) {
  return [...new Set(answers.map(({ reason }) => reason))].filter(Boolean).map((reason) => {
    const own = answers.filter((each) => each.reason === reason);
    const names = own
      .slice(0, MOST_NAMED)
      .map(({ id, column }) => (id ? `${column} of ${subjectName(id)}` : column));
    const more = own.length > MOST_NAMED ? ` and ${number(own.length - MOST_NAMED)} more` : "";
    return { message: `${names.join(", ")}${more}: ${reason}` };
  });
}

/** The ticked variables, each with a line at the time that its answer has in `field`. */
export function markedPlots(answers, field, label) {
  const { subject, variables } = state;
  const mark = { label, stroke: BLUE, dash: [4, 4] };
  const plots = variables.map((name) => {
    const time = answers.find(({ id, column }) => id === subject.id && column === name)?.[field];
    const behind = (u) => rule(u, history().axis.position(time), mark.stroke);
    const title = ofSubject(name);
    return { ...historyPlot(name), title, ...(time != null && { behind }) };
  });
  const keys = [OBSERVED, ...(plots.some((plot) => plot.behind) ? [mark] : [])];
  return plots.length > 0 && charts(plots, { keys, views: recordings(), height: 170 }).node;
}
