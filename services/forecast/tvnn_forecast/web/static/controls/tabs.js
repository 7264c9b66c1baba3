// The result tabs. A view is drawn when it is shown, and again when something it depends on changes.

import { discardCharts } from "../charts/charts.js";
import { byId, put } from "../core/dom.js";
import { button, failure, waiting } from "../core/parts.js";
import { isCurrent, snapshot, state, update, watch } from "../core/state.js";

/** `views` maps a tab's name to { keys, render }. `render` may be async. */
export function setUpTabs(views) {
  const names = Object.keys(views);
  for (const [at, name] of names.entries()) {
    const tab = byId(`tab-${name}`);
    tab.addEventListener("click", () => update({ tab: name }));
    tab.addEventListener("keydown", (event) => {
      const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % names.length, Home: 0, End: -1 }[
        event.key
      ];
      if (to === undefined) return;
      event.preventDefault();
      update({ tab: names.at(to) });
      byId(`tab-${names.at(to)}`).focus();
    });
    const refresh = keepDrawn(name, views[name]);
    watch(["tab", ...views[name].keys], refresh);
    refresh();
  }
}

/** On a phone the results lie below the steps. */
export function reveal() {
  const results = byId("results");
  if (matchMedia("(max-width: 52rem)").matches || results.getBoundingClientRect().top < 0)
    results.scrollIntoView();
}

function keepDrawn(name, { keys, render }) {
  const [tab, panel] = [byId(`tab-${name}`), byId(name)];
  let drawnFor = null;

  function show(content) {
    const focused = panel.contains(document.activeElement) && document.activeElement.id;
    discardCharts(panel);
    put(panel, content);
    if (focused) byId(focused)?.focus({ preventScroll: true });
  }

  async function draw() {
    const values = (drawnFor = snapshot(keys));
    const showIfCurrent = (content) => drawnFor === values && show(content);
    panel.ariaBusy = "true";
    // Plots that are about to change are dimmed; anything else gives way to a word of waiting.
    const slow = setTimeout(
      () => showIfCurrent(waiting("Working…")),
      panel.querySelector(".plot") ? 2000 : 150,
    );
    const meanwhile = (content) => (clearTimeout(slow), showIfCurrent(content));
    try {
      meanwhile(await render({ meanwhile, redraw: draw }));
    } catch (error) {
      meanwhile([failure(error), waiting("", button("Try again", draw))]);
      if (!error.code) reportError(error);
    }
    if (drawnFor === values) panel.ariaBusy = "false";
  }

  return () => {
    const shown = state.tab === name;
    panel.hidden = !shown;
    tab.ariaSelected = `${shown}`;
    tab.tabIndex = shown ? 0 : -1;
    if (isCurrent(keys, drawnFor)) return;
    if (shown) return void draw();
    drawnFor = null;
    show(null);
  };
}
