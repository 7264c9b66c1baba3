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
  step: "Average over",
  skip_rows: "Rows to skip at the top",
  skip_footer: "Rows to skip at the end",
  header_row: "Header row",
  rename: "Rename",
  replace: "Numbers for words",
  strip: "Text to ignore",
  repeats: "Rows with one time",
  zeros: "Rows of zeros",
  as_of: "Version column",
};

const CONTROLS = { ...OPTION_LABELS, target: "Target", horizon: "Horizon", seed: "Random seed" };

const PHRASES = {
  "`tvnn inspect`": "the Data tab",
  "`tvnn rhythms`": "The Rhythms tab",
  "set new_version=true to make this its newest version": "tick the box below the name",
  "Pick one by number or title, such as --table 1": "Choose one under “Table”",
  " or --base": "",
  "the pretrained tvnn/base": "the pretrained model",
  "tvnn/base": "the pretrained model",
  "Score a longer stretch, more origins or a": "Bring more rows, or choose a",
};

const VALUE = String.raw`\w+-first|iso|cdc|none|point|comma|mean|sum|keep|missing|empty=0|Low=40|-?\d\w*`;
// A user's own text is quoted, and matches first so that it is passed over.
const PART = new RegExp(
  [
    String.raw`(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")`,
    ...Object.keys(PHRASES),
    String.raw`(?<=^|[\s(])(?:([Pp])ass )?--([a-z-]+)( (?:${VALUE})\b)?`,
  ].join("|"),
  "g",
);

/** The service's messages name commands and their options; here they name tabs and controls. */
export function forPage(message) {
  return message.replace(PART, (whole, pass, flag, value) => {
    const label = CONTROLS[flag?.replaceAll("-", "_")];
    if (!label) return PHRASES[whole] ?? whole;
    const verb = { P: "Set ", p: "set " }[pass] ?? "";
    const wanted = flag === "transpose" ? " rows" : value;
    return `${verb}“${label}”${wanted ? ` ${verb ? "to" : "set to"}${wanted}` : ""}`;
  });
}
