// A list of names to tick, which stays quick with thousands of them.

import { el, put } from "../core/dom.js";
import { number } from "../core/format.js";
import { button } from "../core/parts.js";

const MOST_LISTED = 200;
const SEARCH_FROM = 13;

/** Calls `onChange` with the ticked names, in the order of `names`. */
export function picker({ id, title, names, chosen, most = Infinity, onChange }) {
  const ticked = new Set(chosen);
  const list = el("div", { class: "options" });
  const longest = names.reduce((length, name) => Math.max(length, name.length), 0);
  list.style.setProperty("--name-width", `${Math.min(longest, 30) * 0.62 + 1.8}em`);
  const note = el("span", { class: "hint" });
  const search = el("input", {
    type: "search",
    placeholder: "Find",
    "aria-label": `Find in ${title}`,
    oninput: fill,
  });
  const matches = () =>
    names.filter((name) => name.toLowerCase().includes(search.value.toLowerCase()));

  function fill() {
    const found = matches();
    // A few ticks in a long list would be hard to find again.
    if (names.length > most && names.length >= SEARCH_FROM)
      found.sort((a, b) => ticked.has(b) - ticked.has(a));
    const rest = found.length - MOST_LISTED;
    put(
      list,
      found.slice(0, MOST_LISTED).map(option),
      rest > 0 && el("span", { class: "hint rest" }, `${number(rest)} more: type to find them.`),
      found.length === 0 && el("span", { class: "hint rest" }, "No name matches."),
    );
    refresh();
  }

  function option(name) {
    const box = el("input", {
      id: `${id}-${names.indexOf(name)}`,
      type: "checkbox",
      checked: ticked.has(name),
      onchange: () => set([name], box.checked),
    });
    return el("label", { class: "check" }, box, el("span", {}, name));
  }

  function refresh() {
    const full = ticked.size >= most;
    for (const box of list.querySelectorAll("input")) box.disabled = full && !box.checked;
    note.textContent = `${number(ticked.size)} of ${number(names.length)}${full ? ", the most at once" : ""}`;
  }

  function set(changed, on) {
    for (const name of changed) on ? ticked.add(name) : ticked.delete(name);
    refresh();
    onChange(names.filter((name) => ticked.has(name)));
  }

  const bulk = (label, which, on) =>
    button(label, () => (set(which(), on), fill()), { class: "small" });
  fill();
  return el(
    "fieldset",
    { class: "picker", id },
    el("legend", {}, title),
    names.length >= SEARCH_FROM && search,
    list,
    names.length > 3 &&
      el(
        "div",
        { class: "row" },
        names.length <= most && bulk("All", matches, true),
        bulk("None", () => names, false),
        note,
      ),
  );
}
