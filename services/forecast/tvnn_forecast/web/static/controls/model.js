// The model: the pretrained one, unless the service knows a stored one to be the data's own.

import { byId, el, put } from "../core/dom.js";
import { count } from "../core/format.js";
import { setOption } from "../core/options.js";
import { BASE, reference, state, targets, update, watch } from "../core/state.js";
import { driversOf } from "./drivers.js";
import { horizonFor } from "./horizon.js";
import { variablesAmong } from "./variables.js";

let picked = null; // { content, reference }: a choice holds for the file that it was made for.

export function setUpModel() {
  byId("model").addEventListener("change", ({ target }) => {
    const model = pick(state.offered[target.selectedIndex]);
    const known = !state.options.known && driversOf(model, state.reading);
    if (known) setOption("known", known);
    else update(withModel(model));
  });
  watch(["reading", "offered", "model"], show);
}

/** The changes of state for a new reading. */
export function modelsFor(reading, models) {
  const find = (wanted) => models.find((each) => reference(each) === wanted && !each.error);
  const base = models.find(({ name }) => name === BASE);
  const offered = [base, ...reading.models.flatMap((ref) => find(reference(ref)) ?? [])];
  const ownModel = (reading.own_model && find(reference(reading.own_model))) ?? null;
  const earlier = picked?.content === state.content && find(picked.reference);
  const model = offered.includes(earlier) ? earlier : (ownModel ?? base);
  return { models, offered, ownModel, ...withModel(model, reading) };
}

/** Takes up a model that was just trained on the data. */
export function selectModel(model) {
  const [base, ...stored] = state.offered;
  const offered = [base, model, ...stored.filter(({ name }) => name !== model.name)];
  update({ ...withModel(pick(model)), horizon: state.horizon, offered, ownModel: model });
}

function pick(model) {
  picked = { content: state.content, reference: reference(model) };
  return model;
}

function withModel(model, reading = state.reading) {
  const names = targets(model, reading);
  return {
    model,
    variables: variablesAmong(names, reading.series[0]),
    horizon: horizonFor(model, reading),
    threshold: names.includes(state.threshold?.column) ? state.threshold : null,
  };
}

function show() {
  const { reading, offered, model } = state;
  byId("learn").hidden = !reading;
  byId("model-field").hidden = offered.length < 2;
  if (!reading) return;
  const title = ({ name, source }) =>
    name === BASE ? "Pretrained" : source ? `${name}, from ${source}` : name;
  put(
    byId("model"),
    offered.map((each) => el("option", { selected: each === model }, title(each))),
  );
  byId("model-hint").textContent = model.name === BASE ? advice() : training(model);
}

function advice() {
  const related = state.offered.find((each) => each.related_runs && each !== state.ownModel);
  return related
    ? `If this is a new run of an experiment that “${related.name}” learned from, choose that model: it knows how such runs go on.`
    : "The pretrained model needs no training. Learning from your data may do better.";
}

const training = (model) =>
  `Trained ${model.created.slice(0, 10)} on ${count(model.training_rows, "row")} of ${model.source ?? "a file whose name was not kept"}.`;
