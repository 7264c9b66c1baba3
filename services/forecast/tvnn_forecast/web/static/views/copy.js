// The test of a model that has seen the data: a job trains a copy on the older rows, and scores it.

import { action } from "../controls/action.js";
import { jobCard } from "../controls/jobs.js";
import { get } from "../core/api.js";
import { el } from "../core/dom.js";
import { hideJob, isActive, isOfThisData, startJob } from "../core/jobs.js";
import { hint, stack } from "../core/parts.js";
import { BASE, memoized, state, targets } from "../core/state.js";

/** An older job tested an earlier version. */
const ownJob = () =>
  state.jobs.findLast(
    (job) =>
      job.task === "backtest" &&
      job.name === state.model.name &&
      new Date(job.created) >= new Date(state.model.created) &&
      isOfThisData(job),
  );

/** The service keeps them until the job is discarded, as it may have been in another tab. */
export const copyScores = memoized([ownJob], async () => {
  const job = ownJob();
  if (job?.state !== "succeeded") return null;
  return get(`jobs/${job.id}/scores`).catch((error) => {
    if (error.status !== 404) throw error;
    hideJob(job);
  });
});

export const testCopy = () =>
  startJob("jobs", {
    ...state.model.settings,
    task: "backtest",
    name: state.model.name,
    horizon: state.horizon,
    shown_columns: state.variables,
  });

export function copyOffer() {
  const job = ownJob();
  if (job && isActive(job)) return jobCard(job);
  if (state.platform.cannot_train)
    return hint("A file with later rows, or other subjects, can test it.");
  if (targets().length < targets({ name: BASE }).length)
    return hint("To test a copy of it, tick only its variables on the Data tab.");
  return stack(
    job?.error && jobCard(job),
    hint(
      "A copy with the same settings can be trained on the older rows, and tested on the newer ones. That takes about as long as training did.",
    ),
    el("div", {}, action("Test a copy", testCopy, { class: "primary" })),
  );
}
