// One job as a card with its progress, followed until it ends.

import { get, remove, sleep } from "../core/api.js";
import { el } from "../core/dom.js";
import { percent } from "../core/format.js";
import { button } from "../core/parts.js";

const POLL_SECONDS = 0.5;
const OFFLINE_SECONDS = 3;

export const isActive = (job) => job.state === "queued" || job.state === "running";

export const jobTitle = (job) => `${job.task === "train" ? "Training" : "Testing"} “${job.name}”`;

/** { card, ended }: `ended` resolves to the job in its final state. */
export function follow(job) {
  const bar = el("progress", { max: 1, "aria-label": jobTitle(job) });
  const stage = el("span", { class: "hint" });
  const cancel = button("Cancel", stop, { class: "small" });
  const card = el(
    "div",
    { class: "job", tabindex: -1 },
    el("strong", {}, jobTitle(job)),
    bar,
    el("div", { class: "row" }, stage, cancel),
  );

  async function stop() {
    cancel.disabled = true;
    await remove(`jobs/${job.id}`).catch((error) => (stage.textContent = error.message));
    cancel.disabled = false;
  }

  async function poll(now) {
    while (isActive(now)) {
      bar.value = now.progress;
      stage.textContent =
        now.state === "queued" ? "Waiting for its turn" : `${percent(now.progress)} · ${now.stage}`;
      await sleep(POLL_SECONDS);
      now = await get(`jobs/${job.id}`).catch(async (error) => {
        if (["unknown_job", "unauthorized"].includes(error.code)) throw error;
        stage.textContent = "Waiting for the service…";
        await sleep(OFFLINE_SECONDS);
        return now;
      });
    }
    return now;
  }

  return { card, ended: poll(job) };
}
