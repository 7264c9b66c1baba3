// Building elements. Strings always become text nodes, so a user's text is never read as markup.

const SVG = "http://www.w3.org/2000/svg";

export const byId = (id) => document.getElementById(id);

export function el(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS(SVG, tag), attributes, children);
}

/** Like replaceChildren, but takes nested lists and leaves out false and null. */
export function put(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

/** Like put, but the control that had the focus passes it on to the new one with its id. */
export function redraw(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  const selection = focused?.selectionStart != null && [focused.selectionStart, focused.selectionEnd];
  put(parent, children);
  const successor = focused?.id && byId(focused.id);
  if (!successor) return;
  successor.focus({ preventScroll: true });
  if (selection) successor.setSelectionRange(...selection);
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  put(node, children);
  return node;
}
