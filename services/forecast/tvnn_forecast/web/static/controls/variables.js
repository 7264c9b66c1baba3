// The variables to plot. They outlast a change of options or model where they can.

import { byId, put } from "../core/dom.js";
import { state, targets, update, watch } from "../core/state.js";
import { picker } from "./picker.js";

const MOST_PLOTS = 12;
const FIRST_PLOTS = 3;
const ROWS_COMPARED = 1000;

export function setUpVariables() {
  watch(["reading", "model"], () => {
    byId("show").hidden = !state.reading;
    const names = state.reading ? targets() : [];
    const list = picker({
      id: "plotted",
      title: "Variables to plot",
      names,
      chosen: state.variables,
      most: MOST_PLOTS,
      onChange: (variables) => update({ variables }),
    });
    put(byId("variables"), names.length > 1 && list);
  });
}

export function variablesAmong(names, series) {
  const kept = state.variables.filter((name) => names.includes(name));
  return kept.length ? kept : firstToPlot(names, series);
}

/** Among many variables, those that move most for their size: a plate's first wells are blanks. */
function firstToPlot(names, { columns, values }) {
  if (names.length < 2 * FIRST_PLOTS) return names;
  if (names.length <= MOST_PLOTS) return names.slice(0, FIRST_PLOTS);
  const newest = values.slice(-ROWS_COMPARED);
  const movement = new Map(
    columns.map((name, at) => {
      const known = newest.map((row) => row[at]).filter((value) => value != null);
      const [low, high] = [Math.min(...known), Math.max(...known)];
      return [name, (high - low) / (Math.abs(high) + Math.abs(low)) || 0];
    }),
  );
  const most = names.toSorted((a, b) => movement.get(b) - movement.get(a)).slice(0, FIRST_PLOTS);
  return names.filter((name) => most.includes(name));
}
