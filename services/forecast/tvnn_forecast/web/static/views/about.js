// The chosen model, in plain words.

import { el } from "../core/dom.js";
import { count, duration, percent } from "../core/format.js";
import { collapsible, hint, stack } from "../core/parts.js";
import { BASE, reference, state } from "../core/state.js";

const LEAST_GAIN = 0.005; // Less would be written as 0%.

/** Where the forecast comes from, and what training gained. */
export function origin() {
  const { name, source } = state.model;
  if (name === BASE) return "From the pretrained model.";
  return `From the model “${name}”${source ? `, trained on ${source}` : ""}. ${describeGain(state.model)}`;
}

export function describeGain({
  unchanged,
  gain_on_columns,
  validation: { gain, skill, held_out },
}) {
  const data = held_out === "whole runs" ? "subjects" : "later rows";
  if (gain == null) return skill == null ? "" : compared(data, skill, "repeating the last value");
  if (unchanged)
    return "Training found nothing to improve, so it forecasts just as the pretrained model does.";
  // A gain of 0 does not say that the changes are useless: the older rows alone supported none.
  const sentences = [
    Math.abs(gain) < LEAST_GAIN
      ? `Training changed the model, but the ${data} held back could not show that this helps.`
      : compared(data, gain, "the pretrained model"),
    gain_on_columns && compared("whole columns", gain_on_columns, "the pretrained model"),
  ];
  return sentences.filter(Boolean).join(" ");
}

const compared = (data, share, other) =>
  `On ${data} held back in training, it did ${percent(Math.abs(share))} ${share < 0 ? "worse" : "better"} than ${other}.`;

export function aboutModel() {
  const { model } = state;
  const learned =
    model.name === BASE
      ? "It learned from simulated epidemics, growth curves, rhythms and body signals, and has never seen your data."
      : `It was trained on ${count(model.training_rows, "row")}, to see ${duration(model.horizon, model.step)} ahead.`;
  const paragraphs = [
    `${learned} For each forecast it reads up to the newest ${count(model.context, "row")}, works out how they have been moving, and carries that on.`,
    "The line is its best guess: the truth is as likely to lie above it as below. The truth should fall in the darker band 8 times in 10, and in the lighter band 19 times in 20. Performance shows whether it did on your data.",
    "It cannot foresee what has left no trace in the rows, such as a new treatment or a new variant.",
  ];
  return stack(
    paragraphs.map((text) => el("p", {}, text)),
    collapsible("For specialists", () => hint(`${reference(model)}. ${model.summary ?? ""}`)),
  );
}
