// "Improve on my data": a training job, and taking up the model that it gives.

import { byId } from "../core/dom.js";
import { hideJob, isActive, isOfThisData, jobOf, startJob } from "../core/jobs.js";
import { freeName, stemOf } from "../core/names.js";
import { listModels } from "../core/service.js";
import { reference, state, update, watch } from "../core/state.js";
import { perform } from "./action.js";
import { selectModel } from "./model.js";
import { readAgain } from "./upload.js";

const METHODS = { default: {}, quick: { steps: 0 }, paper: { recipe: "paper" } };
let isNameSetByUser = false;

export function setUpTraining() {
  const form = byId("train");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (byId("horizon").reportValidity()) perform(byId("start"), train);
  });
  form.addEventListener("invalid", () => (byId("settings").open = true), { capture: true });
  byId("name").addEventListener("input", () => {
    isNameSetByUser = true;
    showForm();
  });
  watch(["models", "reading", "ownModel", "jobs"], () => state.reading && showForm());
  watch(["jobs", "reading"], () => jobOf("train")?.model && selectTrained(jobOf("train")));
  // A model of yesterday's plate may end its training when today's is already shown.
  watch(["jobs"], () => state.reading && state.jobs.some(hasUnlistedModel) && readAgain());
}

const listed = (model) => state.models.find((each) => reference(each) === reference(model));

const hasUnlistedModel = (job) =>
  job.task === "train" && job.model && !isOfThisData(job) && !listed(job.model);

const isTaken = (name) =>
  [...state.models, ...state.jobs.filter((job) => job.task === "train" && isActive(job))].some(
    (each) => each.name.toLowerCase() === name.toLowerCase(),
  );

function showForm() {
  const { platform, ownModel, file } = state;
  const job = jobOf("train");
  byId("cannot-train").hidden = !platform.cannot_train;
  byId("cannot-train").textContent = platform.cannot_train;
  byId("train").hidden = Boolean(platform.cannot_train || (job && (isActive(job) || job.model)));
  byId("start").textContent = ownModel ? "Train again" : "Improve on my data";
  byId("start").classList.toggle("primary", !ownModel);
  if (!isNameSetByUser) byId("name").value = freeName(stemOf(file), isTaken);
  const taken = isTaken(byId("name").value.trim());
  byId("replace-field").hidden = byId("replace").disabled = !taken;
  byId("replace").checked &&= taken;
}

async function train() {
  try {
    await startJob("jobs", {
      ...METHODS[byId("effort").value],
      name: byId("name").value.trim(),
      horizon: state.horizon,
      seed: byId("seed").value,
      new_version: byId("replace").checked,
    });
  } catch (error) {
    if (error.code === "name_taken") {
      isNameSetByUser = byId("settings").open = true;
      update({ models: await listModels() });
    }
    throw error;
  }
}

async function selectTrained(job) {
  update({ models: await listModels() });
  if (job !== jobOf("train")) return;
  isNameSetByUser = false;
  const model = listed(job.model);
  if (model) selectModel({ ...model, notices: job.notices });
  hideJob(job);
}
