// All that it takes to get the same result again, as a record and as commands.

import { LEVELS } from "./answers.js";
import { itemsOf } from "./api.js";
import { reference, state } from "./state.js";

const PLAIN_WORD = /^[\w@%+:,./][\w@%+=:,./-]*$/;

export function recipe() {
  const { platform, file, reading, options, model, horizon, subject, threshold } = state;
  return {
    tvnn_version: platform.version,
    file: { name: file.name, bytes: file.size, sha256: reading.sha256 },
    read_options: { ...options, ...(options.transpose && { transpose: true }) },
    model: {
      name: model.name,
      version: model.version,
      created: model.created,
      settings: model.settings,
    },
    forecast: { horizon, quantiles: LEVELS, subject: subject.id, threshold },
    command: command(),
  };
}

/** Forecasts with the very version that the page used. */
export function command() {
  const { file, options, model, horizon, threshold } = state;
  const { label_column, ...reading } = options; // Only the commands for labels take that one.
  // The command would take the model's drivers, where none is ticked.
  const unticked = (!options.known && model.known) || [];
  if (label_column || unticked.length)
    reading.columns = state.layout.value_columns.filter((name) => !unticked.includes(name));
  const { column, ...limit } = threshold ?? {};
  const passing = Object.entries(limit).map(([side, value]) => [side, `${column}=${value}`]);
  const path = file.name.startsWith("-") ? `./${file.name}` : file.name;
  const settings = {
    ...reading,
    model: reference(model),
    horizon,
    quantiles: LEVELS.join(","),
    ...Object.fromEntries(passing),
  };
  const flags = Object.entries(settings).flatMap(([name, value]) => {
    const flag = `--${name.replaceAll("_", "-")}`;
    return name === "transpose"
      ? [flag]
      : itemsOf(name, value).map((item) => `${flag}=${quoted(item)}`);
  });
  if (!state.nowcast) flags.push("--no-nowcast");
  return ["tvnn forecast", quoted(path), ...flags, "-o forecast.csv"].join(" ");
}

const quoted = (word) => (PLAIN_WORD.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);
