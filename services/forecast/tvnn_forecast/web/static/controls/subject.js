// The subject, from a sorted list that can be searched.

import { byId, el, put } from "../core/dom.js";
import { state, update, watch } from "../core/state.js";

const SEARCH_FROM = 8;
const { compare } = new Intl.Collator("en", { numeric: true });
let chosenId = null;
let listed = [];

const sorted = (reading) => reading.series.toSorted((one, other) => compare(one.id, other.id));

export const subjectIn = (reading) =>
  reading.series.find((series) => series.id === chosenId) ?? sorted(reading)[0];

export function setUpSubject() {
  byId("subject").addEventListener("change", ({ target }) => choose(listed[target.selectedIndex]));
  byId("subject-search").addEventListener("input", list);
  watch(["reading"], () => {
    const subjects = state.reading?.series.length ?? 0;
    byId("subject-field").hidden = subjects < 2;
    byId("subject-search").hidden = subjects < SEARCH_FROM;
    byId("subject-search").value = "";
    if (subjects > 1) list();
  });
}

function choose(subject) {
  chosenId = subject.id;
  update({ subject });
}

function list() {
  const wanted = byId("subject-search").value.trim().toLowerCase();
  const found = sorted(state.reading).filter(({ id }) => id.toLowerCase().includes(wanted));
  byId("subject-note").hidden = found.length > 0;
  listed = found.length ? found : [state.subject];
  const exact = listed.find(({ id }) => id.toLowerCase() === wanted);
  if (exact || !listed.includes(state.subject)) choose(exact ?? listed[0]);
  put(
    byId("subject"),
    listed.map((series) => el("option", { selected: series === state.subject }, series.id)),
  );
}
