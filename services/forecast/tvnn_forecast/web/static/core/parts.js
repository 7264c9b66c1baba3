// Small pieces that several views share.

import { el } from "./dom.js";
import { drafts } from "./drafts.js";
import { textOf } from "./words.js";

export const hint = (...text) => el("p", { class: "hint" }, text);

export const stack = (...children) => el("div", { class: "stack" }, children);

export const section = (title, ...children) => stack(el("h3", {}, title), children);

export const button = (text, onclick, attributes = {}) =>
  el("button", { type: "button", onclick, ...attributes }, text);

export const field = (label, control) =>
  el("div", { class: "field" }, el("label", { for: control.id }, label), control);

/** An item is its own text, or [value, text]. */
export function select(attributes, items, chosen) {
  const options = items.map((item) => {
    const [value, text = value] = [item].flat();
    return el("option", { value, selected: value === chosen }, text);
  });
  return el("select", attributes, options);
}

export const failure = (error, about) => el("p", { class: "message error" }, about, textOf(error));

export const waiting = (text) => el("p", { class: "waiting", role: "status" }, text);

export const verdict = (id, ...text) => el("p", { id, class: "message verdict" }, text);

export function notices(list) {
  const messages = [...new Set(list.map(textOf))];
  const items = messages.map((message) => el("li", {}, message));
  return items.length > 0 && el("ul", { class: "notices", "aria-label": "Notices" }, items);
}

/** `textLast` sets the last column to the left, for text. */
export function table(label, header, rows, { textLast = false } = {}) {
  const head = el(
    "tr",
    {},
    header.map((name) => el("th", { scope: "col", title: name }, name)),
  );
  const body = rows.map((row) =>
    el(
      "tr",
      {},
      row.map((cell) => el("td", {}, cell)),
    ),
  );
  return el(
    "div",
    {
      class: textLast ? "table text-last" : "table",
      tabindex: 0,
      role: "group",
      "aria-label": label,
    },
    el("table", {}, el("thead", {}, head), el("tbody", {}, body)),
  );
}

/** Its content is made when it is first opened. It stays open when its view is drawn again. */
export function collapsible(title, content, open = drafts.get(title)) {
  const details = el("details", { open }, el("summary", {}, title));
  const fill = () => details.open && details.children.length === 1 && details.append(content());
  details.addEventListener("toggle", () => (drafts.set(title, details.open), fill()));
  fill();
  return details;
}
