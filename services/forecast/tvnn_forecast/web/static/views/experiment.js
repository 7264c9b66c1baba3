// What growth and rhythms share: the design and its groups, and tables with intervals.

import { charts } from "../charts/charts.js";
import { OBSERVED, history, historyPlot, recordings } from "../charts/history.js";
import { BLUE } from "../charts/palette.js";
import { rule } from "../charts/plot.js";
import { action } from "../controls/action.js";
import { EXPERIMENT, experiment } from "../core/answers.js";
import { el } from "../core/dom.js";
import { saveRecords } from "../core/files.js";
import { number } from "../core/format.js";
import { button, field, hint, notices, table, waiting } from "../core/parts.js";
import { state, update } from "../core/state.js";
import { newNotices, ofSubject, scope, subjectName } from "./common.js";

const MOST_ROWS = 500;
const ROWS_IN_SIGHT = 8;
const MOST_NAMED = 5;

/** It needs only the file, since some can be read as an experiment and in no other way. */
export function experimentView(title, setting, download, render) {
  const ready = (draw) => () => state.content && !state.isReading && draw();
  const wait = () =>
    waiting(state.file ? "Reading the file…" : "First choose a file or an example.");
  const heading = () =>
    el(
      "div",
      { class: "spread" },
      el("h2", {}, title),
      el(
        "div",
        { class: "row" },
        state.reading && scope(),
        action("Download CSV", download, { class: "small" }),
      ),
    );
  const keys = ["content", "isReading", ...EXPERIMENT];
  return [
    { keys: [...keys, "subject", "onlySubject"], render: () => ready(heading)() || wait() },
    { keys, render: ready(() => designForm(setting)) },
    {
      keys: [...keys, "subject", "onlySubject", "variables", "control", "nowcast", setting.key],
      render: ready(render),
    },
  ];
}

function textField(id, { key, label, placeholder }) {
  const onchange = ({ target }) => update({ [key]: target.value.trim() || null });
  return field(label, el("input", { id, placeholder, value: state[key], onchange }));
}

async function designForm(setting) {
  const { tab, design } = state;
  const { factors = [], by = [] } = await experiment().catch(() => ({}));
  // A copy, since a browser refuses to send a file that was saved again after it was chosen.
  const choose = async ({
    target: {
      files: [file],
    },
  }) =>
    file &&
    update({ design: new File([await file.arrayBuffer()], file.name), by: null, control: null });
  const picker = el("input", { id: `${tab}-design`, type: "file", onchange: choose });
  const remove = () => update({ design: null, by: null, control: null });
  const chosen = state.by?.length ? state.by : by;
  const boxes = [...new Set([...factors, ...chosen])].map((name, at) => {
    const onchange = ({ target }) =>
      update({ by: target.checked ? [...chosen, name] : chosen.filter((each) => each !== name) });
    const box = {
      id: `${tab}-by-${at}`,
      type: "checkbox",
      checked: chosen.includes(name),
      onchange,
    };
    return el("label", { class: "check" }, el("input", box), name);
  });
  const control = { key: "control", label: "Compare with", placeholder: "every other group" };
  return [
    el(
      "div",
      { class: "fields" },
      design
        ? field(
            "Plate map or sample sheet",
            button(`Remove ${design.name}`, remove, { id: picker.id }),
          )
        : field("Plate map or sample sheet", picker),
      textField(setting.key, setting),
      chosen.length > 0 && textField(`${tab}-control`, control),
    ),
    boxes.length > 0 &&
      el("fieldset", {}, el("legend", {}, "Group by"), el("div", { class: "row" }, boxes)),
  ];
}

/** A value over its 95% interval, from the fields `name`, `name_low` and `name_high`. */
export function estimate(answer, name) {
  const [value, low, high] = ["", "_low", "_high"].map((end) => answer[name + end]);
  if (low == null) return number(value, 3);
  const interval = `${number(low, 3)} to ${high == null ? "∞" : number(high, 3)}`;
  return [number(value, 3), el("small", {}, interval)];
}

export const titled = (title, unit) => (unit ? `${title} (${unit})` : title);

export const isFound = ({ q }) => q != null && q < state.platform.found_at;

export const surestFirst = (answers) =>
  answers.toSorted((one, other) => (one.q ?? 2) - (other.q ?? 2) || one.p - other.p);

/** `cells` maps a heading to a function of one answer. Empty rows and columns are left out. */
export function answerTable(label, all, cells) {
  const hasValue = (cell, answer) => (cell(answer) ?? "–") !== "–";
  const answers = all.filter((each) => Object.values(cells).some((cell) => hasValue(cell, each)));
  const shown = answers.slice(0, MOST_ROWS);
  const severalIds = new Set(all.map(({ id }) => id)).size > 1 || state.reading?.series.length > 1;
  const columns = Object.entries({
    Subject: ({ id, group }) => (severalIds && id !== group ? id : null),
    Variable: ({ column }) => column,
    Group: ({ group, groups }) => group ?? groups?.[1],
    "Compared with": ({ groups }) => groups?.[0],
    ...cells,
  }).filter(([, cell]) => shown.some((each) => hasValue(cell, each)));
  const rows = shown.map((each) => columns.map(([, cell]) => cell(each)));
  const which = answers.length > MOST_ROWS ? `the first ${MOST_ROWS} of its` : "all";
  return [
    table(
      label,
      columns.map(([title]) => title),
      rows,
    ),
    answers.length > ROWS_IN_SIGHT &&
      hint(`Scroll the table for ${which} ${number(answers.length)} rows.`),
  ];
}

/** As its command saves it, with the unit of time, and a column for each of a list's items. */
export function saveTable({ time_unit, by }, records, name) {
  const flat = ({ groups, levels, ...rest }) => ({
    ...(groups && { first_group: groups[0], second_group: groups[1] }),
    ...(levels && {
      group: rest.group,
      ...Object.fromEntries(by.map((name, at) => [name, levels[at]])),
    }),
    ...rest,
    time_unit,
  });
  return saveRecords(records.map(flat), `${name}.csv`);
}

export const saveButton = (answer, part, name) =>
  el(
    "div",
    {},
    action(`Download the ${part}`, () => saveTable(answer, answer[part], `${name}.${part}`), {
      class: "small",
    }),
  );

/** What was assumed, and then a notice for each reason why values are missing. */
export async function explanations(answers, reported) {
  const reasons = [...new Set(answers.map(({ reason }) => reason))]
    .filter(Boolean)
    .map((reason) => {
      const own = answers.filter((each) => each.reason === reason);
      const names = own
        .slice(0, MOST_NAMED)
        .map(({ id, column }) => (id && state.layout ? `${column} of ${subjectName(id)}` : column));
      const more = own.length > MOST_NAMED ? ` and ${number(own.length - MOST_NAMED)} more` : "";
      return { message: `${names.join(", ")}${more}: ${reason}` };
    });
  const all = [...(await experiment()).notices, ...reported];
  return notices([...(state.reading ? newNotices(all) : all), ...reasons]);
}

/** [time, value] for each reading of one column. `times` are in the answer's unit. */
export function pointsOf({ series, times }, at, column) {
  const place = series[at].columns.indexOf(column);
  return series[at].values.map((row, n) => [times[at][n], row[place]]).filter(([, v]) => v != null);
}

/** The ticked variables, each with a line at the time that its answer has in `field`. */
export function markedPlots(answers, field, label) {
  const { subject, variables } = state;
  if (!subject) return null;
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
