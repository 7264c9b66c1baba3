// Buttons that take a while. What they have to say appears at the foot of the window, where no
// redrawing of a view can wipe it.

import { byId, put } from "../core/dom.js";
import { button, failure, hint, notices } from "../core/parts.js";
import { watch } from "../core/state.js";

const MOST_NOTICES = 10;

watch(["tab", "file"], () => showOutcome(null));

/** `act` may give a list of notices. */
export function action(label, act, attributes) {
  return button(label, ({ target }) => perform(target, act), attributes);
}

export async function perform(target, act) {
  if (target.ariaBusy) return;
  target.ariaBusy = "true";
  showOutcome(null);
  const slow = setTimeout(() => showOutcome(hint("Working…")), 500);
  const outcome = await act().then((list) => notices(list?.slice(0, MOST_NOTICES) ?? []), failure);
  clearTimeout(slow);
  showOutcome(outcome);
  target.ariaBusy = null;
}

function showOutcome(message) {
  put(
    byId("outcome"),
    message && [message, button("Close", () => showOutcome(null), { class: "small" })],
  );
}
