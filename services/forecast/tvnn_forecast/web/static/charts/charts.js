// Plots on one time axis that zoom together, and read out values by pointer or keyboard.

import { el } from "../core/dom.js";
import { button } from "../core/parts.js";
import { legend } from "./legend.js";
import { draw, widthOfAxes } from "./plot.js";

const KEYS = "Arrow keys read values; plus and minus zoom.";
const FEWEST_POINTS = 4;

/** Each of `views` is { label, min, max }, and gets a button. The plots open on the first. */
export function charts(plots, { keys, views = [], height, zoomable = true }) {
  const { x } = plots[0];
  const whole = { min: x[0], max: x.at(-1) };
  const drawn = new Set();
  let range = views.length ? { min: views[0].min, max: views[0].max } : whole;

  function show(wanted) {
    const width = Math.min(wanted.max - wanted.min, whole.max - whole.min);
    const min = Math.max(whole.min, Math.min(wanted.min, whole.max - width));
    range = { min, max: min + width };
    for (const u of drawn) u.setScale("x", range);
  }

  function zoom(factor, centre) {
    const narrowest = ((whole.max - whole.min) / x.length) * FEWEST_POINTS;
    const width = Math.max((range.max - range.min) * factor, narrowest);
    // Without a pointer to zoom at, the newest rows stay in view.
    const middle = centre ?? (range.max >= whole.max ? whole.max : (range.min + range.max) / 2);
    show({ min: middle - width / 2, max: middle + width / 2 });
  }

  const view = {
    show,
    zoom,
    drawn,
    range: () => range,
    whole,
    zoomable,
    axisWidth: widthOfAxes(plots),
  };
  const tall = height ?? [380, 240, 190][Math.min(plots.length, 3) - 1];
  const small = { class: "small" };
  const buttons = el(
    "div",
    { class: "row", role: "group", "aria-label": "Zoom" },
    button("+", () => zoom(0.5), { ...small, "aria-label": "Zoom in" }),
    button("−", () => zoom(2), { ...small, "aria-label": "Zoom out" }),
    views.map((each) => button(each.label, () => show(each), small)),
    button("All rows", () => show(whole), small),
  );
  const node = el(
    "div",
    { class: "stack" },
    el("div", { class: "spread" }, legend(keys), zoomable && buttons),
    plots.map((plot) => figure(plot, view, tall)),
  );
  return { node, redraw: () => drawn.forEach((u) => u.redraw(false)) };
}

function figure(plot, view, height) {
  const readout = el("output", { "aria-live": "polite" });
  const area = el("div", {
    class: "plot",
    tabindex: 0,
    role: "application",
    "aria-label": `Plot of ${plot.title}. ${KEYS}`,
  });
  area.style.height = `${height}px`;
  const caption = el("figcaption", {}, el("h3", {}, plot.title), readout);
  let u;
  let index = plot.x.length - 1;

  function read(at) {
    if (at != null) index = at;
    readout.textContent = at == null ? "" : plot.describe(at);
  }

  function start(width) {
    const cursor = {
      y: false,
      points: { show: false },
      drag: { x: view.zoomable, y: false, setScale: false, dist: 6 },
      bind: { dblclick: () => () => view.show(view.whole) },
    };
    const hooks = { setCursor: [() => read(u.cursor.idx)], setSelect: [zoomToSelection] };
    u = draw(area, plot, {
      width,
      height,
      cursor,
      hooks,
      range: view.range(),
      axisWidth: view.axisWidth,
    });
    u.over.addEventListener("click", () => plot.onPick?.(index));
    view.drawn.add(u);
  }

  function zoomToSelection() {
    const { left, width } = u.select;
    if (width > 0) view.show({ min: u.posToVal(left, "x"), max: u.posToVal(left + width, "x") });
    u.setSelect({ width: 0, height: 0 }, false);
  }

  function moveTo(at) {
    const target = Math.max(0, Math.min(plot.x.length - 1, at));
    const { min, max } = view.range();
    const outside = Math.min(0, plot.x[target] - min) + Math.max(0, plot.x[target] - max);
    u.batch(() => outside && view.show({ min: min + outside, max: max + outside }));
    u.setCursor({ left: u.valToPos(plot.x[target], "x"), top: 1 });
    read(target);
  }

  area.addEventListener("keydown", (event) => {
    const stride = event.shiftKey ? 10 : 1;
    const action = {
      ArrowLeft: () => moveTo(index - stride),
      ArrowRight: () => moveTo(index + stride),
      Home: () => moveTo(0),
      End: () => moveTo(Infinity),
      Enter: () => plot.onPick?.(index),
      "+": () => view.zoom(0.5, plot.x[index]),
      "-": () => view.zoom(2, plot.x[index]),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });

  const observer = new ResizeObserver(([{ contentRect }]) => {
    const width = Math.floor(contentRect.width);
    if (width > 0) u ? u.setSize({ width, height }) : start(width);
  });
  observer.observe(area);
  area.addEventListener("discard", () => {
    observer.disconnect();
    u?.destroy();
  });
  return el("figure", { class: "chart" }, caption, area);
}

/** Frees the plots inside `parent`. uPlot holds on to them until it is told. */
export function discardCharts(parent) {
  for (const area of parent.querySelectorAll(".plot")) area.dispatchEvent(new Event("discard"));
}
