// The chance that a variable passes a value.

import { el } from "../core/dom.js";
import { chance, duration, number } from "../core/format.js";
import { select, verdict } from "../core/parts.js";
import { sampling, state, update } from "../core/state.js";

export const passing = ({ above, below }) =>
  above == null ? `below ${number(below, 9)}` : `above ${number(above, 9)}`;

export function thresholdForm() {
  const { threshold, variables } = state;
  const names = [...new Set([...variables, ...(threshold ? [threshold.column] : [])])];
  const control = (id, label) => ({
    id: `threshold-${id}`,
    "aria-label": label,
    class: "small",
    onchange,
  });
  const column = select(control("column", "Variable"), names, threshold?.column);
  const side = select(
    control("side", "Side"),
    ["above", "below"],
    threshold?.below == null || "below",
  );
  const value = el("input", {
    ...control("value", "Threshold"),
    type: "number",
    step: "any",
    placeholder: "a value",
    value: threshold?.above ?? threshold?.below,
  });
  function onchange() {
    const given = value.value && { column: column.value, [side.value]: value.valueAsNumber };
    update({ threshold: given || null });
  }
  return (
    names.length > 0 && el("div", { class: "row" }, "Chance that", column, "goes", side, value)
  );
}

export function thresholdVerdict(answer) {
  const { step } = sampling();
  // A variable that ends before the others is forecast from its own last value.
  const late = answer.by_step.filter((share) => share != null).length - state.horizon;
  const since = late > 0 ? `, or in the ${duration(late, step)} since its last value,` : "";
  const within = duration(state.horizon, step) + since;
  return verdict(
    "chance",
    `The chance that ${answer.column} is ${passing(answer)} at some time in the next ${within} is `,
    el("strong", {}, chance(answer.any)),
    ".",
  );
}
