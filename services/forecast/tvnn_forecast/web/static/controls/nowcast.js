// Whether the newest rows of a file with versions are corrected for the reports still to come.

import { byId } from "../core/dom.js";
import { state, update, watch } from "../core/state.js";

export function setUpNowcast() {
  byId("nowcast").addEventListener("change", ({ target }) => update({ nowcast: target.checked }));
  watch(["reading"], () => {
    byId("nowcast-field").hidden = !state.reading?.series.some(({ versions }) => versions);
  });
}
