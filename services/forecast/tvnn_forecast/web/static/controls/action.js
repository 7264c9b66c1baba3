// Buttons that take a while. What they have to say appears at the foot of the window, where no
// redrawing of a view can wipe it.

import { byId, put } from "../core/dom.js";
import { button, failure, hint, notices } from "../core/parts.js";
import { watch } from "../core/state.js";

const MOST_NOTICES = 10;

watch(["tab", "file"], () => say(null));

/** `act` may give a list of notices. */
export function action(label, act, attributes) {
  return button(label, ({ target }) => perform(target, act), attributes);
}

export async function perform(target, act) {
  if (target.ariaBusy) return;
  target.ariaBusy = "true";
  say(null);
  const slow = setTimeout(() => say(hint("Working…")), 500);
  const said = await act().then((list) => notices(list?.slice(0, MOST_NOTICES) ?? []), failure);
  clearTimeout(slow);
  say(said);
  target.ariaBusy = null;
}

function say(message) {
  put(byId("outcome"), message && [message, button("Close", () => say(null), { class: "small" })]);
}
