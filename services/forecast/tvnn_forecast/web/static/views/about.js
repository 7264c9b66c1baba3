// The chosen model, in plain words.

import { el } from "../core/dom.js";
import { count, duration, percent } from "../core/format.js";
import { folded, hint, stack } from "../core/parts.js";
import { BASE, reference, state } from "../core/state.js";

const LEAST_GAIN = 0.005; // Less would be written as 0%.

/** Where the forecast comes from, and what training gained. */
export function origin() {
  const { model } = state;
  if (model.name === BASE) return "From the pretrained model.";
  const source = model.source ? `, trained on ${model.source}` : "";
  return `From the model “${model.name}”${source}. ${gained(model.validation)}`;
}

export function gained({ gain, skill }) {
  const than = (share, other) =>
    `On data held back in training, its error was ${percent(Math.abs(share))} ${share > 0 ? "below" : "above"} that of ${other}.`;
  if (gain == null) return skill == null ? "" : than(skill, "repeating the last value");
  if (Math.abs(gain) < LEAST_GAIN) return "Training gained nothing over the pretrained model.";
  return than(gain, "the pretrained model");
}

export function aboutModel() {
  const { model, reading } = state;
  const learned =
    model.name === BASE
      ? "It learned from simulated epidemics, growth curves, rhythms and body signals, and has never seen your data."
      : `It was trained on ${count(model.training_rows, "row")}, to see ${duration(model.horizon, reading.step)} ahead.`;
  const paragraphs = [
    `${learned} For each forecast it reads up to the newest ${count(model.context, "row")}, works out how they have been moving, and carries that on.`,
    "The line is its best guess: the truth is as likely to lie above it as below. The truth should fall in the darker band 8 times in 10, and in the lighter band 19 times in 20. Performance shows whether it did on your data.",
    "It cannot foresee what has left no trace in the rows, such as a new treatment or a new variant.",
  ];
  return stack(
    paragraphs.map((text) => el("p", {}, text)),
    folded("For specialists", () => hint(`${reference(model)}. ${model.summary ?? ""}`)),
  );
}
