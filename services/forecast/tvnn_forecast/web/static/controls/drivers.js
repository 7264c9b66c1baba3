// The drivers: variables whose coming values the file already holds.

import { form, post } from "../core/api.js";
import { byId, redraw } from "../core/dom.js";
import { setOption } from "../core/options.js";
import { drivers, reference, state, watch } from "../core/state.js";
import { OPTION_LABELS } from "../core/words.js";
import { picker } from "./picker.js";

export function setUpDrivers() {
  watch(["reading"], () => {
    const { reading, layout, options } = state;
    if (!reading) return redraw(byId("driver-list"));
    const keys = [...layout.time_columns, ...layout.id_columns, layout.label_column];
    // A column of text may be a flag: yes or no.
    const all = [...layout.numeric_columns, ...layout.text_columns, ...reading.series[0].columns];
    const found = new Set(all.filter((name) => !keys.includes(name)));
    const names = [...new Set([...layout.header.filter((name) => found.has(name)), ...found])];
    byId("drivers").hidden = names.length < 2;
    byId("drivers").open ||= Boolean(options.known);
    redraw(byId("driver-list"), driverPicker(names, drivers()));
  });
}

export const driverPicker = (names, chosen) =>
  picker({
    id: "known",
    title: OPTION_LABELS.known,
    names,
    chosen,
    most: names.length - 1,
    onChange: (known) => setOption("known", known),
  });

/** The drivers that a model was trained with, if the file has them all. */
export function driversOf({ known = [] }, { layout, series }) {
  const has = (name) => layout.header.includes(name) || series[0].columns.includes(name);
  return known.length > 0 && known.every(has) ? known : null;
}

/** Those of the model whose training rows the file continues. Read without them, a file may lack
 * that model's targets, as columns that have stopped. So each model's drivers are tried. */
export async function ownDrivers(file, options, reading, models) {
  const ownIn = ({ own_model: own }) =>
    own && models.find((model) => reference(model) === reference(own));
  if (reading.own_model) return driversOf(ownIn(reading) ?? {}, reading);
  const lists = models.map((model) => model.current && driversOf(model, reading)).filter(Boolean);
  for (const known of new Map(lists.map((list) => [`${list}`, list])).values()) {
    const tried = await post("inspect", form(file, { ...options, known })).catch(() => ({}));
    if (ownIn(tried)?.known.length) return known;
  }
  return null;
}
