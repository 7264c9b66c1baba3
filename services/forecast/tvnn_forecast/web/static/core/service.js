// What the service can do and what it holds.

import { get } from "./api.js";
import { loadJobs } from "./jobs.js";
import { memoized, update } from "./state.js";

/** Asks once, or again after a failure, such as a key prompt that was closed. */
export const connected = memoized([], async () => {
  const platform = await get("platform");
  const [{ examples }] = await Promise.all([get("examples"), loadJobs()]);
  update({ platform, examples });
});

export const listModels = async () => (await get("models")).models;
