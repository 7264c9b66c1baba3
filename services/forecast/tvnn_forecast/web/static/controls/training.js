// Step 2: training a model, and the jobs that were running or cut off when the page was opened.

import { form, get, post, remove } from "../core/api.js";
import { byId, el, put } from "../core/dom.js";
import { button, failure, hint } from "../core/parts.js";
import { reference, state, update, watch } from "../core/state.js";
import { loadModels, withModel } from "./choices.js";
import { follow, isActive, jobTitle } from "./job.js";
import { reveal } from "./tabs.js";

const METHODS = { default: {}, quick: { steps: 0 }, paper: { recipe: "paper" } };
let nameIsTheUsers = false;

export function setUpTraining() {
  byId("train").addEventListener("submit", (event) => {
    event.preventDefault();
    if (byId("horizon").reportValidity()) train();
  });
  byId("name").addEventListener("input", () => {
    nameIsTheUsers = true;
    showForm();
  });
  watch(
    ["platform", "models", "file", "reading", "model", "training"],
    () => state.platform && showForm(),
  );
  watch(["file"], () => say(null));
}

/** What a button elsewhere on the page does to start training. */
export const submitTraining = () => byId("train").requestSubmit();

export async function showEarlierJobs() {
  for (const job of (await get("jobs")).jobs) {
    if (isActive(job)) attend(job);
    else if (job.can_run_again && job.task === "train") offerAgain(job);
  }
}

const isTaken = (name) =>
  state.models.some((model) => model.name.toLowerCase() === name.toLowerCase());

function showForm() {
  const { platform, reading, model, training, file } = state;
  byId("cannot-train").hidden = !platform.cannot_train;
  byId("cannot-train").textContent = platform.cannot_train;
  byId("train").hidden = Boolean(platform.cannot_train || (reading && model) || training);
  byId("start").disabled = !reading;
  if (file && !nameIsTheUsers) byId("name").value = freeName(file.name);
  const taken = isTaken(byId("name").value.trim());
  byId("replace-field").hidden = byId("replace").disabled = !taken;
  byId("replace").checked &&= taken;
}

function freeName(fileName) {
  const plain = fileName
    .replace(/\.[^.]*$/, "")
    .normalize("NFKD")
    .replace(/\p{M}/gu, "");
  const stem =
    plain
      .replace(/[^\w-]+/g, "-")
      .replace(/^[-_]+|-+$/g, "")
      .slice(0, 50) || "model";
  let name = stem;
  for (let copy = 2; isTaken(name); copy++) name = `${stem}-${copy}`;
  return name;
}

async function train() {
  const { file, options, horizon } = state;
  const fields = {
    ...options,
    ...METHODS[byId("effort").value],
    name: byId("name").value.trim(),
    horizon,
    seed: byId("seed").value,
    new_version: byId("replace").checked,
  };
  say(null);
  update({ training: true });
  try {
    await attend(await post("jobs", form(file, fields)), { file, options });
  } catch (error) {
    say(failure(error));
    if (error.code === "name_taken") await loadModels();
  } finally {
    update({ training: false });
  }
}

/** `source` is the file and the options that this page sent, if it started the job. */
async function attend(started, source) {
  const { card, ended } = follow(started);
  byId("jobs").append(card);
  if (source) card.focus();
  try {
    const job = await ended;
    if (job.model) await adopt(job, source);
    else if (job.can_run_again && job.task === "train") offerAgain(job, source);
    else if (job.error) say(failure({ message: job.error.detail }));
    else if (job.state === "cancelled")
      say(hint(`${jobTitle(started)} was cancelled. Nothing was kept.`));
  } catch (error) {
    say(failure(error));
  } finally {
    card.remove();
  }
}

async function adopt(job, source) {
  await loadModels();
  const model = state.models.find((each) => reference(each) === reference(job.model));
  const { reading, file, options } = state;
  if (!reading || source?.file !== file || source.options !== options) {
    say(
      el(
        "p",
        { class: "message" },
        `The model “${job.name}” is ready. Choose ${job.file} to use it.`,
      ),
    );
    return;
  }
  const others = reading.models.filter((ref) => ref.name !== model.name);
  const withNewModel = { ...reading, models: [job.model, ...others] };
  nameIsTheUsers = false;
  update({
    ...withModel(model),
    horizon: model.horizon,
    reading: withNewModel,
    trained: job,
    tab: "forecast",
  });
  byId("tab-forecast").focus({ preventScroll: true });
  reveal();
}

function offerAgain(job, source) {
  const act = (request) => () =>
    request().then(
      (answer) => (card.remove(), isActive(answer) && attend(answer, source)),
      (error) => say(failure(error)),
    );
  const card = el(
    "div",
    { class: "job" },
    el("strong", {}, `${jobTitle(job)} failed`),
    hint(`The service stopped while it was working on ${job.file}.`),
    el(
      "div",
      { class: "row" },
      button(
        "Run again",
        act(() => post(`jobs/${job.id}/again`)),
        { class: "small" },
      ),
      button(
        "Discard",
        act(() => remove(`jobs/${job.id}`)),
        { class: "small" },
      ),
    ),
  );
  byId("jobs").append(card);
}

function say(message) {
  put(byId("train-error"), message);
}
