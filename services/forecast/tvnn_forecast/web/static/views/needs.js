// What a view says while there is not yet enough to draw it.

import { submitTraining } from "../controls/training.js";
import { button, waiting } from "../core/parts.js";
import { state } from "../core/state.js";

export const NEEDS = ["reading", "isReading", "model", "subject", "training"];

export const trainButton = () => button("Train and forecast", submitTraining, { class: "primary" });

/** null once there are data and a model. */
export function missing() {
  const { reading, isReading, model, training, platform } = state;
  if (isReading) return waiting("Reading the file…");
  if (!reading) return waiting("First choose a file or an example.");
  if (model) return null;
  if (training) return waiting("The model is being trained. Step 2 shows how far it is.");
  if (!platform.cannot_train)
    return waiting("This needs a model that has learned your data.", trainButton());
  if (reading.models.length) return waiting("Choose a model in step 2.");
  return waiting(
    "No stored model fits these columns and this time step, and this service cannot train one.",
  );
}

export const noVariables = () => waiting("Tick a variable to plot in step 3.");

/** Leaves out what the Data tab has already said. */
export function unsaid(notices) {
  const said = new Set(state.reading.notices.map((notice) => notice.message));
  return notices.filter((notice) => !said.has(notice.message));
}

export const ofSubject = (title) => (state.subject.id ? `${title}: ${state.subject.id}` : title);
