// The forecast in each form, its plot, the examples, and the settings that reproduce it.

import { forecastKeys, forecastPlot, recent } from "../charts/forecast.js";
import { picture } from "../charts/png.js";
import { action } from "../controls/action.js";
import { forecast, forecastRequest, inScope } from "../core/answers.js";
import { ServiceError } from "../core/api.js";
import { el } from "../core/dom.js";
import { withDraft } from "../core/drafts.js";
import {
  asJson,
  exampleFile,
  fileName,
  forecastsOf,
  save,
  saveExport,
  saveForecasts,
} from "../core/files.js";
import { count } from "../core/format.js";
import { field, hint, select, stack } from "../core/parts.js";
import { command, recipe } from "../core/recipe.js";
import { reference, state, targets } from "../core/state.js";
import { forecastTitle } from "./forecast.js";
import { scope, withData } from "./common.js";

export const download = [
  ...withData([
    [["model", "onlySubject"], cards],
    [["model", "horizon", "threshold", "nowcast"], settings],
  ]),
  { keys: ["examples"], render: examples },
];

function cards() {
  return [
    stack(
      el("h2", {}, "Download"),
      hint("Scores, growth, rhythms, regimes and labels have a download on their own tabs."),
    ),
    el("div", { class: "cards" }, numbers(), plot(), isWeekly() && flusight()),
  ];
}

/** `actions` maps a button's label to a function that saves a file, and may return notices. */
function card(title, content, actions) {
  const buttons = Object.entries(actions).map(([label, act]) => action(label, act));
  return el(
    "div",
    { class: "card" },
    el("h3", {}, title),
    content,
    el("div", { class: "row" }, buttons),
  );
}

function numbers() {
  const content = [
    hint(
      `${count(targets().length, "variable")}, with the 80% and 95% intervals, in full precision.`,
    ),
    scope(),
  ];
  return card("The forecast", content, {
    CSV: saveForecasts,
    async JSON() {
      const { results, left } = await forecastsOf(inScope());
      save(asJson(results.length === 1 ? results[0] : { results }), fileName("forecast.json"));
      return left;
    },
  });
}

function plot() {
  return card("The plot", hint("The ticked variables, with their recent history and intervals."), {
    async PNG() {
      const answer = await forecast();
      const plots = state.variables.map((name) => forecastPlot(answer, name));
      if (plots.length === 0) throw new ServiceError({ detail: "Tick a variable to plot." });
      const [{ min, max }] = recent(plots[0]);
      const heading = `${forecastTitle()} (model ${reference(answer.model)})`;
      save(
        await picture(plots, { heading, keys: forecastKeys(answer), range: { min, max } }),
        fileName("forecast.png"),
      );
    },
  });
}

const isWeekly = () =>
  state.reading.step.kind === "calendar" &&
  state.reading.step.unit === "week" &&
  state.reading.step.size === 1;

function flusight() {
  const { reading, variables, platform } = state;
  const names = targets();
  const usual = names.find((name) => /^(value|observation)$/i.test(name)) ?? variables[0];
  const column = withDraft(select({ id: "flusight-column" }, names, usual));
  const target = withDraft(select({ id: "flusight-target" }, platform.hubverse_targets));
  const location =
    reading.series.length === 1 &&
    withDraft(
      el("input", {
        id: "flusight-location",
        value: reading.series[0].id,
        placeholder: "For example US or 06",
      }),
    );
  const paths = el("input", { id: "flusight-samples", type: "checkbox" });
  const content = [
    hint("The hub’s 23 quantiles for every location, up to four weeks ahead."),
    names.length > 1 && field("Variable", column),
    field("Target", target),
    location && field("Location", location),
    el("label", { class: "check" }, paths, el("span", {}, "Add 100 sample trajectories")),
  ];
  return card("A FluSight submission", content, {
    async "FluSight CSV"() {
      if (location && !location.value.trim())
        throw new ServiceError({ detail: "Give the location’s code." });
      const subjects = location
        ? [{ ...reading.series[0], id: location.value.trim() }]
        : reading.series;
      const { forecasts, left } = await forecastsOf(subjects, {
        quantiles: platform.hubverse_levels,
        ...(paths.checked && { samples: 100 }),
      });
      const body = {
        forecasts,
        format: "hubverse",
        series: subjects.map((series) => forecastRequest(series).series),
        target: target.value,
        column: column.value,
      };
      return [...(await saveExport(body, fileName("flusight.csv"))), ...left];
    },
  });
}

function settings() {
  const content = [
    hint(
      "The file’s checksum, how it was read, and the model’s version and settings. With the same models at hand, this command gives the same numbers:",
    ),
    el("pre", { id: "command", tabindex: 0 }, command()),
  ];
  return card("To reproduce it", content, {
    Settings: async () => save(asJson(recipe(), 2), fileName("settings.json")),
  });
}

function examples() {
  const actions = state.examples.map((example) => [
    `${example.name}.csv`,
    async () => save(await exampleFile(example), `${example.name}.csv`),
  ]);
  return card(
    "Example data",
    hint(
      "Simulated tables, in the plainest layout: time first, then one column for each variable.",
    ),
    Object.fromEntries(actions),
  );
}
