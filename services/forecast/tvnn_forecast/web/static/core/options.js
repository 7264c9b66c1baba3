// The reader's options. They belong to a file's content: on another file they could misread it.

import { drafts } from "./drafts.js";
import { state, update } from "./state.js";

const CHANGE_COLUMNS = ["table", "transpose", "skip_rows", "header_row"];
const NAME_COLUMNS = [
  "time_column",
  "id_column",
  "label_column",
  "known",
  "as_of",
  "versions",
  "rename",
  "columns",
];

/** The size and two FNV-style hashes. A browser's own digests are missing on plain HTTP. */
export function contentKey(bytes) {
  let [one, other] = [0x811c9dc5, 0];
  for (let at = 0; at < bytes.length; at++) {
    one = Math.imul(one ^ bytes[at], 0x01000193);
    other = Math.imul(other ^ (other >>> 15) ^ bytes[at], 0x5bd1e995);
  }
  return `tvnn-options ${bytes.length} ${one} ${other}`;
}

/** Kept until the browser's tab is closed, so a file that is dropped again reads the same. */
export const optionsOf = (content) => JSON.parse(sessionStorage.getItem(content)) ?? {};

function setOptions(given) {
  const options = Object.fromEntries(Object.entries(given).filter(([, each]) => each?.length));
  sessionStorage.setItem(state.content, JSON.stringify(options));
  update({ options });
}

export function setOption(option, value) {
  const options = { ...state.options };
  if (CHANGE_COLUMNS.includes(option)) for (const name of NAME_COLUMNS) delete options[name];
  if (option === "columns" || CHANGE_COLUMNS.includes(option)) drafts.delete("columns");
  if (option.endsWith("_column"))
    options.columns = options.columns?.filter((name) => ![value].flat().includes(name));
  setOptions({ ...options, [option]: value });
}

export function resetOptions() {
  drafts.delete("columns");
  setOptions({});
}
