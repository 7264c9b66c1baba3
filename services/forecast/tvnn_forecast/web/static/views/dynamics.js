// Regimes and change points on the timeline, one segment's operator, and the series' modes.

import { charts } from "../charts/charts.js";
import { eigenvalues } from "../charts/eigenvalues.js";
import { heatmap } from "../charts/heatmap.js";
import { timeline } from "../charts/timeline.js";
import * as answers from "../core/answers.js";
import { el, put } from "../core/dom.js";
import { number } from "../core/format.js";
import { hint, notices, section, stack } from "../core/parts.js";
import { state } from "../core/state.js";
import { writeTime } from "../core/time.js";
import { modes } from "./modes.js";
import { NEEDS, missing, noVariables, ofSubject, unsaid } from "./needs.js";

const MOST_CHANGES_LISTED = 40;

export const dynamics = {
  keys: [...NEEDS, "variables"],
  render: (view) => missing() ?? render(view),
};

async function render({ meanwhile }) {
  if (state.variables.length === 0) return noVariables();
  const answer = await answers.dynamics();
  // A large classifier can take a minute, and the rest does not wait for it.
  const slow = setTimeout(
    () =>
      meanwhile(
        view(answer, { patterns: [], labels: [], notices: [{ message: "Naming the regimes…" }] }),
      ),
    1000,
  );
  const regimes = await answers
    .regimes()
    .catch((error) => ({ patterns: [], labels: [], notices: [error] }));
  clearTimeout(slow);
  return view(answer, regimes);
}

function view(answer, regimes) {
  const { matrices, change_points: changes } = answer;
  const slider = el("input", {
    id: "segment",
    type: "range",
    min: 0,
    max: matrices.length - 1,
    value: matrices.length - 1,
  });
  const label = el("label", { for: "segment" });
  const operator = el("div", { class: "columns" });
  const line = timeline(answer, regimes, {
    chosen: () => slider.valueAsNumber,
    choose: (segment) => ((slider.value = segment), showSegment()),
  });
  const chart = charts([line.plot], { keys: line.keys, height: 230 });
  const limit = usualSize(matrices);

  function showSegment() {
    const segment = matrices[slider.valueAsNumber];
    const place = `Segment ${number(slider.valueAsNumber + 1)} of ${number(matrices.length)}`;
    label.textContent = `${place}: ${writeTime(segment.start)} to ${writeTime(segment.end)}${line.regimeAt(segment.end)}`;
    put(operator, heatmap(segment.matrix, limit), eigenvalues(segment));
    chart.redraw();
  }

  slider.addEventListener("input", showSegment);
  if (matrices.length) showSegment();
  const [absent, others] = [true, false].map((wanted) =>
    regimes.notices.filter((notice) => (notice.code === "no_classifier") === wanted),
  );
  return [
    stack(
      el("h2", {}, ofSubject("Dynamics")),
      el("p", { id: "changes" }, describeChanges(changes)),
    ),
    stack(
      chart.node,
      regimes.classifier &&
        hint(`Regimes are named by the classifier “${regimes.classifier.name}”. ${regimes.tested}`),
      absent.map((notice) => hint(notice.message)),
    ),
    notices(unsaid([...answer.notices, ...others])),
    section("Rhythms and trends", modes(answer)),
    matrices.length > 0 &&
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
