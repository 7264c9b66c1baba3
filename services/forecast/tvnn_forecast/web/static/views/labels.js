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
import { reference, state, update } from "../core/state.js";
import { timesOf, writeTime } from "../core/time.js";
import { heading, noVariables, ofSubject, newNotices, withData } from "./common.js";
import { labelsForm, tuning, tuningNotices } from "./tuning.js";

const UNTESTED = "Nobody knows how often its labels are right, so no probabilities are shown.";

export const labels = withData([
  [["onlySubject"], () => heading(ofSubject("Labels"), download)],
  [[], labelsForm],
  [["model", "variables", "classifier", "jobs"], render],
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
  const answer = await answers.labels();
  if (!answer.classifier)
    return [
      tuning(false) ?? hint(answer.notices[0].message),
      classifiers(answer),
      timelines(own, [], []),
    ];
  const patterns = withUserLabels(answer.patterns, subject);
  const sureness = ({ unfamiliar, probabilities, label }) =>
    answer.f1 == null || unfamiliar ? "" : chance(probabilities[label]);
  const predicted = patterns.map((each) => ({
    ...each,
    label: each.unfamiliar ? UNFAMILIAR : each.label,
    note: sureness(each),
  }));
  return [
    classifiers(answer),
    reliability(answer, predicted),
    timelines(own, predicted, answer.labels),
    collapsible("Each segment, as a table", () => segments(predicted, own.length > 0)),
    notices(newNotices([...tuningNotices(answer.classifier), ...answer.notices])),
    tuning(true),
  ];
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
  const label = classifier ? "Classifier" : "Classifier from other data";
  return el("div", { class: "fields" }, field(label, control));
}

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
  const rows = predicted.map(({ start, end, own, label, note }) => [
    writeTime(start),
    writeTime(end),
    ...(withOwn ? [own] : []),
    note ? `${label} (${note})` : label,
  ]);
  return table("Segments", ["From", "To", ...(withOwn ? ["Your label"] : []), "Predicted"], rows);
}

async function download() {
  const { classifier, notices: why } = await answers.labels();
  if (!classifier) return why;
  const [records, reported] = [[], []];
  for (const series of answers.inScope()) {
    const asked =
      series === state.subject
        ? answers.labels()
        : post("regimes", answers.labelsRequest(series, reference(classifier)));
    const answer = await asked.catch((error) => {
      if (error.status !== 422) throw error;
      return { patterns: [], notices: [leftOut(series, error.message)] };
    });
    reported.push(...newNotices(answer.notices));
    for (const { start, end, own, label, probabilities, unfamiliar } of withUserLabels(
      answer.patterns,
      series,
    )) {
      const chances = Object.entries(probabilities).map(([name, p]) => [`p(${name})`, p]);
      records.push({
        ...(series.id && { id: series.id }),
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
