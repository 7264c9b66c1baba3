// Each job as a card: its progress, or how it ended.

import { byId, el, put } from "../core/dom.js";
import { percent } from "../core/format.js";
import { deleteJob, isActive, isOfThisData, runAgain } from "../core/jobs.js";
import { failure, hint } from "../core/parts.js";
import { state, watch } from "../core/state.js";
import { action } from "./action.js";

const DOING = { train: "Training", backtest: "Testing", finetune: "Tuning" };
const SMALL = { class: "small" };

export function setUpJobs() {
  watch(["jobs", "reading", "offered"], () => put(byId("jobs"), state.jobs.map(jobCard)));
  watch(["progress"], () => document.querySelectorAll("[data-job]").forEach(showProgress));
}

export function jobCard(job) {
  const title = `${DOING[job.task]} “${job.name}”`;
  if (isActive(job)) {
    const card = el(
      "div",
      { class: "job", "data-job": job.id },
      el("strong", {}, title),
      el("progress", { max: 1, "aria-label": title }),
      el(
        "div",
        { class: "row" },
        el("span", { class: "hint" }),
        action("Cancel", () => deleteJob(job), SMALL),
      ),
    );
    showProgress(card);
    return card;
  }
  const holdsData = job.can_run_again || (job.state === "succeeded" && !job.model);
  const [ending, detail] = outcome(job);
  return el(
    "div",
    { class: "job", role: "status" },
    el("strong", {}, `${title} ${ending}`),
    detail,
    el(
      "div",
      { class: "row" },
      job.can_run_again && action("Run again", () => runAgain(job), SMALL),
      action(holdsData ? "Discard" : "Dismiss", () => deleteJob(job), SMALL),
    ),
  );
}

function outcome(job) {
  if (job.state === "cancelled") return ["was cancelled", hint("Nothing was kept.")];
  if (job.error) return ["failed", failure(job.error, `${job.file}: `)];
  if (job.task === "train" && state.offered.some(({ name }) => name === job.name))
    return ["is done", hint("It is in the list of models.")];
  const where = isOfThisData(job) ? "Performance has" : `Drop ${job.file} again to see`;
  return ["is done", hint(`${where} the result.`)];
}

function showProgress(card) {
  const job = state.progress[card.dataset.job];
  if (!job) return;
  card.querySelector("progress").value = job.progress;
  card.querySelector(".hint").textContent =
    job.state === "queued" ? "Waiting for its turn" : `${percent(job.progress)} · ${job.stage}`;
}
