// The result tabs. A view is a list of parts, each drawn when it is shown and again when something
// that it depends on changes. So a view's controls stay while its answer is on its way, or fails.

import { discardCharts } from "../charts/charts.js";
import { byId, el, redraw } from "../core/dom.js";
import { button, failure, waiting } from "../core/parts.js";
import { isCurrent, snapshot, state, update, watch } from "../core/state.js";

const LONGEST_CLICK = 1000;
let clickOver = null;

/** `views` maps a tab's name to its parts: { keys, render }. `render` may be async. */
export function setUpTabs(views) {
  const names = Object.keys(views);
  for (const [at, name] of names.entries()) {
    const [tab, panel] = [byId(`tab-${name}`), byId(name)];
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
    const select = () => {
      panel.hidden = state.tab !== name;
      tab.ariaSelected = `${!panel.hidden}`;
      tab.tabIndex = panel.hidden ? -1 : 0;
    };
    watch(["tab"], select);
    select();
    for (const part of views[name]) mountPart(panel, part);
  }
  // Pressing a button ends the typing in a field. A redrawing just then would swallow the click.
  byId("results").addEventListener("mousedown", () => {
    clickOver = new Promise((resolve) => {
      addEventListener("mouseup", () => setTimeout(resolve), { once: true });
      setTimeout(resolve, LONGEST_CLICK);
    });
  });
}

/** On a phone the results lie below the steps. */
export function reveal() {
  const results = byId("results");
  if (matchMedia("(max-width: 52rem)").matches || results.getBoundingClientRect().top < 0)
    results.scrollIntoView();
}

function mountPart(panel, { keys, render }) {
  const part = panel.appendChild(el("div", { class: "part" }));
  let drawnFor = null;

  // A field that is taken away sends what it holds. So a redrawing waits for the typing to end, and
  // then for Tab to move the focus.
  let edited = null;
  let held = null;
  part.addEventListener("input", ({ target }) => (edited = target));
  for (const type of ["change", "focusout"])
    part.addEventListener(type, ({ target }) => setTimeout(endEdit, 0, target));

  async function endEdit(field) {
    await clickOver;
    if (field !== edited) return;
    edited = null;
    held?.();
  }

  function show(content) {
    held = edited && (() => show(content));
    if (held) return;
    discardCharts(part);
    redraw(part, content);
  }

  function setBusy(isBusy) {
    part.classList.toggle("busy", isBusy);
    panel.ariaBusy = `${panel.querySelector(".busy") !== null}`;
  }

  async function draw() {
    const values = (drawnFor = snapshot(keys));
    setBusy(true);
    await clickOver;
    if (drawnFor !== values) return;
    const showIfCurrent = (content) => drawnFor === values && show(content);
    // Plots that are about to change are dimmed; anything else gives way to a word of waiting.
    const slow = setTimeout(
      () => showIfCurrent(waiting("Working…")),
      part.querySelector(".plot") ? 2000 : 150,
    );
    const meanwhile = (content) => (clearTimeout(slow), showIfCurrent(content));
    try {
      meanwhile(await render({ meanwhile, part }));
    } catch (error) {
      meanwhile([failure(error), !error.isFinal && el("div", {}, button("Try again", draw))]);
      if (!error.code && drawnFor === values) reportError(error);
    }
    if (drawnFor === values) setBusy(false);
  }

  function refresh() {
    if (drawnFor && isCurrent(keys, drawnFor)) return;
    if (!panel.hidden) return void draw();
    drawnFor = edited = null;
    show(null);
  }

  watch(["tab", ...keys], refresh);
  refresh();
}
