// A file or an example, and its reading whenever it or an option changes.

import { ServiceError, form, post } from "../core/api.js";
import { byId, el, put } from "../core/dom.js";
import { exampleFile } from "../core/files.js";
import { count, number } from "../core/format.js";
import { contentKey, optionsOf, resetOptions, setOption } from "../core/options.js";
import { button } from "../core/parts.js";
import { connected, listModels } from "../core/service.js";
import { isCurrent, snapshot, state, update, watch } from "../core/state.js";
import { setting } from "../core/words.js";
import { action } from "./action.js";
import { ownDrivers } from "./drivers.js";
import { modelsFor } from "./model.js";
import { subjectIn } from "./subject.js";
import { reveal } from "./tabs.js";

const SOURCE = ["file", "options"];
const OF_ONE_FILE = {
  variables: [],
  ...Object.fromEntries(
    ["threshold", "period", "blank", "design", "by", "control"].map((key) => [key, null]),
  ),
};
const NO_LAYOUT = { header: [], tables: [], time_columns: [], id_columns: [] };
const MEBIBYTE = 2 ** 20;
const MOST_NAMED = 4;
let isUnread = false; // A file gets its model's drivers once, so that they can be unticked.

export function setUpUpload() {
  const input = byId("file");
  input.addEventListener("change", () => {
    if (input.files.length) choose([...input.files]);
    input.value = ""; // So that the same file, once mended, can be chosen again.
  });
  // The whole page takes a drop: one that missed the box would make the browser open the file.
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      const isForDesign = event.target.matches?.("#results input[type=file]");
      if (isForDesign || !event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      byId("drop").classList.toggle("over", type === "dragover");
      if (type === "drop") choose([...event.dataTransfer.files]);
    });
  }
  watch(["examples"], () => put(byId("examples"), state.examples.map(exampleButton)));
  watch(["options"], read);
  watch([...SOURCE, "reading", "isReading"], describe);
}

export const readAgain = () => (state.content ? read() : choose([state.file], state.example));

function exampleButton(example) {
  const open = async () => choose([await exampleFile(example)], example);
  return action(example.title, open, { title: example.description, class: "small" });
}

async function choose([chosen, ...otherFiles], example = null) {
  const fresh = { layout: null, reading: null, subject: null, readError: null, isReading: true };
  const before = state.content;
  isUnread = true;
  update({ ...fresh, file: chosen, otherFiles, example, tab: "forecast" });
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
    const known = isUnread && !options.known && (await ownDrivers(file, options, reading, models));
    if (!isCurrent(SOURCE, source)) return;
    isUnread = false;
    if (known) return setOption("known", known);
    // The forecast is shown as soon as there is one, unless the user is still among the options.
    const isFirst = !state.reading && !document.activeElement.matches("#data :is(input, select)");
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

/** Never null, so that the control that a refusal names is there. */
const layoutOf = (file, options) =>
  post("inspect/layout", form(file, options)).catch(() => state.layout ?? NO_LAYOUT);

function checkSize(file) {
  const limit = state.platform.max_upload_bytes;
  if (file.size <= limit) return;
  const sizes = `${number(file.size / MEBIBYTE)} MiB; the limit is ${number(limit / MEBIBYTE)} MiB`;
  throw new ServiceError({ status: 413, detail: `The file has ${sizes}. Split it.` });
}

function describe() {
  const { file, otherFiles, reading, isReading, options, content } = state;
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
  const names = otherFiles.map(({ name }) => name);
  const unread = names.length > MOST_NAMED ? `${names.length} more files` : names.join(", ");
  byId("other-files").hidden = otherFiles.length === 0;
  byId("other-files").textContent =
    `Not read: ${unread}. Drop one file at a time. ` +
    "A plate map or sample sheet has its own field, on the Growth and Rhythms tabs.";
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
