// A fair test of the chosen model: on rows after its training data, or else of a copy that a job
// trains on the older rows.

import { follow } from "../controls/job.js";
import { forModel } from "../core/answers.js";
import { ServiceError, form, get, post, remove } from "../core/api.js";
import { reference, isCurrent, remembered, snapshot, state, watch } from "../core/state.js";

const KEYS = ["model", "horizon", "reading", "testRound"];
let running = null; // { id, card }
let showCard = () => {};

// A test that nobody will look at must not hold up the queue.
watch(KEYS, () => {
  if (running) discard(running);
  running = null;
});

const discard = (job) => remove(`jobs/${job.id}`).catch(() => {});

const test = remembered(KEYS, async () => {
  const { model, horizon, reading, platform, file, options } = state;
  const asked = snapshot(KEYS);
  const shown_columns = state.variables;
  const series = reading.series.map((each) => forModel(each));
  const { scores } = await post("backtest", {
    model: reference(model),
    series,
    horizon,
    shown_columns,
  });
  if (scores) return { scores, ofCopy: false };
  if (platform.cannot_train || !isCurrent(KEYS, asked)) return null;
  const columns =
    model.columns.length < reading.series[0].columns.length ? model.columns : options.columns;
  const fields = {
    ...options,
    ...model.settings,
    columns,
    horizon,
    shown_columns,
    name: model.name,
    task: "backtest",
  };
  return { scores: await scoresOf(await post("jobs", form(file, fields))), ofCopy: true };
});

/** { scores, ofCopy }, or null where no fair test is possible. `onJob` is given a job's card. */
export function scores(onJob) {
  showCard = onJob;
  const answer = test();
  if (running) onJob(running.card);
  return answer;
}

async function scoresOf(started) {
  const { card, ended } = follow(started);
  running = { id: started.id, card };
  showCard(card);
  const job = await ended.finally(() => running?.id === started.id && (running = null));
  try {
    if (job.state === "succeeded") return await get(`jobs/${job.id}/scores`);
    throw new ServiceError(job.error ?? { code: "cancelled", detail: "The test was cancelled." });
  } finally {
    discard(job); // The scores hold the user's values.
  }
}
