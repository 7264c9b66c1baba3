// A classifier's labels, beside the user's own.

import { charts } from "../charts/charts.js";
import { OBSERVED, recordings } from "../charts/history.js";
import { UNFAMILIAR, labelKeys, shadedPlot } from "../charts/timeline.js";
import * as answers from "../core/answers.js";
import { post } from "../core/api.js";
import { el } from "../core/dom.js";
import { leftOut, saveRecords } from "../core/files.js";
import { chance, count, number } from "../core/format.js";
import { field, collapsible, hint, notices, select, stack, table } from "../core/parts.js";
import { PATTERNS, reference, state, update } from "../core/state.js";
import { timesOf, writeTime } from "../core/time.js";
import { heading, noVariables, ofSubject, newNotices, withData } from "./common.js";
import { labelsForm, tuning, tuningNotices } from "./tuning.js";

const UNTESTED = "Nobody knows how often its labels are right, so no probabilities are shown.";
const FEWEST_ROWS = 16;

export const labels = withData([
  [["onlySubject"], () => heading(ofSubject("Labels"), download)],
  [["model", "variables", "classifier", "window", "jobs"], render],
  [[], labelsForm],
  [["jobs"], tuning],
]);

const ownLabels = (series) => state.reading.labels?.[state.reading.series.indexOf(series)];

/** Each pattern with `own`: the commonest of the user's labels in its rows. */
function withUserLabels(patterns, series) {
  const own = ownLabels(series) ?? [];
  const rowOf = new Map(timesOf(series).map((time, row) => [time, row]));
  return patterns.map((pattern) => {
    const given = own.slice(rowOf.get(pattern.start), rowOf.get(pattern.end) + 1).filter(Boolean);
    const times = (label) => given.filter((each) => each === label).length;
    return { ...pattern, own: given.toSorted((a, b) => times(b) - times(a))[0] };
  });
}

async function render({ meanwhile, part }) {
  const { subject, variables } = state;
  if (variables.length === 0) return noVariables();
  const times = timesOf(subject);
  const own = (ownLabels(subject) ?? []).flatMap((label, row) =>
    label ? [{ label, start: times[row], end: times[row] }] : [],
  );
  if (own.length && !part.querySelector(".plot")) meanwhile(timelines(own, [], []));
  const answer = await answers.labels().catch(unlabelled);
  if (!answer.classifier)
    return [notices(answer.notices), controls(answer), timelines(own, [], [])];
  const confidence = ({ unfamiliar, probabilities, label }) =>
    answer.f1 == null || unfamiliar ? "" : chance(probabilities[label]);
  const predicted = withUserLabels(answer.patterns, subject).map((each) => ({
    ...each,
    label: each.unfamiliar ? UNFAMILIAR : each.label,
    note: confidence(each),
  }));
  const shown =
    answer.classifier.name === PATTERNS
      ? [...byVariable(answer, predicted), timelines(own, [], [])]
      : [reliability(answer, predicted), timelines(own, predicted, answer.labels)];
  return [
    controls(answer),
    ...shown,
    collapsible("Each segment, as a table", () => segments(predicted, own.length > 0)),
    notices(newNotices([...tuningNotices(answer.classifier), ...answer.notices])),
  ];
}

/** A series that is refused, as one of too few rows is, has a reason in place of labels. */
function unlabelled(error) {
  if (error.status !== 422) throw error;
  return { choices: [], patterns: [], notices: [error] };
}

function controls(answer) {
  const hasWindow = answer.classifier ? answer.classifier.name === PATTERNS : state.window;
  const fields = [classifiers(answer), hasWindow && windowField()].filter(Boolean);
  return fields.length > 0 && el("div", { class: "fields" }, fields);
}

function classifiers({ choices, classifier }) {
  if (choices.length < (classifier ? 2 : 1)) return null;
  const isAlone = ({ name }) => choices.filter((each) => each.name === name).length === 1;
  const items = choices.map((each) => [
    reference(each),
    isAlone(each) ? each.name : reference(each),
  ]);
  const onchange = ({ target }) => update({ classifier: target.value || null });
  const all = classifier ? items : [["", "Choose one"], ...items];
  const control = select({ id: "classifier", onchange }, all, classifier && reference(classifier));
  return field(classifier ? "Classifier" : "Classifier from other data", control);
}

function windowField() {
  const input = el("input", {
    id: "window",
    type: "number",
    min: FEWEST_ROWS,
    placeholder: "256",
    value: state.window,
    onchange: () => input.reportValidity() && update({ window: input.valueAsNumber || null }),
  });
  return field("Rows in a window", input);
}

/** The built-in classifier labels each variable apart. */
function byVariable({ tested, labels: known }, predicted) {
  const spansOf = (name) => predicted.filter(({ column }) => column === name);
  const plots = state.variables.map((name) => {
    const newest = spansOf(name).at(-1);
    const title = `${name}: ${newest ? withNote(newest) : "too few values"}`;
    return { ...shadedPlot(name, spansOf(name), known), title };
  });
  const keys = [OBSERVED, ...labelKeys(predicted, known)];
  return [
    stack(
      el(
        "p",
        { id: "tested", class: "message verdict" },
        `Labels from the built-in classifier “${PATTERNS}”. ${tested}`,
      ),
      hint(
        "It learned from simulations alone, so expect less on real data. Each title gives the label of that variable’s newest window.",
      ),
    ),
    charts(plots, { keys, views: recordings(), height: 170 }).node,
  ];
}

const withNote = ({ label, note }) => (note ? `${label} (${note})` : label);

function reliability({ classifier, f1, tested, subject }, patterns) {
  const compared = patterns.filter((each) => each.own);
  const agreeing = compared.filter((each) => each.own === each.label).length;
  const whole = subject && (subject.unfamiliar ? UNFAMILIAR.toLowerCase() : subject.label);
  return stack(
    el(
      "p",
      { id: "tested", class: f1 == null ? "message error" : "message verdict" },
      `Labels from the classifier “${classifier.name}”. ${tested} `,
      f1 == null && `${UNTESTED} `,
      whole && `It calls this subject ${whole}.`,
    ),
    hint(
      f1 != null && "Macro-F1 runs from 0 to 1, where 1 means that every label was right. ",
      compared.length > 0 &&
        `It agrees with your labels in ${number(agreeing)} of ${count(compared.length, "segment")} here, which flatters it if it was tuned on them.`,
    ),
  );
}

function timelines(own, predicted, known) {
  const [name] = state.variables;
  const names = [...new Set([...known, ...(state.reading.labels?.flat() ?? [])])]
    .filter(Boolean)
    .sort();
  const plots = Object.entries({ "Your labels": own, "Predicted labels": predicted })
    .filter(([, spans]) => spans.length)
    .map(([title, spans]) => ({
      ...shadedPlot(name, spans, names),
      title: `${title}, over ${name}`,
    }));
  const keys = [OBSERVED, ...labelKeys([...own, ...predicted], names)];
  return plots.length > 0 && charts(plots, { keys, views: recordings(), height: 180 }).node;
}

function segments(predicted, withOwn) {
  const cells = {
    ...(predicted[0].column != null && { Variable: ({ column }) => column }),
    From: ({ start }) => writeTime(start),
    To: ({ end }) => writeTime(end),
    ...(withOwn && { "Your label": ({ own }) => own }),
    Predicted: withNote,
  };
  const rows = predicted.map((each) => Object.values(cells).map((cell) => cell(each)));
  return table("Segments", Object.keys(cells), rows);
}

async function download() {
  const { classifier, notices: why } = await answers.labels();
  if (!classifier) return why;
  const [records, reported] = [[], []];
  for (const series of answers.inScope()) {
    const asked = post("regimes", answers.labelsRequest(series, reference(classifier)));
    const answer = await asked.catch((error) => {
      if (error.status !== 422) throw error;
      return { patterns: [], notices: [leftOut(series, error.message)] };
    });
    reported.push(...newNotices(answer.notices));
    for (const pattern of withUserLabels(answer.patterns, series)) {
      const { column, start, end, own, label, probabilities, unfamiliar } = pattern;
      const chances = Object.entries(probabilities).map(([name, p]) => [`p(${name})`, p]);
      records.push({
        ...(series.id && { id: series.id }),
        ...(column != null && { column }),
        start,
        end,
        ...(state.reading.labels && { your_label: own }),
        label,
        ...Object.fromEntries(chances),
        unfamiliar,
        classifier_f1: answer.f1 ?? "untested",
      });
    }
  }
  await saveRecords(records, "labels.csv");
  return reported;
}
