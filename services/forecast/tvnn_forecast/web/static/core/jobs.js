// The service's jobs, followed until they end. A job belongs to its data, and so outlasts a reload.

import { form, get, post, remove, sleep } from "./api.js";
import { state, update } from "./state.js";

const POLL_SECONDS = 0.5;
const OFFLINE_SECONDS = 3;

export const isActive = (job) => job.state === "queued" || job.state === "running";

export const isOfThisData = (job) => job.data_id === state.reading?.data_id;

/** The newest job of this kind on the data that the page shows. */
export const jobOf = (task) => state.jobs.findLast((job) => job.task === task && isOfThisData(job));

/** Those that run, and those with an outcome that nobody has collected. A deleted one has no file. */
export async function loadJobs() {
  for (const job of (await get("jobs")).jobs.toReversed()) {
    if (job.file && !job.model && job.state !== "cancelled") follow(job);
  }
}

/** It takes the place of any ended job that was to do the same. */
export async function startJob(path, fields) {
  const started = await post(path, form(state.file, { ...state.options, ...fields }));
  const replaced = state.jobs.filter((job) => isReplacedBy(started, job));
  follow(started);
  await Promise.all(replaced.map(deleteJob));
}

function isReplacedBy({ task, name, data_id }, job) {
  if (job.task !== task || isActive(job) || job.model) return false;
  const [sameName, sameData] = [job.name === name, job.data_id === data_id];
  return task === "backtest" ? sameName && sameData : sameName || sameData;
}

export const runAgain = async (job) => follow(await post(`jobs/${job.id}/again`));

/** Stops it, if it runs, and deletes what the service holds of it. */
export async function deleteJob(job) {
  await remove(`jobs/${job.id}`).catch((error) => {
    if (error.code !== "unknown_job") throw error;
  });
  if (!isActive(job)) hideJob(job);
}

export const hideJob = ({ id }) => update({ jobs: state.jobs.filter((job) => job.id !== id) });

/** `state.jobs` changes only when a job starts or ends; `state.progress` changes meanwhile. */
async function follow(started) {
  let job = started;
  update({ jobs: [...state.jobs.filter(({ id }) => id !== job.id), job] });
  while (isActive(job)) {
    update({ progress: { ...state.progress, [job.id]: job } });
    await sleep(POLL_SECONDS);
    job = await get(`jobs/${job.id}`).catch(async (error) => {
      if (["unknown_job", "unauthorized"].includes(error.code))
        return { ...job, state: "failed", error: { detail: error.message } };
      await sleep(OFFLINE_SECONDS);
      return { ...job, stage: "Waiting for the service…" };
    });
  }
  if (job === started) return;
  const ended = { ...job, name: started.name, file: started.file, data_id: started.data_id };
  update({ jobs: state.jobs.map((each) => (each.id === job.id ? ended : each)) });
}
