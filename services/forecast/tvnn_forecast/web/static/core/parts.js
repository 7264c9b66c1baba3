// Small pieces that several views share.

import { el } from "./dom.js";
import { forPage } from "./labels.js";

export const hint = (...text) => el("p", { class: "hint" }, text);

export const stack = (...children) => el("div", { class: "stack" }, children);

export const section = (title, ...children) => stack(el("h3", {}, title), children);

export const button = (text, onclick, attributes = {}) =>
  el("button", { type: "button", onclick, ...attributes }, text);

export const field = (label, control) =>
  el("div", { class: "field" }, el("label", { for: control.id }, label), control);

export const failure = (error) => el("p", { class: "message error" }, forPage(error.message));

export const waiting = (text, ...children) =>
  el("div", { class: "waiting" }, el("p", { role: "status" }, text), children);

export function notices(list) {
  const messages = [...new Set(list.map((notice) => forPage(notice.message)))];
  const items = messages.map((message) => el("li", {}, message));
  return items.length > 0 && el("ul", { class: "notices", "aria-label": "Notices" }, items);
}

/** `worded` sets the last column to the left, for text. */
export function table(label, header, rows, { worded = false } = {}) {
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
    { class: worded ? "table worded" : "table", tabindex: 0, role: "group", "aria-label": label },
    el("table", {}, el("thead", {}, head), el("tbody", {}, body)),
  );
}

/** Its content is made when it is first opened. */
export function folded(title, content) {
  const details = el("details", {}, el("summary", {}, title));
  details.addEventListener("toggle", () => details.append(content()), { once: true });
  return details;
}
