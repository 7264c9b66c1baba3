// Step 1: a file or an example, and its reading whenever it or an option changes.

import { form, post, send } from "../core/api.js";
import { byId, put } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { button, failure } from "../core/parts.js";
import { isCurrent, snapshot, state, update, watch } from "../core/state.js";
import { choicesFor, loadModels } from "./choices.js";
import { reveal } from "./tabs.js";

const SOURCE = ["file", "options"];
const MEBIBYTE = 2 ** 20;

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
  watch([...SOURCE, "platform"], () => state.platform && state.file && read());
  watch(["file", "reading", "isReading"], describe);
}

function choose(file, example = null) {
  // Options describe one file. On another they could misread it without a word.
  const options = file.name === state.file?.name ? { ...state.options } : {};
  update({ file, example, options, layout: null, reading: null, subject: null, isReading: true });
}

export const exampleFile = async ({ name }) =>
  new File([await (await send("GET", `examples/${name}`)).blob()], `${name}.csv`);

function exampleButton(example) {
  const open = () => exampleFile(example).then((file) => choose(file, example), showError);
  return button(example.title, open, { title: example.description, class: "small" });
}

async function read() {
  const source = snapshot(SOURCE);
  const { file, options, example, layout: earlier } = state;
  showError(null);
  update({ isReading: true });
  try {
    checkSize(file);
    const [reading] = await Promise.all([post("inspect", form(file, options)), loadModels()]);
    if (!isCurrent(SOURCE, source)) return;
    const choices = choicesFor(reading);
    const tab = example && choices.model && !earlier ? "forecast" : "data";
    update({ reading, layout: reading.layout, isReading: false, tab, ...choices });
    if (!earlier) reveal();
  } catch (error) {
    if (!isCurrent(SOURCE, source)) return;
    showError(error);
    const hopeless = ["too_large", "unreachable", "unauthorized"].includes(error.code);
    const layout = hopeless ? earlier : await layoutOf(file, options);
    if (!isCurrent(SOURCE, source)) return;
    update({
      reading: null,
      subject: null,
      layout,
      readError: error,
      isReading: false,
      tab: "data",
    });
  }
}

const layoutOf = (file, { table, transpose }) =>
  post("inspect/layout", form(file, { table, transpose })).catch(() => null);

function checkSize(file) {
  const limit = state.platform.max_upload_bytes;
  if (file.size <= limit) return;
  const sizes = `${number(file.size / MEBIBYTE)} MiB; the limit is ${number(limit / MEBIBYTE)} MiB`;
  throw Object.assign(new Error(`The file has ${sizes}. Split it.`), { code: "too_large" });
}

function showError(error) {
  put(byId("file-error"), error && failure(error));
}

function describe() {
  const { file, reading, isReading } = state;
  byId("file-name").textContent = file.name;
  const size =
    reading &&
    `${count(reading.rows, "row")}, ${count(reading.series[0].columns.length, "variable")}`;
  byId("file-hint").textContent = isReading ? "Reading…" : size || "Drop or choose another file";
}
