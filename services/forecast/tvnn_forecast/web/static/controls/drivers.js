// The drivers: variables whose coming values the file already holds.

import { byId, put } from "../core/dom.js";
import { setOption } from "../core/options.js";
import { drivers, state, watch } from "../core/state.js";
import { OPTION_LABELS } from "../core/words.js";
import { picker } from "./picker.js";

export function setUpDrivers() {
  watch(["reading"], () => {
    const { reading, layout, options } = state;
    if (!reading) return;
    const keys = [...layout.time_columns, ...layout.id_columns, layout.label_column];
    const names = [...new Set([...layout.numeric_columns, ...reading.series[0].columns])].filter(
      (name) => !keys.includes(name),
    );
    byId("drivers").hidden = names.length < 2;
    byId("drivers").open ||= Boolean(options.known);
    const list = picker({
      id: "known",
      title: OPTION_LABELS.known,
      names,
      chosen: drivers(),
      most: names.length - 1,
      onChange: (known) => setOption("known", known),
    });
    put(byId("driver-list"), list);
  });
}
