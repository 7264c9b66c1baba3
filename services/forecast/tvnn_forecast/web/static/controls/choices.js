// The horizon, the model, the subject and the variables. They outlast a change of file where they can.

import { get } from "../core/api.js";
import { byId, el, put } from "../core/dom.js";
import { count, duration, number } from "../core/format.js";
import { reference, state, update, watch } from "../core/state.js";
import { picker } from "./picker.js";

const MOST_PLOTS = 12;
const FIRST_PLOTS = 3;
const ROWS_COMPARED = 1000;
const USUAL_HORIZON = 12;
let horizonIsTheUsers = false;
let subjectId = null;

export function setUpChoices() {
  const horizon = byId("horizon");
  horizon.addEventListener("change", () => {
    if (!horizon.reportValidity()) return;
    horizonIsTheUsers = true;
    update({ horizon: horizon.valueAsNumber });
  });
  byId("model").addEventListener("change", ({ target }) => {
    update(withModel(state.models.find((model) => reference(model) === target.value) ?? null));
  });
  byId("subject").addEventListener("change", ({ target }) => {
    const subject = state.reading.series[target.selectedIndex];
    subjectId = subject.id;
    update({ subject });
  });
  watch(["platform"], () => (horizon.max = state.platform.max_horizon));
  watch(["horizon"], () => (horizon.value = state.horizon));
  watch(["horizon", "reading"], showDuration);
  watch(["reading", "model"], showModels);
  watch(["reading", "model"], showSubjectAndVariables);
}

export async function loadModels() {
  update({ models: (await get("models")).models });
}

const sameModel = (one, other) => one.name === other?.name && one.version === other.version;

const fitting = (reading) =>
  reading.models.flatMap((ref) =>
    state.models.filter((model) => sameModel(model, ref) && !model.error),
  );

/** The choices for a new reading. A model is picked for the user only if it covers every variable. */
export function choicesFor(reading) {
  const { columns } = reading.series[0];
  const whole = fitting(reading).filter((model) => model.columns.length === columns.length);
  const model =
    whole.find((each) => each.name === state.example?.name) ??
    whole.find((each) => sameModel(each, state.model)) ??
    whole[0] ??
    null;
  const subject = reading.series.find((series) => series.id === subjectId) ?? reading.series[0];
  return { subject, ...withModel(model, reading) };
}

export function withModel(model, reading = state.reading) {
  const names = model?.columns ?? reading.series[0].columns;
  const kept = state.variables.filter((name) => names.includes(name));
  const rows = reading.series.reduce((most, series) => Math.max(most, series.values.length), 0);
  const suited = model?.horizon ?? Math.max(1, Math.min(USUAL_HORIZON, Math.floor(rows / 8)));
  return {
    model,
    variables: kept.length ? kept : firstToPlot(names, reading.series[0]),
    horizon: horizonIsTheUsers ? state.horizon : suited,
  };
}

/** Among many variables, those that move most for their size: a plate's first wells are blanks. */
function firstToPlot(names, { columns, values }) {
  if (names.length <= MOST_PLOTS) return names.slice(0, FIRST_PLOTS);
  const newest = values.slice(-ROWS_COMPARED);
  const movement = new Map(
    columns.map((name, at) => {
      const known = newest.map((row) => row[at]).filter((value) => value != null);
      const [low, high] = [Math.min(...known), Math.max(...known)];
      return [name, (high - low) / (Math.abs(high) + Math.abs(low)) || 0];
    }),
  );
  const most = names.toSorted((a, b) => movement.get(b) - movement.get(a)).slice(0, FIRST_PLOTS);
  return names.filter((name) => most.includes(name));
}

function showDuration() {
  const step = state.reading?.step;
  const known = step?.unit && step.kind !== "rows";
  byId("horizon-hint").textContent = known ? `= ${duration(state.horizon, step)}` : "";
}

function showModels() {
  const { reading, model, platform } = state;
  const models = reading ? fitting(reading) : [];
  const all = reading?.series[0].columns.length;
  const option = (each) => {
    const part =
      each.columns.length < all
        ? ` (${number(each.columns.length)} of ${count(all, "variable")})`
        : "";
    return el(
      "option",
      { value: reference(each), selected: sameModel(each, model) },
      each.name + part,
    );
  };
  const none = platform.cannot_train ? "Choose a model" : "Train a new model";
  put(byId("model"), el("option", { value: "" }, none), models.map(option));
  byId("model-field").hidden = models.length === 0;
  byId("model-hint").textContent = model ? describeModel(model) : "";
}

function describeModel({ version, created, training_rows: rows, horizon }) {
  const day = created.slice(0, 10);
  return `Trained ${day} on ${count(rows, "row")}, to see ${horizon} ahead. Version ${version}.`;
}

function showSubjectAndVariables() {
  const { reading, model, subject } = state;
  byId("show").hidden = !reading;
  if (!reading) return;
  byId("subject-field").hidden = reading.series.length === 1;
  put(
    byId("subject"),
    reading.series.map((series) => el("option", { selected: series === subject }, series.id)),
  );
  const list = picker({
    id: "plotted",
    title: "Variables to plot",
    names: model?.columns ?? reading.series[0].columns,
    chosen: state.variables,
    most: MOST_PLOTS,
    onChange: (variables) => update({ variables }),
  });
  put(byId("variables"), list);
}
