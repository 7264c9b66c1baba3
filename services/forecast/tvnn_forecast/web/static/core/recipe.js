// All that it takes to get the same result again, as a record and as commands.

import { LEVELS } from "./answers.js";
import { reference, state } from "./state.js";

const PLAIN_WORD = /^[\w@%+:,./][\w@%+=:,./-]*$/;

export function recipe() {
  const { platform, file, reading, options, model, horizon, subject } = state;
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
    forecast: { horizon, quantiles: LEVELS, subject: subject.id },
    command: command(),
  };
}

/** Forecasts with the very version that the page used. */
export function command() {
  const { file, options, model, horizon } = state;
  const path = file.name.startsWith("-") ? `./${file.name}` : file.name;
  const settings = { ...options, model: reference(model), horizon, quantiles: LEVELS.join(",") };
  const flags = Object.entries(settings).flatMap(([name, value]) => {
    const flag = `--${name.replaceAll("_", "-")}`;
    return name === "transpose" ? [flag] : [value].flat().map((item) => `${flag}=${quoted(item)}`);
  });
  return ["tvnn forecast", quoted(path), ...flags, "-o forecast.csv"].join(" ");
}

const quoted = (word) => (PLAIN_WORD.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);
