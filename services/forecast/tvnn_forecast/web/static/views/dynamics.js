// Change points on the timeline, one segment's operator, and the series' modes.

import { charts } from "../charts/charts.js";
import { eigenvalues } from "../charts/eigenvalues.js";
import { heatmap } from "../charts/heatmap.js";
import { OBSERVED, history, historyPlot, recordings } from "../charts/history.js";
import { INK } from "../charts/palette.js";
import { rule, shade } from "../charts/plot.js";
import { extent } from "../charts/timeline.js";
import * as answers from "../core/answers.js";
import { el, put } from "../core/dom.js";
import { drafts } from "../core/drafts.js";
import { number } from "../core/format.js";
import { hint, notices, section, stack, verdict } from "../core/parts.js";
import { state } from "../core/state.js";
import { writeTime } from "../core/time.js";
import { modes } from "./modes.js";
import { noVariables, notSearched, ofSubject, newNotices, withData } from "./common.js";

const MOST_CHANGES_LISTED = 12;
const CHANGE = { label: "Change point", stroke: "#000", dash: [5, 3] };
const CHOSEN = { label: "Chosen segment", fill: `${INK}55` };

export const dynamics = withData([
  [[], () => el("h2", {}, ofSubject("Dynamics"))],
  [["model", "variables"], render],
]);

async function render() {
  if (state.variables.length === 0) return noVariables();
  const answer = await answers.dynamics();
  const { matrices, change_points: changes } = answer;
  const extents = matrices.map(extent);
  const draft = `segment of ${state.subject.id}`;
  const segmentAt = (x) =>
    Math.max(
      0,
      extents.findLastIndex(([from]) => from <= x),
    );
  const slider = el("input", { id: "segment", type: "range", min: 0, max: matrices.length - 1 });
  const label = el("label", { for: "segment" });
  const operator = el("div", { class: "columns" });
  const limit = usualSize(matrices);
  const past = historyPlot(state.variables[0]);
  const plot = {
    ...past,
    behind(u) {
      shade(u, ...extents[slider.valueAsNumber], CHOSEN.fill);
      for (const time of changes)
        rule(u, history().axis.position(time), CHANGE.stroke, CHANGE.dash);
    },
    onPick: (at) => choose(segmentAt(past.x[at])),
  };
  const keys = [OBSERVED, ...(changes.length ? [CHANGE] : []), CHOSEN];
  const chart = charts([plot], { keys, views: recordings(), height: 230 });

  function show(at) {
    const { start, end, matrix } = matrices[(slider.value = at)];
    const place = `Segment ${number(at + 1)} of ${number(matrices.length)}`;
    label.textContent = `${place}: ${writeTime(start)} to ${writeTime(end)}`;
    put(operator, heatmap(matrix, limit), eigenvalues(matrices[at]));
    chart.redraw();
  }

  function choose(at) {
    drafts.set(draft, extents[at][0]);
    show(at);
  }

  slider.addEventListener("input", () => choose(slider.valueAsNumber));
  show(segmentAt(drafts.get(draft) ?? Infinity));
  const unsearched = notSearched(answer.notices);
  return [
    verdict("changes", unsearched?.message ?? describeChanges(changes)),
    chart.node,
    notices(newNotices(answer.notices.filter((notice) => notice !== unsearched))),
    section("Cycles and trends of all variables together", modes(answer)),
    stack(
      el("div", { class: "field" }, label, slider),
      hint("Move the slider, or click on the timeline."),
      operator,
    ),
  ];
}

function describeChanges(changes) {
  if (changes.length === 0) return "No change point was found in the way the series moves.";
  const listed = changes.slice(-MOST_CHANGES_LISTED).map(writeTime).join(", ");
  const which = changes.length > MOST_CHANGES_LISTED ? `; the newest ${MOST_CHANGES_LISTED}` : "";
  const times = changes.length === 1 ? "once" : `${number(changes.length)} times`;
  return `The way the series moves changes ${times}${which}: at ${listed}.`;
}

/** The largest entry of a typical matrix. One wild segment must not wash out the rest. */
function usualSize(matrices) {
  const largest = Float64Array.from(matrices, ({ matrix }) =>
    Math.max(...matrix.flat().map(Math.abs)),
  );
  return Number(largest.sort()[Math.floor(largest.length * 0.75)]?.toPrecision(2)) || 1;
}
