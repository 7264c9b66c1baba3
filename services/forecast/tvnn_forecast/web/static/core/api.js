// Calls to the service's public API. Paths are relative, so the page works behind a prefix.

import { askForKey, storedKey } from "./key.js";
import { textOf } from "./words.js";

const RETRIES = 2;
const MOST_FIELDS = 300; // The service takes 1,000 in a form.
const LONGEST_WAIT = 5;

export class ServiceError extends Error {
  constructor({ detail, parts, code = "refused", status }) {
    super(textOf({ detail, parts }));
    Object.assign(this, { code, status });
  }

  /** Whether the same request would only be refused again. */
  get isFinal() {
    return [413, 422].includes(this.status);
  }
}

export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

export const get = async (path) => (await send("GET", path)).json();

export const post = async (path, body, signal) => (await send("POST", path, body, signal)).json();

export const remove = async (path) => (await send("DELETE", path)).json();

/** A file with its options. A list becomes a repeated field, or text with commas. */
export function form(file, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    for (const item of itemsOf(name, value)) if (item != null) body.append(name, item);
  }
  body.append("file", file);
  return body;
}

export function itemsOf(name, value) {
  if (!Array.isArray(value)) return [value];
  if (name.endsWith("_column")) return [value.join(",")];
  if (value.length <= MOST_FIELDS) return value;
  const hasComma = (item) => item.includes(",");
  return [value.filter((item) => !hasComma(item)).join(","), ...value.filter(hasComma)];
}

export async function send(method, path, body, signal, retries = RETRIES) {
  const key = storedKey();
  const isJson = body !== undefined && !(body instanceof FormData);
  const headers = {
    ...(key && { Authorization: `Bearer ${key}` }),
    ...(isJson && { "Content-Type": "application/json" }),
  };
  const response = await fetch(path, {
    method,
    headers,
    signal,
    body: isJson ? JSON.stringify(body) : body,
  }).catch(() => {
    signal?.throwIfAborted();
    const detail = "The service did not answer. Check that it is running, and try again.";
    throw new ServiceError({ code: "unreachable", detail });
  });
  if (response.ok) return response;
  if (response.status === 401 && (storedKey() !== key || (await askForKey()))) {
    return send(method, path, body, signal, retries);
  }
  if (response.status === 401)
    throw new ServiceError({ code: "unauthorized", detail: "This service needs a key." });
  const wait = Number(response.headers.get("Retry-After") ?? NaN);
  if (response.status === 503 && retries > 0 && wait <= LONGEST_WAIT) {
    await sleep(wait);
    return send(method, path, body, signal, retries - 1);
  }
  const problem = await response.json().catch(() => null);
  const other = { code: "unreachable", detail: `The service answered ${response.status}.` };
  throw new ServiceError(typeof problem?.detail === "string" ? problem : other);
}
