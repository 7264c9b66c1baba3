// What the user has typed, ticked or opened in a view. It outlasts a redrawing, until another file.

import { watch } from "./state.js";

export const drafts = new Map();

watch(["content"], () => drafts.clear());

/** An input or a select that gets back the value that the last one with its id was given. */
export function withDraft(control) {
  const value = drafts.get(control.id);
  const isOffered = !control.options || [...control.options].some((each) => each.value === value);
  if (value !== undefined && isOffered) control.value = value;
  control.addEventListener("input", () => drafts.set(control.id, control.value));
  return control;
}
