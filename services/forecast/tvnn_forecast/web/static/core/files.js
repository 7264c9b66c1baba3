// The files that the page hands out. CSV comes from the service's own writers.

import { forecast, forecastRequest, inScope } from "./answers.js";
import { ServiceError, post, send } from "./api.js";
import { el } from "./dom.js";
import { stemOf } from "./names.js";
import { state } from "./state.js";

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
export async function forecastsOf(subjects, levels) {
  if (subjects.length === 1 && subjects[0] === state.subject && !levels) {
    const forecasts = [await forecast()];
    return { results: forecasts, forecasts, left: [] };
  }
  const requests = subjects.map((series) => forecastRequest(series, levels));
  const results = [];
  for (let start = 0; start < requests.length; start += BATCH) {
    results.push(
      ...(await post("forecast/batch", { requests: requests.slice(start, start + BATCH) })).results,
    );
  }
  const forecasts = results.filter((result) => !result.error);
  if (forecasts.length === 0) throw new ServiceError(results[0].error);
  const left = results.flatMap(({ error }, at) =>
    error ? [leftOut(subjects[at], error.detail)] : [],
  );
  return { results, forecasts, left };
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
