// The choice of a label column, and the job that tunes a classifier on it.

import { action } from "../controls/action.js";
import { jobCard } from "../controls/jobs.js";
import { el } from "../core/dom.js";
import { hideJob, isActive, jobOf, startJob } from "../core/jobs.js";
import { freeName, stemOf } from "../core/names.js";
import { hint, section } from "../core/parts.js";
import { reference, state, update, watch } from "../core/state.js";
import { labelColumn } from "./options.js";

const noticesOf = new Map();

watch(["jobs", "reading"], () => {
  const job = jobOf("finetune");
  if (!job?.model) return;
  const reported = job.notices.filter(({ code }) => code !== "compact_base"); // The page offers no other.
  noticesOf.set(reference(job.model), reported);
  update({ classifier: reference(job.model) });
  hideJob(job);
});

export const tuningNotices = (classifier) => noticesOf.get(reference(classifier)) ?? [];

export const labelsForm = () =>
  section(
    "Your own labels",
    hint(
      "If a column names each row’s state, such as a gesture or a sleep stage, a classifier can learn those labels and give them to new recordings.",
    ),
    el("div", { class: "fields" }, labelColumn("labels-column")),
  );

/** The job's card, or the button that starts it. */
export function tuning() {
  const { platform, reading } = state;
  const job = jobOf("finetune");
  if (job && isActive(job)) return jobCard(job);
  if (!reading.labels) return null;
  if (platform.cannot_tune) return el("p", { class: "message" }, platform.cannot_tune);
  const start = action("Tune a classifier", tune, { class: "primary" });
  return [job?.error && jobCard(job), el("div", {}, start)];
}

/** Under the first name, from the file's and the column's, that the service finds free. */
async function tune() {
  const stem = `${stemOf(state.file)}-${state.layout.label_column}`;
  for (const taken = new Set(); ;) {
    const name = freeName(stem, (each) => taken.has(each));
    try {
      return await startJob("finetune", { name });
    } catch (error) {
      if (error.code !== "name_taken") throw error;
      taken.add(name);
    }
  }
}
