// A file or an example, and its reading whenever it or an option changes.

import { ServiceError, form, post } from "../core/api.js";
import { byId, el, put } from "../core/dom.js";
import { exampleFile } from "../core/files.js";
import { count, number } from "../core/format.js";
import { contentKey, optionsOf, resetOptions } from "../core/options.js";
import { button } from "../core/parts.js";
import { connected, listModels } from "../core/service.js";
import { isCurrent, snapshot, state, update, watch } from "../core/state.js";
import { setting } from "../core/words.js";
import { action } from "./action.js";
import { modelsFor } from "./model.js";
import { subjectIn } from "./subject.js";
import { reveal } from "./tabs.js";

const SOURCE = ["file", "options"];
const OF_ONE_FILE = Object.fromEntries(
  ["threshold", "period", "blank", "design", "by", "control"].map((key) => [key, null]),
);
const MEBIBYTE = 2 ** 20;
const MOST_NAMED = 4;

export function setUpUpload() {
  const input = byId("file");
  input.addEventListener("change", () => {
    if (input.files.length) choose(input.files[0]);
    input.value = ""; // So that the same file, once mended, can be chosen again.
  });
  // The whole page takes a drop: one that missed the box would make the browser open the file.
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      byId("drop").classList.toggle("over", type === "dragover");
      if (type === "drop") choose(event.dataTransfer.files[0]);
    });
  }
  watch(["examples"], () => put(byId("examples"), state.examples.map(exampleButton)));
  watch(["options"], read);
  watch([...SOURCE, "reading", "isReading"], describe);
}

export const readAgain = () => (state.content ? read() : choose(state.file, state.example));

function exampleButton(example) {
  const open = async () => choose(await exampleFile(example), example);
  return action(example.title, open, { title: example.description, class: "small" });
}

async function choose(chosen, example = null) {
  const fresh = { layout: null, reading: null, subject: null, readError: null, isReading: true };
  const before = state.content;
  update({ ...fresh, file: chosen, example, tab: "forecast" });
  byId("try").open = false;
  try {
    await connected();
    checkSize(chosen);
    // A copy, since a browser refuses to send a file that was saved again after it was chosen.
    const bytes = new Uint8Array(await chosen.arrayBuffer());
    if (state.file !== chosen) return;
    const content = contentKey(bytes);
    update({
      ...(content !== before && OF_ONE_FILE),
      file: new File([bytes], chosen.name),
      content,
      options: optionsOf(content),
    });
  } catch (error) {
    if (state.file === chosen) fail(error, { content: null });
  }
}

async function read() {
  const source = snapshot(SOURCE);
  const { file, options } = state;
  update({ isReading: true, readError: null });
  try {
    const [reading, models] = await Promise.all([
      post("inspect", form(file, options)),
      listModels(),
    ]);
    if (!isCurrent(SOURCE, source)) return;
    const isFirst = !state.reading;
    update({
      reading,
      layout: reading.layout,
      isReading: false,
      classifier: null,
      window: null,
      subject: subjectIn(reading),
      ...modelsFor(reading, models),
      ...(isFirst && { tab: "forecast" }),
    });
    if (isFirst) reveal();
  } catch (error) {
    const layout = error.status === 422 ? await layoutOf(file, options) : state.layout;
    if (isCurrent(SOURCE, source)) fail(error, { layout });
  }
}

function fail(readError, changes) {
  update({ ...changes, readError, reading: null, subject: null, isReading: false, tab: "data" });
  reveal();
}

const layoutOf = (file, { table, transpose, skip_rows, header_row }) =>
  post("inspect/layout", form(file, { table, transpose, skip_rows, header_row })).catch(() => null);

function checkSize(file) {
  const limit = state.platform.max_upload_bytes;
  if (file.size <= limit) return;
  const sizes = `${number(file.size / MEBIBYTE)} MiB; the limit is ${number(limit / MEBIBYTE)} MiB`;
  throw new ServiceError({ status: 413, detail: `The file has ${sizes}. Split it.` });
}

function describe() {
  const { file, reading, isReading, options, content } = state;
  byId("file-name").textContent = file.name;
  const size = reading && [
    reading.series.length > 1
      ? count(reading.series.length, "subject")
      : count(reading.rows, "row"),
    count(reading.series[0].columns.length, "variable"),
  ];
  byId("file-hint").textContent = isReading
    ? "Reading…"
    : (size?.join(", ") ?? "Drop or choose another file");
  const set = Object.entries(content ? options : {}).map(([option, value]) => {
    const isLong = Array.isArray(value) && value.length > MOST_NAMED;
    return el(
      "li",
      {},
      setting(option, isLong ? `${value.length} chosen` : [value].flat().join(", ")),
    );
  });
  put(
    byId("options-set"),
    set.length > 0 && [
      el("ul", { "aria-label": "Options set for this file" }, set),
      button("Reset", resetOptions, { class: "small" }),
    ],
  );
}
