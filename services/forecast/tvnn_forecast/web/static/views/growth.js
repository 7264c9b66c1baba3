// Each variable's newest growth rate, and a growth curve's fastest rate, lag and plateau.

import * as answers from "../core/answers.js";
import { saveRecords } from "../core/files.js";
import { count, number } from "../core/format.js";
import { hint, notices, section, stack, verdict } from "../core/parts.js";
import { writeTime } from "../core/time.js";
import { columnTable, estimate, markedPlots, reasons, titled } from "./columns.js";
import { heading, newNotices, withData } from "./common.js";

const download = async () => saveRecords((await answers.growth()).growth, "growth.csv");

export const growth = withData([
  [["onlySubject"], () => heading("Growth", download)],
  [["onlySubject", "variables", "nowcast"], render],
]);

async function render() {
  const { growth: found, time_unit: unit, notices: reported } = await answers.growth();
  const [rate, time] = [unit && `per ${unit}`, unit && `${unit}s`];
  const growing = found.filter((each) => each.rate_low > 0).length;
  const shrinking = found.filter((each) => each.rate_high < 0).length;
  const curves = found.filter((each) => each.curve);
  const why = notices([...reasons(found), ...newNotices(reported)]);
  if (!found.some((each) => each.rate != null || each.curve))
    return [verdict("growth-found", "No growth rate could be measured."), why];
  const newest = section(
    "The newest growth",
    columnTable("The newest growth", found, {
      [titled("Rate", rate)]: (each) => estimate(each, "rate"),
      Since: (each) => (each.rate_start == null ? null : writeTime(each.rate_start)),
      [titled("Doubles in", time)]: (each) => estimate(each, "doubling_time"),
      [titled("Halves in", time)]: (each) => estimate(each, "halving_time"),
    }),
  );
  const whole =
    curves.length > 0 &&
    section(
      "Whole growth curves",
      columnTable("Growth curves", curves, {
        [titled("Fastest rate", rate)]: (each) => estimate(each, "max_rate"),
        [titled("Then doubles in", time)]: ({ max_rate }) =>
          max_rate > 0 ? number(Math.LN2 / max_rate, 3) : null,
        "Fastest at": (each) => (each.max_rate_time == null ? null : writeTime(each.max_rate_time)),
        [titled("Lag", time)]: (each) => estimate(each, "lag"),
        Plateau: (each) => estimate(each, "plateau"),
      }),
    );
  return [
    stack(
      verdict(
        "growth-found",
        `${number(found.length)} series: ${number(growing)} growing now, ${number(shrinking)} shrinking`,
        curves.length ? `, and ${count(curves.length, "whole growth curve")}.` : ".",
      ),
      hint(
        "A rate is the slope of the natural logarithm: 0.1 is about 10% more for each unit of time. Small figures are 95% intervals.",
      ),
    ),
    curves.length >= growing ? [whole, newest] : [newest, whole],
    why,
    markedPlots(found, "max_rate_time", "Fastest growth"),
  ];
}
