// The horizon. It suits the data and the model until the user sets it, and then stays.

import { byId } from "../core/dom.js";
import { duration } from "../core/format.js";
import { drivers, sampling, state, update, watch } from "../core/state.js";

const USUAL_HORIZON = 12;
const TYPING_PAUSE = 600;
let isSetByUser = false;

export function setUpHorizon() {
  const input = byId("horizon");
  const apply = () => input.validity.valid && update({ horizon: input.valueAsNumber });
  let timer;
  input.addEventListener("input", () => {
    isSetByUser = true;
    clearTimeout(timer);
    timer = setTimeout(apply, TYPING_PAUSE);
  });
  input.addEventListener("change", () => input.reportValidity() && apply());
  watch(["platform"], () => (input.max = state.platform.max_horizon));
  watch(["horizon"], () => isSetByUser || (input.value = state.horizon));
  watch(["horizon", "subject"], () => {
    const { step, uneven } = state.subject ? sampling() : {};
    const known = !uneven && step?.unit && step.kind !== "rows";
    byId("horizon-hint").textContent = known ? `= ${duration(state.horizon, step)}` : "";
  });
}

export function horizonFor(model, reading) {
  if (isSetByUser) return state.horizon;
  const rows = reading.series.reduce((most, series) => Math.max(most, series.values.length), 0);
  const suited = model.horizon ?? Math.max(1, Math.min(USUAL_HORIZON, Math.floor(rows / 8)));
  return Math.min(rowsAhead(reading) || suited, state.platform.max_horizon);
}

/** The last rows, in which only the drivers have values. */
function rowsAhead(reading) {
  const [known, { columns, values }] = [drivers(reading), reading.series[0]];
  if (known.length === 0) return 0;
  const hasTarget = (row) => row.some((value, at) => value != null && !known.includes(columns[at]));
  return values.length - 1 - values.findLastIndex(hasTarget);
}
