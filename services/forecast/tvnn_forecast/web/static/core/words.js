// The page's names for the reader's options, and the service's messages in those words.

export const OPTION_LABELS = {
  time_column: "Time column",
  id_column: "Subject column",
  label_column: "Label column",
  columns: "Value columns",
  known: "Known in advance",
  transpose: "Variables are in",
  table: "Table",
  date_order: "Date order",
  week_system: "Week numbers",
  decimal: "Decimal mark",
  missing: "Marks for missing",
  step: "Step between rows",
  skip_rows: "Rows to skip at the top",
  skip_footer: "Rows to skip at the end",
  header_row: "Header row",
  rename: "Rename",
  replace: "Numbers for words",
  strip: "Text to ignore",
  repeats: "Rows with one time",
  zeros: "Rows of zeros",
  as_of: "Version column",
  versions: "Versions hold",
};

const CONTROLS = {
  ...OPTION_LABELS,
  blank: "Blank",
  by: "Group by",
  control: "Compare with",
  design: "Plate map or sample sheet",
  horizon: "Horizon",
  nowcast: "Correct for late reports",
  name: "Name for the new model",
  new_version: "Make this its newest version",
  period: "Period to test",
  seed: "Random seed",
  target: "Target",
  window: "Rows in a window",
};

const PLACES = {
  inspect: "the Data tab",
  forecast: "the Forecast tab",
  backtest: "the Performance tab",
  anomalies: "the Anomalies tab",
  growth: "the Growth tab",
  rhythms: "the Rhythms tab",
  regimes: "the Regimes tab",
  dynamics: "the Dynamics tab",
  classify: "the Labels tab",
  finetune: "“Tune a classifier”",
  train: "“Improve on my data”",
};

/** An option and its value, as the page lists it: "Decimal mark: comma". */
export function setting(option, value) {
  const shown = option === "transpose" && value ? "rows" : value;
  return shown == null || shown === true ? CONTROLS[option] : `${CONTROLS[option]}: ${shown}`;
}

function wordPart({ option, value, command }) {
  if (command) return PLACES[command] ?? `the command “tvnn ${command}”`;
  if (option in CONTROLS) return `“${setting(option, value)}”`;
  return `the command line’s option “${option.replaceAll("_", "-")}”`;
}

/** A notice's or a problem's text, in which options are controls and commands are tabs. */
export function textOf({ parts, message, detail }) {
  return (parts ?? [detail ?? message]).reduce((text, part) => {
    if (typeof part === "string") return text + part;
    const words = wordPart(part);
    const startsSentence = text === "" || text.endsWith(". ");
    return text + (startsSentence ? words[0].toUpperCase() + words.slice(1) : words);
  }, "");
}
