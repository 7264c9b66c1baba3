// What the views share: the wait for data, the heading, and the choice of subjects.

import { action } from "../controls/action.js";
import { el } from "../core/dom.js";
import { count } from "../core/format.js";
import { select, waiting } from "../core/parts.js";
import { state, update } from "../core/state.js";

/** A view whose parts, each [keys, render], are drawn once a file has been read. */
export function withData(parts, empty = () => waiting("First choose a file or an example.")) {
  const before = () => {
    if (state.isReading) return waiting("Reading the file…");
    return state.file ? waiting("The file could not be read. The Data tab says why.") : empty();
  };
  return [
    { keys: ["file", "reading", "isReading"], render: () => !state.reading && before() },
    ...parts.map(([keys, render]) => ({
      keys: ["reading", "subject", ...keys],
      render: (view) => state.reading && render(view),
    })),
  ];
}

/** A title, with a button that downloads the view's table. */
export const heading = (title, download) =>
  el(
    "div",
    { class: "spread" },
    el("h2", {}, title),
    el("div", { class: "row" }, scope(), action("Download CSV", download, { class: "small" })),
  );

/** A part that holds this depends on `onlySubject`. */
export function scope() {
  const { reading, onlySubject, tab } = state;
  const choices = [`All ${count(reading.series.length, "subject")}`, `Only ${subjectName()}`];
  const onchange = ({ target }) => update({ onlySubject: target.selectedIndex === 1 });
  const attributes = {
    id: `${tab}-scope`,
    class: "small",
    "aria-label": "Subjects to include",
    onchange,
  };
  return reading.series.length > 1 && select(attributes, choices, choices[Number(onlySubject)]);
}

export const noVariables = () => waiting("Tick a variable to plot.");

/** Leaves out what the Data tab has already said. */
export function newNotices(notices) {
  const shown = new Set(state.reading.notices.map((notice) => notice.message));
  return notices.filter((notice) => !shown.has(notice.message));
}

/** A bare number would not say what it counts, so it gets its column's name: "recording 1". */
export const subjectName = (id = state.subject.id) =>
  /^\d+$/.test(id) ? [...state.layout.id_columns, id].join(" ") : id;

export const ofSubject = (title) => (state.subject.id ? `${title}: ${subjectName()}` : title);

/** The notice that a series was too short to look for change points in, if there is one. */
export const notSearched = (notices) =>
  notices.find(({ code }) => code === "too_short_for_change_points");
