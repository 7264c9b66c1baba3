// The test of a model that has seen the data: a job trains a copy on the older rows, and scores it.

import { action } from "../controls/action.js";
import { jobCard } from "../controls/jobs.js";
import { get } from "../core/api.js";
import { el } from "../core/dom.js";
import { deleteJob, isActive, isOfThisData, startJob } from "../core/jobs.js";
import { hint, stack } from "../core/parts.js";
import { BASE, reference, state, targets, update } from "../core/state.js";

const ownJob = () =>
  state.jobs.findLast(
    (job) => job.task === "backtest" && job.name === state.model.name && isOfThisData(job),
  );

/** Once the page has them, it deletes the job: scores hold the user's values. */
export async function copyScores() {
  const [key, job] = [`${state.reading.data_id} ${reference(state.model)}`, ownJob()];
  if (job?.state === "succeeded" && state.copyTests[key]?.id !== job.id) {
    const scores = await get(`jobs/${job.id}/scores`);
    update({ copyTests: { ...state.copyTests, [key]: { id: job.id, scores } } });
    await deleteJob(job);
  }
  return state.copyTests[key]?.scores;
}

export function copyOffer() {
  const { model, platform } = state;
  const job = ownJob();
  if (job && isActive(job)) return jobCard(job);
  if (platform.cannot_train) return hint("A file with later rows, or other subjects, can test it.");
  if (targets().length < targets({ name: BASE }).length)
    return hint("To test a copy of it, tick only its variables on the Data tab.");
  const start = () =>
    startJob("jobs", {
      ...model.settings,
      task: "backtest",
      name: model.name,
      horizon: state.horizon,
      shown_columns: state.variables,
    });
  return stack(
    job?.error && jobCard(job),
    hint(
      "A copy with the same settings can be trained on the older rows, and tested on the newer ones. That takes about as long as training did.",
    ),
    el("div", {}, action("Test a copy", start, { class: "primary" })),
  );
}
