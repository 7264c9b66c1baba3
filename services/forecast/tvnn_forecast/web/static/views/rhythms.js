// Each variable's period, peak and amplitude, and how sure they are.

import * as answers from "../core/answers.js";
import { el } from "../core/dom.js";
import { saveRecords } from "../core/files.js";
import { number } from "../core/format.js";
import { hint, notices, stack, verdict } from "../core/parts.js";
import { state, update } from "../core/state.js";
import { writeTime } from "../core/time.js";
import { columnTable, estimate, markedPlots, reasons, titled } from "./columns.js";
import { heading, newNotices, withData } from "./common.js";

const download = async () => saveRecords((await answers.rhythms()).rhythms, "rhythms.csv");

export const rhythms = withData([
  [["onlySubject"], () => [heading("Rhythms", download), periodForm()]],
  [["onlySubject", "variables", "period"], render],
]);

function periodForm() {
  const input = el("input", {
    id: "period",
    class: "small",
    placeholder: "any",
    value: state.period,
    onchange: () => update({ period: input.value.trim() || null }),
  });
  const label = el("label", { for: "period" }, "Period to test");
  return el(
    "div",
    { class: "row" },
    label,
    input,
    hint("Such as 24h. Naming it makes the test more sensitive."),
  );
}

async function render() {
  const { rhythms: all, time_unit: unit, notices: reported } = await answers.rhythms();
  const limit = state.platform.found_at;
  const byP = all.toSorted((one, other) => (one.p ?? 2) - (other.p ?? 2));
  const tested = all.filter((each) => each.q != null);
  const found = tested.filter((each) => each.q < limit);
  const why = notices([...reasons(all), ...newNotices(reported)]);
  if (tested.length === 0) return [verdict("rhythms-found", "No series could be tested."), why];
  const time = unit && `${unit}s`;
  const cells = {
    Rhythm: ({ q }) => (q == null ? null : q < limit ? el("strong", {}, "Yes") : "Not found"),
    [titled("Period", time)]: (each) => estimate(each, "period"),
    [titled("Peak", time)]: (each) => estimate(each, "peak"),
    "First peak": (each) => (each.first_peak == null ? null : writeTime(each.first_peak)),
    Amplitude: (each) => estimate(each, "amplitude"),
    p: ({ p }) => number(p, 2),
    q: ({ q }) => number(q, 2),
  };
  return [
    verdict(
      "rhythms-found",
      `A rhythm was found in ${number(found.length)} of ${number(tested.length)} series tested (q < ${limit}).`,
    ),
    stack(
      columnTable("Rhythms", byP, cells),
      hint(
        "The peak is its place within the period, on the file’s own clock. The amplitude is half the swing. q is p, corrected for testing many series. Small figures are 95% intervals.",
      ),
    ),
    why,
    markedPlots(found, "first_peak", "First peak"),
  ];
}
