// The forecast, the plot, the examples, and the settings that reproduce the result.

import { FORECAST_KEYS, forecastPlot, recent } from "../charts/forecast.js";
import { picture } from "../charts/png.js";
import { exampleFile } from "../controls/upload.js";
import { forecast, forecastRequest } from "../core/answers.js";
import { ServiceError } from "../core/api.js";
import { el, put } from "../core/dom.js";
import { asJson, fileName, forecastsOf, save, saveExport } from "../core/files.js";
import { count } from "../core/format.js";
import { button, failure, field, hint, notices } from "../core/parts.js";
import { command, recipe } from "../core/recipe.js";
import { reference, state } from "../core/state.js";
import { forecastTitle } from "./forecast.js";
import { NEEDS, missing } from "./needs.js";

const MOST_LEFT_OUT_SHOWN = 10;

export const download = { keys: [...NEEDS, "horizon", "variables", "examples"], render };

function render() {
  const absent = missing();
  const cards = absent ? [examples()] : [numbers(), plot(), isWeekly() && flusight(), examples()];
  return [
    absent ?? el("h2", {}, "Download"),
    el("div", { class: "cards" }, cards),
    !absent && settings(),
  ];
}

/** `actions` maps a button's label to a function that saves a file, and may return notices. */
function card(title, content, actions) {
  const outcome = el("div", { role: "alert" });
  const buttons = Object.entries(actions).map(([label, act]) =>
    button(label, async ({ target }) => {
      if (target.ariaBusy) return;
      target.ariaBusy = "true";
      put(outcome, hint("Preparing…"));
      put(
        outcome,
        await act().then((left) => notices(left?.slice(0, MOST_LEFT_OUT_SHOWN) ?? []), failure),
      );
      target.ariaBusy = null;
    }),
  );
  return el(
    "div",
    { class: "card" },
    el("h3", {}, title),
    content,
    el("div", { class: "row" }, buttons),
    outcome,
  );
}

function numbers() {
  const { reading, subject, model } = state;
  const scope = el(
    "select",
    { id: "scope" },
    el("option", {}, `All ${count(reading.series.length, "subject")}`),
    el("option", {}, `Only ${subject.id}`),
  );
  const chosen = () => (scope.selectedIndex === 0 ? reading.series : [subject]);
  const content = [
    hint(
      `${count(model.columns.length, "variable")}, with the quantiles 0.025, 0.1, 0.9 and 0.975, in full precision.`,
    ),
    reading.series.length > 1 && field("Subjects", scope),
  ];
  return card("The forecast", content, {
    async CSV() {
      const { forecasts, left } = await forecastsOf(chosen());
      await saveExport({ forecasts }, fileName("forecast.csv"));
      return left;
    },
    async JSON() {
      const { results, left } = await forecastsOf(chosen());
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
      if (plots.length === 0)
        throw new ServiceError({ detail: "Tick a variable to plot in step 3." });
      const { min, max } = recent(plots[0]);
      const heading = `${forecastTitle()} (model ${reference(answer.model)})`;
      save(
        await picture(plots, { heading, keys: FORECAST_KEYS, range: { min, max } }),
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
  const { reading, model, variables, platform } = state;
  const usual = model.columns.find((name) => /^(value|observation)$/i.test(name)) ?? variables[0];
  const column = el(
    "select",
    { id: "flusight-column" },
    model.columns.map((name) => el("option", { selected: name === usual }, name)),
  );
  const target = el(
    "select",
    { id: "flusight-target" },
    platform.hubverse_targets.map((name) => el("option", {}, name)),
  );
  const location =
    reading.series.length === 1 &&
    el("input", {
      id: "flusight-location",
      value: reading.series[0].id,
      placeholder: "For example US or 06",
    });
  const content = [
    hint("The hub’s 23 quantiles for every location, up to four weeks ahead."),
    model.columns.length > 1 && field("Variable", column),
    field("Target", target),
    location && field("Location", location),
  ];
  return card("A FluSight submission", content, {
    async "FluSight CSV"() {
      if (location && !location.value.trim())
        throw new ServiceError({ detail: "Give the location’s code." });
      const subjects = location
        ? [{ ...reading.series[0], id: location.value.trim() }]
        : reading.series;
      const { forecasts, left } = await forecastsOf(subjects, platform.hubverse_levels);
      const body = {
        forecasts,
        format: "hubverse",
        series: subjects.map((series) => forecastRequest(series).series),
        target: target.value,
        column: model.columns[column.selectedIndex],
      };
      return [...(await saveExport(body, fileName("flusight.csv"))), ...left];
    },
  });
}

function settings() {
  const { model } = state;
  const content = [
    hint(
      `The file’s checksum, how it was read, the model’s version and its settings, with seed ${model.settings.seed}. On the same store, this gives the same numbers:`,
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
