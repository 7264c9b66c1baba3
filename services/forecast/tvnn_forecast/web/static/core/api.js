// Calls to the service's public API. Paths are relative, so the page works behind a prefix.

import { askForKey, storedKey } from "./key.js";

const RETRIES = 2;
const MOST_FIELDS = 300; // The service takes 1,000 in a form.
const LONGEST_WAIT = 5;

export class ServiceError extends Error {
  constructor({ detail, code }) {
    super(detail);
    this.code = code;
  }
}

export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

export const get = async (path) => (await send("GET", path)).json();

export const post = async (path, body) => (await send("POST", path, body)).json();

export const remove = async (path) => (await send("DELETE", path)).json();

/** A file with its options. A list becomes a repeated field. */
export function form(file, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    const items =
      name === "columns" && value?.length > MOST_FIELDS ? joined(value) : [value].flat();
    for (const item of items) if (item != null) body.append(name, item);
  }
  body.append("file", file);
  return body;
}

const joined = (names) => [
  names.filter((name) => !name.includes(",")).join(","),
  ...names.filter((name) => name.includes(",")),
];

export async function send(method, path, body, retries = RETRIES) {
  const key = storedKey();
  const isJson = body !== undefined && !(body instanceof FormData);
  const headers = {
    ...(key && { Authorization: `Bearer ${key}` }),
    ...(isJson && { "Content-Type": "application/json" }),
  };
  const response = await fetch(path, {
    method,
    headers,
    body: isJson ? JSON.stringify(body) : body,
  }).catch(() => {
    // A browser also refuses to send a file that was saved again after it was chosen.
    const or = body instanceof FormData ? " If the file has changed, choose it again." : "";
    const detail = `The service did not answer. Check that it is running, and try again.${or}`;
    throw new ServiceError({ code: "unreachable", detail });
  });
  if (response.ok) return response;
  if (response.status === 401 && (storedKey() !== key || (await askForKey()))) {
    return send(method, path, body, retries);
  }
  const wait = Number(response.headers.get("Retry-After") ?? NaN);
  if (response.status === 503 && retries > 0 && wait <= LONGEST_WAIT) {
    await sleep(wait);
    return send(method, path, body, retries - 1);
  }
  const problem = await response.json().catch(() => null);
  const other = { code: "unreachable", detail: `The service answered ${response.status}.` };
  throw new ServiceError(typeof problem?.detail === "string" ? problem : other);
}
