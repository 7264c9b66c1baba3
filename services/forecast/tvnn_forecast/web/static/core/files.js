// The files that the page hands out. CSV comes from the service's own writers.

import { forecast, forecastRequest, inScope } from "./answers.js";
import { ServiceError, post, send } from "./api.js";
import { el } from "./dom.js";
import { stemOf } from "./names.js";
import { state } from "./state.js";
import { textOf } from "./words.js";

const BATCH = 256;

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const asJson = (value, indent) =>
  new Blob([JSON.stringify(value, null, indent)], { type: "application/json" });

export const fileName = (ending) => `${stemOf(state.file)}-${ending}`;

export const exampleFile = async ({ name }) =>
  new File([await (await send("GET", `examples/${name}`)).blob()], `${name}.csv`);

export const leftOut = (series, reason) => ({ message: `Left out ${series.id}: ${reason}` });

/** { results, forecasts, left }: `left` lists the subjects that have no forecast, and why. */
export async function forecastsOf(subjects, options) {
  if (subjects.length === 1 && subjects[0] === state.subject && !options) {
    const forecasts = [await forecast()];
    return { results: forecasts, forecasts, left: [] };
  }
  const requests = subjects.map((series) => ({ ...forecastRequest(series), ...options }));
  const results = await inBatches(requests);
  const forecasts = results.filter((result) => !result.error);
  if (forecasts.length === 0) throw new ServiceError(results[0].error);
  const left = results.flatMap(({ error }, at) =>
    error ? [leftOut(subjects[at], textOf(error))] : [],
  );
  return { results, forecasts, left };
}

/** Only the service knows what a batch costs, so one that it finds too large is sent in halves. */
async function inBatches(requests) {
  try {
    if (requests.length <= BATCH) return (await post("forecast/batch", { requests })).results;
  } catch (error) {
    if (error.status !== 413 || requests.length === 1) throw error;
  }
  const half = requests.length >> 1;
  return (await inBatches(requests.slice(0, half))).concat(await inBatches(requests.slice(half)));
}

/** Saves what /export writes, and gives its notices. */
export async function saveExport(body, name) {
  const response = await send("POST", "export", body);
  save(await response.blob(), name);
  return JSON.parse(response.headers.get("X-Notices"));
}

export async function saveForecasts() {
  const { forecasts, left } = await forecastsOf(inScope());
  await saveExport({ forecasts }, fileName("forecast.csv"));
  return left;
}

/** A row for each record, under the names of their fields. */
export async function saveRecords(records, ending) {
  if (records.length === 0) throw new ServiceError({ detail: "There is nothing to download." });
  const header = Object.keys(records[0]);
  const rows = [header, ...records.map((record) => header.map((name) => record[name] ?? null))];
  save(await (await send("POST", "export/table", { rows })).blob(), fileName(ending));
}
